"""Taking messages from Kafka as batches."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaTimeoutError

from moodwire.ingest.reading import TICK
from moodwire.messages.batch import Batch
from stream_app.kafka.connection import connected, new_consumer
from stream_app.kafka.private.records import PIECE_RECORDS, Piece, Record
from stream_app.kafka.registry.results import ResultDecoder, result_kind
from stream_app.kafka.topics import partitions_of
from stream_app.settings import Settings

# Enough to spread the cost of a Faust event and a produce request thin, and about 40 ms of work.
_BATCH_RECORDS = 6 * PIECE_RECORDS
_BATCH_BYTES = 2 * 1024 * 1024
_MOST_SECONDS_AHEAD = 86_400
_COLUMNS = "values", "keys", "timestamps", "partitions", "records"

# Results may be in Avro. `take` decodes them for each consumer that `reader` has opened on results.
_result_decoders: WeakKeyDictionary[AIOKafkaConsumer, ResultDecoder] = WeakKeyDictionary()

ROLL_KEY = b'["",""]'
"""The key of the tombstones that make Kafka compact an idle partition. `take` leaves them out.

It has the shape of a user result's key, and names no subject and no user, so other consumers can parse it.
"""


class Span(NamedTuple):
    """The offsets of one partition from `start` up to `end`."""

    partition: int
    start: int
    end: int


@dataclass(frozen=True)
class Fetched(Batch):
    """Messages of one Kafka topic, from any of its partitions, and in order within each."""

    topic: str
    partitions: Sequence[int]
    records: Sequence[Record]
    spans: Sequence[Span] = ()
    size: int = 0
    """About the number of bytes in its messages, where it has spans."""

    @classmethod
    def of(cls, topic: str, pieces: Iterable[tuple[int, Piece]]) -> "Fetched":
        records: list[Record] = []
        partitions: list[int] = []
        spans, size = [], 0
        for partition, piece in pieces:
            records += piece.records
            partitions += [partition] * len(piece.records)
            spans.append(Span(partition, piece.start, piece.end))
            size += piece.size
        now = time.time() * 1000
        timestamps = [(record.timestamp or now) / 1000 for record in records]
        if timestamps and max(timestamps) > now / 1000 + _MOST_SECONDS_AHEAD:
            timestamps = _believable(timestamps, now / 1000)
        values, keys = [record.value for record in records], [record.key for record in records]
        return cls(values, keys, timestamps, topic, partitions, records, spans, size)

    def part(self, places: slice) -> "Fetched":
        columns = self.values[places], self.keys[places], self.timestamps[places]
        return Fetched(*columns, self.topic, self.partitions[places], self.records[places])

    def select(self, places: Sequence[int]) -> "Fetched":
        """Some of the messages, with the spans of them all."""
        columns: dict[str, Any] = {name: [getattr(self, name)[at] for at in places] for name in _COLUMNS}
        return replace(self, **columns)

    def split(self, count: int) -> tuple["Fetched", "Fetched | None"]:
        """The first `count` messages and the rest, if there is any. Each has its share of the spans."""
        if count >= len(self.values):
            return self, None
        partition, offset = self.partitions[count], self.records[count].offset
        at = next(
            at for at, span in enumerate(self.spans) if span.partition == partition and offset < span.end
        )
        before = [*self.spans[:at], self.spans[at]._replace(end=offset)]
        after = [self.spans[at]._replace(start=offset), *self.spans[at + 1 :]]
        size = self.size * count // len(self.values)
        return (
            replace(self.part(slice(count)), spans=before, size=size),
            replace(self.part(slice(count, None)), spans=after, size=self.size - size),
        )


def _believable(timestamps: Sequence[float], now: float) -> list[float]:
    """Kafka may accept any timestamp. Those over a day ahead become the present, and keep their order."""
    return [
        now + place * TICK if timestamp > now + _MOST_SECONDS_AHEAD else timestamp
        for place, timestamp in enumerate(timestamps)
    ]


async def take(
    consumer: AIOKafkaConsumer,
    partitions: Collection[TopicPartition],
    seconds: float,
    every_key: bool = False,
) -> list[Fetched]:
    """What has arrived, waiting up to `seconds` for the first of it: a batch for each Kafka topic."""
    pieces: dict[str, list[tuple[int, Piece]]] = defaultdict(list)
    records = size = 0
    while records < _BATCH_RECORDS and size < _BATCH_BYTES:
        # Only the first call waits, so no rebalance can fall between the pieces of a batch.
        arrived = await consumer.getmany(*partitions, timeout_ms=seconds * 1000, max_records=1)
        if not arrived:
            break
        seconds = 0
        [(source, [piece])] = arrived.items()
        if not every_key:
            piece = piece._replace(records=[each for each in piece.records if each.key != ROLL_KEY])
        pieces[source.topic].append((source.partition, piece))
        records, size = records + len(piece.records), size + piece.size
    batches = [Fetched.of(topic, each) for topic, each in pieces.items()]
    decode = _result_decoders.get(consumer)
    return [await as_json(batch, decode) for batch in batches] if decode else batches


async def as_json(results: Fetched, decode: ResultDecoder) -> Fetched:
    """A batch of results with JSON for its values, and without those that cannot be decoded."""
    if (values := await decode(results.values)) is results.values:
        return results
    return replace(results, values=values).select([at for at, value in enumerate(values) if value != b""])


async def read_to_end(
    settings: Settings, topic: str, partitions: Collection[int] | None = None
) -> AsyncIterator[Fetched]:
    """All that a Kafka topic, or some of its partitions, holds now, and perhaps a little that comes later."""
    async with reader(settings, topic, partitions, from_start=True) as consumer:
        async for fetched in to_end(consumer):
            yield fetched


async def to_end(consumer: AIOKafkaConsumer) -> AsyncIterator[Fetched]:
    """All from a consumer's positions to where its partitions end now."""
    ends = await ends_of(consumer)
    while behind := [source for source, end in ends.items() if await consumer.position(source) < end]:
        # aiokafka puts off fetching from a broker while it holds records from there that nobody takes.
        consumer.pause(*ends.keys() - behind)
        for fetched in await take(consumer, behind, 1):
            yield fetched
    consumer.resume(*ends)


async def ends_of(consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
    """Where its partitions end now. This waits for as long as the broker is away."""
    while True:
        with suppress(KafkaTimeoutError):
            return dict(await consumer.end_offsets(list(consumer.assignment())))


async def offsets_at(
    consumer: AIOKafkaConsumer, sources: Collection[TopicPartition], moment: float
) -> dict[TopicPartition, int]:
    """Each partition's first offset from that time on, or else its end."""
    if not sources:
        return {}
    ends = await consumer.end_offsets(list(sources))
    found = await consumer.offsets_for_times(dict.fromkeys(sources, max(0, int(moment * 1000))))
    return {
        source: min(found[source].offset, end) if found.get(source) else end for source, end in ends.items()
    }


@asynccontextmanager
async def reader(
    settings: Settings, topic: str, partitions: Collection[int] | None = None, *, from_start: bool
) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer in no group, for `take`, whose starting positions are settled."""
    # A fetch that waits for new messages holds up other requests to its broker, so it is kept short.
    options = {"auto_offset_reset": "earliest" if from_start else "latest", "fetch_max_wait_ms": 100}
    async with connected(new_consumer(settings, **options), settings) as consumer:
        if kind := result_kind(settings, topic):
            _result_decoders[consumer] = ResultDecoder(settings, kind)
        known = await partitions_of(settings, topic)
        wanted = known if partitions is None else partitions
        consumer.assign([TopicPartition(topic, partition) for partition in wanted])
        for source in consumer.assignment():
            await consumer.position(source)
        yield consumer
