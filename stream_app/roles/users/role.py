"""The users role. Any of its workers adds links, labels and scored posts to the table; its owners read it."""

import asyncio
import logging
from functools import partial

from aiokafka.admin import NewPartitions
from aiokafka.errors import InvalidPartitionsError, KafkaError

from moodwire.ingest.labels import read_user_labels
from moodwire.messages.batch import Batch, Refusal
from moodwire.users.inference.community import warm_up
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.table.events import label_events
from moodwire.users.table.links import LinkBatch, read_links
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
from stream_app.worker.role import Role

log = logging.getLogger("moodwire")


def build(settings: Settings) -> Role:
    warm_up(UserOptions(estimator=settings[USERS_ESTIMATOR]))
    role = Role("users", settings[USERS_GROUP], settings, urgent=False)
    role.uses(result_topic(settings, "users"))
    _take_links_and_labels(role)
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


def _take_links_and_labels(role: Role) -> None:
    table, versions = table_topic(role.settings), VersionLog(role, ERASURES)

    def pack_links(batch: Batch) -> tuple[LinkBatch, list[Messages]]:
        links = read_links(batch)
        return links, [as_segments(events, role.sender.room(table.name)) for events in links.events]

    def pack_labels(batch: Batch) -> tuple[list[Refusal], Messages]:
        labels, refusals = read_user_labels(batch)
        return refusals, as_segments(label_events(labels), role.sender.room(table.name))

    async def take_links(fetched: Fetched, outbox: Outbox) -> None:
        links, parts = await role.in_thread(pack_links, fetched)
        for segments in parts:
            await outbox.send(table, segments, TABLE_PARTITION)
        await versions.append_erasures(links.others, outbox)
        await outbox.refuse(links.refusals)

    async def take_labels(fetched: Fetched, outbox: Outbox) -> None:
        refusals, segments = await role.in_thread(pack_labels, fetched)
        await outbox.send(table, segments, TABLE_PARTITION)
        await outbox.refuse(refusals)

    role.consume(input_topic(role.settings, "links"), take_links)
    role.consume(input_topic(role.settings, "labels"), take_labels)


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
