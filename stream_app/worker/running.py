"""Starting roles, watching over them, and draining them at a signal or a failure."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress

from aiokafka.errors import KafkaError

from stream_app.kafka.connection import connected, connection_arguments, explain, new_admin
from stream_app.kafka.diagnosis import any_broker_answers, why_unusable
from stream_app.kafka.topics import prepare_topics
from stream_app.settings import Settings
from stream_app.settings.comparing import setting_hashes
from stream_app.settings.kafka import BOOTSTRAP_SERVERS
from stream_app.worker.http import serving
from stream_app.worker.metrics import BROKER_UP, SETTINGS
from stream_app.worker.role import Role
from stream_app.worker.upkeep import TopicUpkeep

_DRAIN_SECONDS = 8
_CHECK_SECONDS = 0.5
_PING_SECONDS = 5

log = logging.getLogger("moodwire")


async def run_roles(builders: Sequence[Callable[[Settings], Role]], settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Whatever else stops a role is raised, after the others have drained."""
    # A wrong address or login need not wait for the models, which may have to compile.
    async with connected(new_admin(settings), settings) as admin:
        await admin.describe_cluster()
    roles = [build(settings) for build in builders]
    for role in roles:
        for name, digest in setting_hashes(settings).items():
            SETTINGS.labels(role.name, name, digest).set(1)
    signalled = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    async with serving(roles, settings) as address:
        # These are plain tasks, since Faust stops its own when it crashes.
        away = asyncio.Event()
        duties = signalled.wait(), _serve(roles, address, settings, away), _watch(roles, away)
        tasks = [asyncio.create_task(duty) for duty in duties]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except KafkaError as error:
            raise await explain(error, settings) from None
        finally:
            for task in tasks:
                task.cancel()
            await _drain(roles)


async def _serve(roles: Sequence[Role], address: str, settings: Settings, away: asyncio.Event) -> None:
    """Start the roles, and then watch the brokers and the Kafka topics."""
    topics = [topic for role in roles for topic in role.topics]
    configs = await prepare_topics(settings, topics)
    await asyncio.gather(*(role.start(configs) for role in roles))
    # Models and modules live for ever, so the collector need not walk them again.
    gc.freeze()
    names, brokers = ", ".join(role.name for role in roles), ",".join(settings[BOOTSTRAP_SERVERS])
    log.info("Serving %s from Kafka at %s; metrics at %s/metrics", names, brokers, address)
    upkeep = TopicUpkeep(settings, topics, roles[0].sender)
    await asyncio.gather(_watch_brokers(roles[0], settings, away), upkeep.run())


async def _watch_brokers(role: Role, settings: Settings, away: asyncio.Event) -> None:
    """Keep `away` set while no broker answers, not even on a new connection."""
    brokers, arguments = ",".join(settings[BOOTSTRAP_SERVERS]), connection_arguments(settings)
    while True:
        up = await _producer_is_answered(role) or await any_broker_answers(arguments)
        BROKER_UP.set(up)
        if up and away.is_set():
            away.clear()
            log.info("Kafka at %s is back", brokers)
        elif not up and not away.is_set():
            away.set()
            cause = await why_unusable(arguments)
            log.warning("Cannot reach Kafka at %s; waiting for it%s", brokers, f": {cause}" if cause else "")
        await asyncio.sleep(_PING_SECONDS)


async def _producer_is_answered(role: Role) -> bool:
    with suppress(TimeoutError):
        update = role.app.kafka_producer.client.force_metadata_update()
        return bool(await asyncio.wait_for(update, _PING_SECONDS))
    return False


async def _watch(roles: Sequence[Role], away: asyncio.Event) -> None:
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        for role in roles:
            await role.check(brokers_answer=not away.is_set())


async def _drain(roles: Sequence[Role]) -> None:
    stopping = asyncio.gather(*(role.stop() for role in roles), return_exceptions=True)
    _, late = await asyncio.wait([stopping], timeout=_DRAIN_SECONDS)
    if late:
        log.warning("Leaving with work in hand. What was not committed will be read again.")
