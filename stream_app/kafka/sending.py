"""Producing messages a batch at a time."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, repeat
from typing import Any, TypeVar

import numpy as np
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, KafkaTimeoutError, TopicAuthorizationFailedError

from moodwire.errors import MoodwireError
from moodwire.numerics.kernels import Longs
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.partitioning import lengths_of, partitions_for
from stream_app.kafka.private.clients import limit_requests
from stream_app.kafka.private.records import Headers, fill

T = TypeVar("T")

# The most that Kafka's format adds to a batch, to a record and to a header.
_BATCH_OVERHEAD = 61
_RECORD_OVERHEAD = 36
_HEADER_OVERHEAD = 10


@dataclass(frozen=True)
class Messages:
    """Messages to produce, as columns. Timestamps are Unix milliseconds, and by default the present."""

    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Sequence[Headers] | None = None
    timestamps: Sequence[int] | None = None

    @cached_property
    def key_lengths(self) -> Longs:
        return lengths_of(self.keys)

    @cached_property
    def sizes(self) -> Longs:
        """The most bytes that each message takes in a batch."""
        sizes = self.key_lengths + lengths_of(self.values) + _RECORD_OVERHEAD
        for place, headers in enumerate(self.headers or ()):
            if headers:
                sizes[place] += sum(len(n.encode()) + len(v or b"") + _HEADER_OVERHEAD for n, v in headers)
        return sizes


@dataclass(frozen=True)
class Sent:
    """Messages on their way, and the places of those that were too large to send."""

    topic: str
    batches: Mapping["asyncio.Future[Any]", list[int]]
    """Each delivery, and the places of the messages that it holds."""
    too_large: Sequence[int]

    def in_full(self) -> "Sent":
        """Raise unless every message was sent."""
        if self.too_large:
            raise MoodwireError(f"the max.message.bytes of the Kafka topic {self.topic} is too small")
        return self

    async def acknowledged(self) -> None:
        """Wait until the broker has them all, or raise."""
        for outcome in await asyncio.gather(*self.batches, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise _refused(self.topic, outcome)

    def positions(self) -> tuple[Longs, Longs]:
        """Each acknowledged message's partition and offset. They are -1 for one that was not sent."""
        count = sum(map(len, self.batches.values())) + len(self.too_large)
        partitions, offsets = np.full((2, count), -1)
        for delivery, places in self.batches.items():
            # The broker does not always say where it put a batch that was sent twice.
            if (first := delivery.result()).offset >= 0:
                chosen = np.array(places)
                partitions[chosen], offsets[chosen] = first.partition, first.offset + np.arange(len(chosen))
        return partitions, offsets


class Sender:
    """Sends to the Kafka topics whose limits `ensure_topics` gave."""

    def __init__(self, producer: AIOKafkaProducer, limits: Mapping[str, int]) -> None:
        self._producer = producer
        self._limits = limits
        self.encoders: dict[str, Callable[[Sequence[bytes | None]], Awaitable[Sequence[bytes | None]]]] = {}
        """For each Kafka topic whose values are not sent as they are, what encodes them."""
        self._turns = count()
        self._tracked: set[str] = set()
        limit_requests(producer, lambda: min(BATCH_BYTES, max(limits.values(), default=BATCH_BYTES)))
        # This loads the kernel before any message waits for it.
        partitions_for([b"key"], lengths_of([b"key"]), 1, 0)

    def room(self, topic: str) -> int:
        """The largest of `Messages.sizes` that can be sent. Compression may add to what will not shrink."""
        return self._limits[topic] * 255 // 256 - _BATCH_OVERHEAD

    async def partition_count(self, topic: str) -> int:
        return len(await self._producer.partitions_for(topic))

    async def send(self, topic: str, messages: Messages, partition: int | None = None) -> Sent:
        """Queue messages, in order, by key or to one partition. This waits while the queue is full."""
        if topic not in self._tracked:
            # Or aiokafka may drop it from its metadata with batches still queued, which then find no leader.
            self._tracked.add(topic)
            self._producer.client.add_topic(topic)
        if encode := self.encoders.get(topic):
            messages = replace(messages, values=await encode(messages.values))
        fits = messages.sizes <= self.room(topic)
        now = int(time.time() * 1000)
        batches = {}
        try:
            targets = await self._targets(topic, messages, partition)
            for target in np.flatnonzero(np.bincount(targets)).tolist():
                places = np.flatnonzero((targets == target) & fits)
                for chosen in _in_batches(places, messages.sizes, min(self.room(topic), BATCH_BYTES - 100)):
                    batch = self._producer.create_batch()
                    columns = _pick(messages.keys, chosen, None), _pick(messages.values, chosen, None)
                    headers: Iterable[Any] = _pick(messages.headers, chosen, [])
                    fill(batch, _pick(messages.timestamps, chosen, now), *columns, headers)
                    batches[await self._queue(batch, topic, target)] = chosen
        except KafkaError as error:
            raise _refused(topic, error) from None
        return Sent(topic, batches, np.flatnonzero(~fits).tolist())

    async def deliver(self, topic: str, messages: Messages, partition: int | None = None) -> None:
        """Send messages, and wait until the broker has them all."""
        await (await self.send(topic, messages, partition)).in_full().acknowledged()

    async def _targets(self, topic: str, messages: Messages, partition: int | None) -> Longs:
        if partition is not None:
            return np.full(len(messages.keys), partition)
        partitions = await self.partition_count(topic)
        return partitions_for(messages.keys, messages.key_lengths, partitions, next(self._turns) % partitions)

    async def _queue(self, batch: Any, topic: str, partition: int) -> Any:
        while True:
            # The queue stays full for as long as the broker is away, and the batch was not taken.
            with suppress(KafkaTimeoutError):
                delivery = await self._producer.send_batch(batch, topic, partition=partition)
                # One failure is reported. Those that follow from it need no line of their own from asyncio.
                delivery.add_done_callback(lambda done: done.cancelled() or done.exception())
                return delivery


def _in_batches(places: Longs, sizes: Longs, room: int) -> Iterator[list[int]]:
    """Runs of places whose sizes add up to `room` at most. A larger message goes alone."""
    totals = np.cumsum(sizes[places])
    first = 0
    while first < len(places):
        used = totals[first - 1] if first else 0
        last = max(first + 1, int(totals.searchsorted(used + room, side="right")))
        yield places[first:last].tolist()
        first = last


def _pick(column: Sequence[T] | None, places: list[int], default: T) -> Iterable[T]:
    return repeat(default) if column is None else [column[place] for place in places]


def _refused(topic: str, error: BaseException) -> MoodwireError:
    cause = "its ACLs must allow us Write" if isinstance(error, TopicAuthorizationFailedError) else error
    return MoodwireError(f"Kafka did not take the messages for {topic}: {cause}")
