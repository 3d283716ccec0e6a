"""Measuring any program that goes from one Kafka topic to another, on a real broker."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import psutil
from aiokafka import TopicPartition

from moodwire.errors import MoodwireError
from moodwire.numerics.kernels import Doubles
from stream_app.kafka.connection import connected, new_consumer, new_producer
from stream_app.kafka.reading import ends_of, reader, take
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, ensure_topics, partitions_of
from stream_app.local.broker import local_broker
from stream_app.local.worker import MOODWIRE, Worker, local_worker
from stream_app.settings import Settings, load_settings
from stream_app.settings.worker import DATA_DIR

_LOADED_AT_ONCE = 500
_LINGER_SECONDS = 0.005
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Drain:
    """How a program worked through a backlog, with its start left out. Memory is resident, in MB."""

    per_cpu_second: float
    per_second: float
    peak_memory: float
    memory_growth: float


@dataclass(frozen=True)
class Bench:
    """A broker, and the things to do on it. Kafka topics are given by their whole names."""

    address: str
    loaded: Counter[str] = field(default_factory=Counter)

    @property
    def settings(self) -> Settings:
        return load_settings({}, {"MOODWIRE_BOOTSTRAP_SERVERS": self.address})

    def worker(self, only: str, prefix: str, **settings: object) -> AbstractContextManager[Worker]:
        """Moodwire's worker with those roles, and with settings such as `posts_topic="backlog"`.

        Its models are `fast`, unless `posts_model` or `qa_model` names another.
        """
        return self.program((*MOODWIRE, "worker", "--only", only), prefix, **settings)

    def program(
        self, command: Sequence[str], prefix: str, **settings: object
    ) -> AbstractContextManager[Worker]:
        given = {
            "bootstrap_servers": self.address,
            "prefix": prefix,
            "posts_model": "fast",
            "qa_model": "fast",
            **settings,
        }
        return local_worker(
            {f"MOODWIRE_{name.upper()}": str(value) for name, value in given.items()}, command
        )

    def peer(self, command: Sequence[str]) -> AbstractContextManager[Worker]:
        return local_worker({}, command)

    def load(self, topic: str, values: Iterable[bytes]) -> None:
        """Produce a backlog, with no keys, in batches that go to each partition in turn."""

        async def load() -> None:
            async with self._sender(topic) as sender:
                remaining = iter(values)
                while batch := list(islice(remaining, _LOADED_AT_ONCE)):
                    await sender.deliver(topic, Messages([None] * len(batch), batch))
                    self.loaded[topic] += len(batch)

        asyncio.run(load())

    def trickle(self, topic: str, values: Sequence[bytes], seconds: float) -> None:
        """Produce evenly over that time."""

        async def produce() -> None:
            async with self._sender(topic) as sender:
                await _paced(sender, topic, values, len(values) / seconds)

        if values:
            asyncio.run(produce())
        else:
            time.sleep(seconds)
        self.loaded[topic] += len(values)

    def wait_for(self, sink: str, count: int, running: Worker) -> None:
        async def wait() -> None:
            await ensure_topics(self.settings, [KafkaTopic(sink)])
            async with reader(self.settings, sink, from_start=True) as consumer:
                while sum((await ends_of(consumer)).values()) < count:
                    running.check()
                    await asyncio.sleep(0.02)

        asyncio.run(wait())

    def drain(
        self, program: AbstractContextManager[Worker], sink: str, count: int, seconds: float = 1e9
    ) -> Drain:
        """Run a program until `sink` has `count` messages, or until `seconds` after its first."""

        async def watch() -> list[tuple[float, ...]]:
            samples: list[tuple[float, ...]] = []
            await ensure_topics(self.settings, [KafkaTopic(sink)])
            partitions = [TopicPartition(sink, each) for each in await partitions_of(self.settings, sink)]
            async with connected(new_consumer(self.settings), self.settings) as consumer:
                with program as running:
                    process, done, moved = psutil.Process(running.process.pid), 0, time.monotonic()
                    while done < count and not (samples and samples[-1][0] - samples[0][0] > seconds):
                        await asyncio.sleep(0.05)
                        running.check()
                        before, done = done, sum((await consumer.end_offsets(partitions)).values())
                        if done > before:
                            moved, used = time.monotonic(), sum(process.cpu_times()[:2])
                            samples.append((moved, done, used, process.memory_info().rss / 1e6))
                        elif time.monotonic() - moved > _PATIENCE_SECONDS:
                            raise MoodwireError(f"{sink} stays at {done:,} messages: {running.log}")
            return samples

        samples = np.array(asyncio.run(watch()))
        elapsed, done, used, _ = samples[-1] - samples[len(samples) // 10]
        fifths = [fifth.max() for fifth in np.array_split(samples[:, 3], min(5, len(samples)))]
        return Drain(done / used, done / elapsed, max(fifths), fifths[-1] - fifths[1])

    def latencies(self, source: str, sink: str, values: Sequence[bytes], rate: float) -> Doubles:
        """Seconds from when each message was due to be produced until a consumer had its result.

        A message's id must be its place. Messages fall due evenly and are sent every 5 ms, as Java's
        producer lingers, and that wait counts, as does any time by which the producer runs late.
        """
        arrived = np.full(len(values), np.inf)

        async def measure() -> float:
            async with (
                self._sender(source) as sender,
                reader(self.settings, sink, from_start=False) as consumer,
            ):

                async def receive() -> None:
                    while True:
                        for fetched in await take(consumer, (), 1):
                            arrived[[int(key or 0) for key in fetched.keys]] = time.monotonic()

                receiving = asyncio.create_task(receive())
                start = await _paced(sender, source, values, rate)
                deadline = time.monotonic() + _PATIENCE_SECONDS
                while np.isinf(arrived).any() and time.monotonic() < deadline:
                    await asyncio.sleep(0.1)
                receiving.cancel()
            return start

        start = asyncio.run(measure())
        return np.asarray(arrived - start - np.arange(len(values)) / rate)

    @asynccontextmanager
    async def _sender(self, topic: str) -> AsyncIterator[Sender]:
        limits = await ensure_topics(self.settings, [KafkaTopic(topic)])
        async with connected(new_producer(self.settings), self.settings) as producer:
            yield Sender(producer, limits)


async def _paced(sender: Sender, topic: str, values: Sequence[bytes], rate: float) -> float:
    """Send what has fallen due, every 5 ms, and give the time of the start."""
    start, sent = time.monotonic(), 0
    while sent < len(values):
        await asyncio.sleep(_LINGER_SECONDS)
        if due := values[sent : int((time.monotonic() - start) * rate)]:
            await sender.send(topic, Messages([None] * len(due), due))
            sent += len(due)
    return start


@contextmanager
def new_bench() -> Iterator[Bench]:
    with local_broker(Settings()[DATA_DIR]) as broker:
        yield Bench(broker.address)
