"""The users role. Any of its workers adds links, labels and scored posts to the table; its owners read it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from aiokafka.admin import NewPartitions
from aiokafka.errors import InvalidPartitionsError, KafkaError

from moodwire.ingest.labels import read_user_labels
from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.links import Link
from moodwire.users.inference.community import warm_up
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.table.events import Events, label_events, link_events
from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.public import input_topic, result_topic
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import partitions_of
from stream_app.roles.retraining.writing import forward_erasures
from stream_app.roles.users.evidence import take_evidence
from stream_app.roles.users.owner import TableOwner
from stream_app.roles.users.store import TABLE_PARTITION, as_segments, table_topic
from stream_app.settings import Settings
from stream_app.settings.kafka import CREATE_TOPICS
from stream_app.settings.users import USERS_ESTIMATOR, USERS_GROUP, USERS_PARTITIONS
from stream_app.versions.log import ERASURES, VersionLog
from stream_app.worker.outbox import Outbox
from stream_app.worker.partitions import OwnedPartition
from stream_app.worker.role import Handler, Role

E = TypeVar("E")

log = logging.getLogger("moodwire")


def build(settings: Settings) -> Role:
    warm_up(UserOptions(estimator=settings[USERS_ESTIMATOR]))
    role = Role("users", settings[USERS_GROUP], settings, urgent=False)
    role.uses(result_topic(settings, "users"))
    erasures = VersionLog(role, ERASURES).append_erasures
    role.consume(input_topic(settings, "links"), _to_table(role, Reader(Link), link_events, erasures))
    role.consume(input_topic(settings, "labels"), _to_table(role, read_user_labels, label_events))
    take_evidence(role)
    forward_erasures(role)
    role.before_start(partial(_add_partitions, settings))
    role.for_each_partition(table_topic(settings), "user table", _SharedOwner(role).serve, delays_ready=True)
    return role


class _SharedOwner:
    """Runs one owner, with one table, for as long as this worker has any partition."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._partitions: dict[int, OwnedPartition] = {}

    async def serve(self, partition: OwnedPartition) -> None:
        if not self._partitions:
            self._task = asyncio.create_task(self._own())
        self._partitions[partition.number], task = partition, self._task
        try:
            await asyncio.shield(task)
        finally:
            del self._partitions[partition.number]
            if not self._partitions:
                task.cancel()
                await asyncio.wait([task])

    async def _own(self) -> None:
        settings = self._role.settings
        while True:
            count = len(await partitions_of(settings, table_topic(settings).name))
            await TableOwner(self._role, self._partitions, count).run()


def _to_table(
    role: Role,
    read: Callable[[Batch], tuple[list[E], list[Refusal]]],
    as_events: Callable[[Sequence[E]], Events],
    follow: Callable[[Sequence[E], Outbox], Awaitable[None]] | None = None,
) -> Handler:
    table = table_topic(role.settings)

    def convert(batch: Batch) -> tuple[list[E], list[Refusal], Messages]:
        entries, refusals = read(batch)
        return entries, refusals, as_segments(as_events(entries), role.sender.room(table.name))

    async def handle(fetched: Fetched, outbox: Outbox) -> None:
        entries, refusals, segments = await role.in_thread(convert, fetched)
        await outbox.send(table, segments, TABLE_PARTITION)
        if follow:
            await follow(entries, outbox)
        await outbox.refuse(refusals)

    return handle


async def _add_partitions(settings: Settings) -> None:
    """Give the table's Kafka topic as many partitions as the setting asks for, or say why it has not."""
    name, wanted = table_topic(settings).name, settings[USERS_PARTITIONS]
    count = len(await partitions_of(settings, name))
    if count == wanted or USERS_PARTITIONS not in settings.given:
        return
    reason = "Kafka cannot remove partitions" if count > wanted else f"{CREATE_TOPICS.name} is off"
    if count < wanted and settings[CREATE_TOPICS]:
        async with connected(new_admin(settings), settings) as admin:
            try:
                await admin.create_partitions({name: NewPartitions(wanted)})
                log.info("%s now has %d partitions", name, wanted)
                return
            except InvalidPartitionsError:
                return  # Another worker has just added them.
            except KafkaError as error:
                reason = str(error)
    log.warning(
        "%s keeps its %d partitions, though %s is %d: %s", name, count, USERS_PARTITIONS.name, wanted, reason
    )
