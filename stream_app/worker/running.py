"""Starting roles, watching over them, and draining them at a signal or a failure."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress

from aiokafka.errors import KafkaError

from stream_app.kafka.connection import connection_arguments, explain
from stream_app.kafka.diagnosis import why_unusable
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS
from stream_app.worker.http import serving
from stream_app.worker.metrics import BROKER_UP
from stream_app.worker.role import Role

_DRAIN_SECONDS = 8
_CHECK_SECONDS = 0.5
_PING_SECONDS = 5

log = logging.getLogger("moodwire")


async def run_roles(builders: Sequence[Callable[[Settings], Role]], settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Whatever else stops a role is raised, after the others have drained."""
    connection_arguments(settings)  # A fault in these settings need not wait for the models.
    roles = [build(settings) for build in builders]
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
    """Start the roles, and then keep `away` set for as long as no broker answers."""
    limits = await ensure_topics(settings, [topic for role in roles for topic in role.topics])
    await asyncio.gather(*(role.start(limits) for role in roles))
    # Models and modules live for ever, so the collector need not walk them again.
    gc.freeze()
    brokers, arguments = ",".join(settings[BOOTSTRAP_SERVERS]), connection_arguments(settings)
    log.info(
        "Serving %s from Kafka at %s; metrics at %s/metrics",
        ", ".join(r.name for r in roles),
        brokers,
        address,
    )
    while True:
        up = await _broker_answers(roles[0])
        BROKER_UP.set(up)
        if up and away.is_set():
            away.clear()
            log.info("Kafka at %s is back", brokers)
        elif not up and not away.is_set():
            away.set()
            cause = await why_unusable(arguments)
            log.warning("Cannot reach Kafka at %s; waiting for it%s", brokers, f": {cause}" if cause else "")
        await asyncio.sleep(_PING_SECONDS)


async def _broker_answers(role: Role) -> bool:
    with suppress(TimeoutError):
        return bool(
            await asyncio.wait_for(role.app.kafka_producer.client.force_metadata_update(), _PING_SECONDS)
        )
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
