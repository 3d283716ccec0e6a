"""Reading the messages of a source that this worker's own batches do not bring, for the sake of a join.

They are those of other workers' partitions, and those from before it started. Of a parent and its child,
whichever is stamped later then meets the other, wherever the two lie. So a join needs no store of its own.
"""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError

from stream_app.kafka.connection import connected, new_consumer
from stream_app.kafka.reading import Fetched, offsets_at, take
from stream_app.settings import Settings

# About as many as a join has memory for, and some seconds of reading.
_MOST_MESSAGES = 500_000
_RETRY_SECONDS = 1


class JoinBackfill:
    """Gives `overhear` what it missed of the last `window` seconds. A lone worker misses only the past."""

    def __init__(
        self, settings: Settings, topic: str, window: float, overhear: Callable[[Fetched], None]
    ) -> None:
        self._settings, self._topic, self._window, self._overhear = settings, topic, window, overhear
        self._owned: Collection[int] = ()
        self._followed: set[int] = set()
        self._seen: dict[int, int] = {}
        self._clients = AsyncExitStack()
        self._consumer: AIOKafkaConsumer | None = None

    def assign(self, partitions: Collection[int]) -> None:
        self._owned = partitions
        self._followed.intersection_update(partitions)

    async def catch_up(self, batch: Fetched, partitions: int) -> None:
        """Read up to where a batch begins, and in the other partitions up to its time."""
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
        ends = await offsets_at(consumer, sources, max(batch.timestamps) + 0.002)
        ends = {source: starts.get(source.partition, end) for source, end in ends.items()}
        new = [source for source in sources if source.partition not in self._seen]
        for source, first in (await offsets_at(consumer, new, min(batch.timestamps) - self._window)).items():
            self._seen[source.partition] = first
        for source, end in ends.items():
            self._seen[source.partition] = max(
                self._seen[source.partition], end - _MOST_MESSAGES // partitions
            )
            consumer.seek(source, self._seen[source.partition])
        while unread := [source for source, end in ends.items() if self._seen[source.partition] < end]:
            consumer.pause(*consumer.assignment() - {*unread})
            consumer.resume(*unread)
            for fetched in await take(consumer, unread, _RETRY_SECONDS):
                self._overhear(_before(fetched, {source.partition: end for source, end in ends.items()}))
            for source in unread:
                self._seen[source.partition] = min(await consumer.position(source), ends[source])
        consumer.pause(*consumer.assignment())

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
    places = [place for place, (partition, record) in pairs if record.offset < ends[partition]]
    columns = fetched.values, fetched.keys, fetched.timestamps, fetched.partitions, fetched.records
    values, keys, timestamps, partitions, records = ([column[at] for at in places] for column in columns)
    return Fetched(values, keys, timestamps, fetched.topic, partitions, records)  # type: ignore[arg-type]
