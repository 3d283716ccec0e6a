"""Reading the messages of a source that this worker's own batches do not bring, for the sake of a join.

They are those of other workers' partitions, and those from before the worker started. Of a parent and its
child, the later one then meets the other, wherever the two lie. So a join needs no store of its own.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError

from stream_app.kafka.connection import connected, new_consumer
from stream_app.kafka.reading import Fetched, offsets_at, take
from stream_app.settings import Settings

# About as many as a join has memory for, and some seconds of reading.
_MOST_MESSAGES = 500_000
_RETRY_SECONDS = 1
# How far past a batch's time the other partitions are read, since producers' clocks differ.
_SKEW_SECONDS = 60


class JoinBackfill:
    """Gives `observe` what it missed of the last `seconds`. A lone worker misses only the past."""

    def __init__(self, settings: Settings, topic: str, observe: Callable[[Fetched], Awaitable[None]]) -> None:
        self.seconds = 0.0
        self._settings, self._topic, self._observe = settings, topic, observe
        self._owned: Collection[int] = ()
        self._followed: set[int] = set()
        # For each partition, the offset up to which it has been seen, and the time that it had reached there.
        self._seen: dict[int, int] = {}
        self._reached: dict[int, float] = {}
        self._clients = AsyncExitStack()
        self._consumer: AIOKafkaConsumer | None = None

    def assign(self, partitions: Collection[int]) -> None:
        self._owned = partitions
        self._followed.intersection_update(partitions)

    async def catch_up(self, batch: Fetched, partitions: int) -> None:
        """Read the batch's partitions up to where it begins, and the others up to its time."""
        starts = {span.partition: span.start for span in reversed(batch.spans)}
        behind = [
            partition
            for partition in range(partitions)
            if partition not in self._followed or self._seen.get(partition, 0) < starts.get(partition, 0)
        ]
        while behind:
            try:
                await self._read(behind, starts, batch, partitions)
                break
            except KafkaError as error:
                if not (error.retriable or isinstance(error, KafkaTimeoutError)):
                    raise
                await asyncio.sleep(_RETRY_SECONDS)
        self._followed = set(self._owned)
        for partition, _, end in batch.spans:
            self._seen[partition] = max(end, self._seen.get(partition, 0))

    async def _read(
        self, behind: list[int], starts: Mapping[int, int], batch: Fetched, partitions: int
    ) -> None:
        consumer = await self._assigned(partitions)
        sources = [TopicPartition(self._topic, partition) for partition in behind]
        await self._find_beginnings(consumer, sources, starts, batch, _MOST_MESSAGES // partitions)
        # Kafka's own search by time would stop at the first message with a wild timestamp.
        ends = {source.partition: end for source, end in (await consumer.end_offsets(sources)).items()}
        ends |= starts
        until = max(batch.timestamps) + _SKEW_SECONDS

        def is_unread(source: TopicPartition) -> bool:
            is_early = source.partition in starts or self._reached.get(source.partition, -math.inf) <= until
            return is_early and self._seen[source.partition] < ends[source.partition]

        for source in sources:
            consumer.seek(source, self._seen[source.partition])
        while unread := list(filter(is_unread, sources)):
            consumer.pause(*consumer.assignment() - {*unread})
            consumer.resume(*unread)
            for fetched in await take(consumer, unread, _RETRY_SECONDS):
                await self._observe(_before(fetched, ends))
                earliest = dict.fromkeys(fetched.partitions, time.time())
                for partition, timestamp in zip(fetched.partitions, fetched.timestamps, strict=True):
                    earliest[partition] = min(earliest[partition], timestamp)
                self._reached |= earliest
            for source in unread:
                self._seen[source.partition] = min(await consumer.position(source), ends[source.partition])
        consumer.pause(*consumer.assignment())

    async def _find_beginnings(
        self,
        consumer: AIOKafkaConsumer,
        sources: list[TopicPartition],
        starts: Mapping[int, int],
        batch: Fetched,
        most: int,
    ) -> None:
        """A partition that is new to us is read from a window before the batch, or `most` messages before."""
        new = [source for source in sources if source.partition not in self._seen]
        earliest = min(*batch.timestamps, time.time())
        presents = await offsets_at(consumer, new, earliest)
        for source, first in (await offsets_at(consumer, new, max(earliest - self.seconds, 0))).items():
            self._seen[source.partition] = max(first, starts.get(source.partition, presents[source]) - most)

    async def _assigned(self, partitions: int) -> AIOKafkaConsumer:
        if self._consumer is None:
            # A fetch that waits for new messages holds up other requests to its broker, so it is kept short.
            client = new_consumer(self._settings, auto_offset_reset="earliest", fetch_max_wait_ms=20)
            self._consumer = await self._clients.enter_async_context(connected(client, self._settings))
        if len(self._consumer.assignment()) != partitions:
            self._consumer.assign([TopicPartition(self._topic, partition) for partition in range(partitions)])
        return self._consumer


def _before(fetched: Fetched, ends: Mapping[int, int]) -> Fetched:
    pairs = enumerate(zip(fetched.partitions, fetched.records, strict=True))
    return fetched.select([place for place, (partition, record) in pairs if record.offset < ends[partition]])
