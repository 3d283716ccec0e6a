"""The training buffer in Kafka: one compacted Kafka topic with a row in each message.

Any worker adds rows. The trainer reads them all, and sends a tombstone for each that is no longer needed.
While there is no trainer, the workers that add rows do that instead, about once an hour.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from moodwire.retraining.buffer import Buffer, LoggedRow
from moodwire.retraining.rows import unpack
from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.log import Log, open_log, persist
from stream_app.kafka.private.records import Record
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic
from stream_app.model_store.kinds import KINDS
from stream_app.model_store.store import open_store
from stream_app.settings import Settings
from stream_app.settings.training import (
    ERASE_AFTER,
    TRAINING_BUFFER,
    TRAINING_BUFFER_TOPIC,
    TRAINING_GROUP,
    TRAINING_SAMPLE,
)
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.role import Role

_MOST_SECONDS_TO_CATCH_UP = 20
_TOMBSTONES_AT_ONCE = 2_000
_FIRST_CLEANING_SECONDS = 300

_warnings = ThrottledLog()


def buffer_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[TRAINING_BUFFER_TOPIC], 1, compacted=True)


def trainer_timeout(settings: Settings) -> float:
    """The seconds after which a silent trainer counts as absent: an hour, by default."""
    return max(settings[ERASE_AFTER] / 24, 5)


class KafkaBuffer(Buffer):
    """`position` is the offset up to which the rows have been read. `report` is called after each step."""

    def __init__(self, settings: Settings, rows: Log, sender: Sender, report: Callable[[], None]) -> None:
        super().__init__(settings[TRAINING_BUFFER], settings[TRAINING_SAMPLE])
        self.position = 0
        self._settings, self._log, self._sender, self._report = settings, rows, sender, report

    async def read(self) -> None:
        """Read the new rows, and have Kafka drop those that are no longer needed."""
        async for records in self._log.news():
            self.add(filter(None, map(self._row_of, records)))
            # A row may have come again after its tombstone, so only a key's last message counts.
            last = {record.key: record.value for record in records}
            self.stale.difference_update(key for key, value in last.items() if value is None)
            self._report()
            await asyncio.sleep(0)
        while keys := [self.stale.pop() for _ in range(min(len(self.stale), _TOMBSTONES_AT_ONCE))]:
            await self._sender.deliver(self._log.source.topic, Messages(keys, [None] * len(keys)), 0)
            self._report()
        if not self.position:
            self.evicted.clear()  # The first reading only repeats what an earlier reader evicted.
        self.position = await self._log.position()

    async def catch_up(self, kind: str) -> None:
        """Read, once the labels and deletions sent before now have arrived, or after a long wait."""
        groups = TRAINING_GROUP, KINDS[kind].group
        async with connected(new_admin(self._settings), self._settings) as admin:

            async def committed() -> dict[TopicPartition, int]:
                offsets = [await admin.list_consumer_group_offsets(self._settings[group]) for group in groups]
                return {source: at.offset for each in offsets for source, at in each.items()}

            # ACLs may hide another role's group, which is no reason not to train.
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(_MOST_SECONDS_TO_CATCH_UP):
                    while self._log.source not in (done := await committed()):
                        await asyncio.sleep(0.2)
                    ends = await self._log.consumer.end_offsets(list(done.keys() - {self._log.source}))
                    while any(done.get(source, end) < end for source, end in ends.items()):
                        await asyncio.sleep(0.2)
                        done = await committed()
        await self.read()

    def _row_of(self, record: Record) -> LoggedRow | None:
        if not (record.key and record.value):
            return None
        try:
            written = record.timestamp / 1000 if record.timestamp else time.time()
            return LoggedRow(record.key, record.offset, written, unpack(record.value))
        except ValueError:
            _warnings.warning("Skipping a message in %s that is not a row", self._log.source.topic)
            return None


async def clean_without_trainer(role: Role) -> None:
    """While no worker trains, apply the deletions and erasures in the buffer, and let the sample expire.

    No role may be reading erasures at all then, so the sample is kept no longer than an erasure may take.
    """
    settings, seconds = role.settings, trainer_timeout(role.settings)

    async def clean() -> None:
        async with open_store(settings, role.sender) as store:
            if time.time() < (await store.read()).trainer_seen + seconds:
                return
        async with open_log(settings, buffer_topic(settings).name) as rows:
            buffer = KafkaBuffer(settings, rows, role.sender, progress.report)
            await buffer.read()
            buffer.expire_sample(before=time.time() - settings[ERASE_AFTER])
            await buffer.read()

    async def keep_cleaning() -> None:
        await clean()
        with progress.allowing(seconds):
            await asyncio.sleep(seconds)

    await asyncio.sleep(min(seconds, _FIRST_CLEANING_SECONDS))
    with role.watchdog.watch("training buffer") as progress:
        await persist("Cleaning the training buffer", keep_cleaning)
