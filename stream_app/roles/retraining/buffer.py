"""The training buffer in Kafka: one compacted Kafka topic with a row in each message.

Any worker adds rows. The trainer reads them all, and sends a tombstone for each that is no longer needed.
"""

import asyncio
import logging
import time
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from moodwire.retraining.buffer import Buffer
from moodwire.retraining.rows import Row, Sort, unpack
from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.log import Log
from stream_app.kafka.private.records import Record
from stream_app.kafka.sending import Messages, Sender
from stream_app.model_store.kinds import KINDS
from stream_app.roles.retraining.metrics import BUFFER, EVICTED
from stream_app.settings import Settings
from stream_app.settings.posts import POSTS_GROUP
from stream_app.settings.qa import QA_GROUP
from stream_app.settings.training import TRAINING_BUFFER, TRAINING_GROUP, TRAINING_SAMPLE

_MOST_SECONDS_FOR_INTAKE = 20
_TOMBSTONES_AT_ONCE = 2_000
_QUIET_SECONDS = 3600

log = logging.getLogger("moodwire")


class KeptBuffer(Buffer):
    """`position` is the offset up to which the rows have been read."""

    def __init__(self, settings: Settings, rows: Log, sender: Sender) -> None:
        super().__init__(settings[TRAINING_BUFFER], settings[TRAINING_SAMPLE])
        self.position = 0
        self._settings, self._log, self._sender = settings, rows, sender
        self._quiet_until = 0.0

    async def read(self) -> None:
        """Take in what is new, and have Kafka drop what that has made stale."""
        async for records in self._log.news():
            self.add(filter(None, map(self._row_of, records)))
            # A row may have come again after its tombstone, so only a key's last message counts.
            last = {record.key: record.value for record in records}
            self.stale.difference_update(key for key, value in last.items() if value is None)
            await asyncio.sleep(0)
        while keys := [self.stale.pop() for _ in range(min(len(self.stale), _TOMBSTONES_AT_ONCE))]:
            await self._sender.deliver(self._log.source.topic, Messages(keys, [None] * len(keys)), 0)
        self._measure()
        self.position = await self._log.position()

    async def catch_up(self, kind: str) -> None:
        """Read, once the labels and deletions that were sent before now are there, or after a long wait."""
        groups = TRAINING_GROUP, POSTS_GROUP if kind == "posts" else QA_GROUP
        async with connected(new_admin(self._settings), self._settings) as admin:

            async def committed() -> dict[TopicPartition, int]:
                offsets = [await admin.list_consumer_group_offsets(self._settings[group]) for group in groups]
                return {source: at.offset for each in offsets for source, at in each.items()}

            # Nor need we be allowed to see another role's group.
            with suppress(TimeoutError, KafkaError):
                async with asyncio.timeout(_MOST_SECONDS_FOR_INTAKE):
                    while self._log.source not in (done := await committed()):
                        await asyncio.sleep(0.2)
                    ends = await self._log.consumer.end_offsets(list(done.keys() - {self._log.source}))
                    while any(done.get(source, end) < end for source, end in ends.items()):
                        await asyncio.sleep(0.2)
                        done = await committed()
        await self.read()

    def _row_of(self, record: Record) -> tuple[bytes, int, Row] | None:
        try:
            return (record.key, record.offset, unpack(record.value)) if record.key and record.value else None
        except ValueError:
            log.warning("Passing over a message in %s that is no row", self._log.source.topic)
            return None

    def _measure(self) -> None:
        sorts: tuple[Sort, ...] = (*KINDS, "sample")
        for sort in sorts:
            BUFFER.labels(sort).set(self.sizes[sort])
        for kind in KINDS:
            # The first reading only repeats what an earlier holder evicted.
            evicted = self.evicted[kind] if self.position else 0
            EVICTED.labels(kind).inc(evicted)
            if evicted and time.monotonic() > self._quiet_until:
                self._quiet_until = time.monotonic() + _QUIET_SECONDS
                log.warning("The training buffer is full, so the oldest %s labels go", kind)
        self.evicted.clear()
