"""A Faust App whose events are whole batches, and which commits only what its agents have finished.

Faust still owns the group, rebalances, the commit timer and the life cycle. Its tables are not supported:
they take an entry at a time, so the roles keep their state in Kafka topics of their own.
"""

import asyncio
import math
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage, Message

from stream_app.kafka.connection import new_consumer, new_producer
from stream_app.kafka.offsets import OffsetTracker
from stream_app.kafka.private.fetching import linger, raise_group_error, resume_at_oldest
from stream_app.kafka.reading import Fetched, Span, take
from stream_app.settings import Settings
from stream_app.settings.kafka import REQUEST_TIMEOUT_MS, SESSION_TIMEOUT_MS, START_FROM


@dataclass(frozen=True)
class Job:
    """An event's value: a batch, and the tracker that learns of its offsets when it is finished."""

    fetched: Fetched
    offsets: OffsetTracker[TP]

    def finish(self) -> None:
        for partition, start, end in self.fetched.spans:
            self.offsets.finish(TP(self.fetched.topic, partition), start, end)


class Untouched(faust.Schema[None, Job]):
    """Hands a Job to the agent as it is."""

    def loads_key(self, app: Any, message: Message, **options: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Message, **options: Any) -> Any:
        return message.value


class _Thread(driver.AIOKafkaConsumerThread):
    """The thread in which Faust runs aiokafka's consumer, so that heartbeats go on while an agent works."""

    app: "BatchApp"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tracker: OffsetTracker[TP] = OffsetTracker()
        self.running = False

    async def on_start(self) -> None:
        await super().on_start()
        resume_at_oldest(self._ensure_consumer(), self._moved)
        linger(self._ensure_consumer(), self.app.linger_ms)

    def _moved(self, partition: TopicPartition, old: int, new: int) -> None:
        source = TP(*partition)
        self.tracker.finish(source, *self.tracker.fetch(source, new, new))
        if new > old:
            self.app.expired.append((source.topic, new - old))

    async def on_thread_started(self) -> None:
        await super().on_thread_started()
        self.running = True

    async def on_thread_stop(self) -> None:
        # aiokafka lets this escape from a fetch that was waiting to retry, and the thread would then hang.
        with suppress(asyncio.CancelledError):
            await super().on_thread_stop()

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        settings = self.app.settings
        return new_consumer(
            settings,
            group_id=self.app.conf.id,
            auto_offset_reset=settings[START_FROM],
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            session_timeout_ms=settings[SESSION_TIMEOUT_MS],
            heartbeat_interval_ms=min(1000, settings[SESSION_TIMEOUT_MS] // 3),
            # The broker holds a request to join for this long.
            rebalance_timeout_ms=settings[REQUEST_TIMEOUT_MS] * 3 // 4,
        )

    async def _fetch_records(  # type: ignore[override]
        self, consumer: AIOKafkaConsumer, active_partitions: set[TP], timeout: float, max_records: int | None
    ) -> Mapping[TP, list[Any]]:
        if not self.consumer.flow_active:
            return {}
        active = [TopicPartition(*each) for each in active_partitions.copy()]  # The other thread changes it.
        events = {}
        for fetched in await take(consumer, active, timeout, every_key=True):
            spans = [
                Span(partition, *self.tracker.fetch(TP(fetched.topic, partition), start, end))
                for partition, start, end in fetched.spans
            ]
            events[TP(fetched.topic, spans[0].partition)] = [Job(replace(fetched, spans=spans), self.tracker)]
        return events

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.tracker.closing = True
        await super().on_partitions_revoked(revoked)
        self.tracker.revoked = True

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        # No sooner: Faust may ask for a rewind in mid-rebalance, when positions are past what it has dropped.
        self.tracker = OffsetTracker()
        await super().on_partitions_assigned(assigned, generation_id)

    async def rewind(self) -> None:
        """Go back to the first unfinished batch of each partition, since Faust drops those that it held."""
        consumer, tracker = self._ensure_consumer(), self.tracker
        for source in self.assignment():
            partition = TopicPartition(*source)
            whole = source.topic in self.app.read_whole and source not in tracker.safe()
            if whole and await consumer.committed(partition) is None and not tracker.revoked:
                consumer.seek(partition, 0)  # If that has expired, the fetch reports how much has.
            if not tracker.revoked:
                # A new group commits where it starts, so `latest` loses nothing across its first restart.
                tracker.open(source, await consumer.position(partition))
        for source, offset in tracker.safe().items():
            if not tracker.revoked and source in self.assignment():
                consumer.seek(TopicPartition(*source), offset)

    async def lag(self) -> tuple[Counter[str], float]:
        consumer = self._ensure_consumer()
        # Nothing else looks for this while the consumer has no partitions, which is when it happens.
        raise_group_error(consumer)
        lags: Counter[str] = Counter()
        safe, oldest = self.tracker.safe(), time.time()
        for source in self.assignment():
            partition = TopicPartition(*source)
            oldest = min(oldest, (consumer.last_poll_timestamp(partition) or 0) / 1000)
            if source in safe and (end := consumer.last_stable_offset(partition)) is not None:
                lags[source.topic] += max(0, end - safe[source])
        return lags, time.monotonic() - (time.time() - oldest)


class BatchConsumer(driver.Consumer):
    """An agent adds the task that awaits each Job to `unfinished`, and finishes the Job if all went well."""

    app: "BatchApp"
    _thread: _Thread

    def __post_init__(self) -> None:
        self.unfinished: set[asyncio.Future[None]] = set()
        self.polled_at = time.monotonic()

    def start_no_more_batches(self) -> None:
        self._thread.tracker.closing = True

    async def lag(self) -> tuple[Counter[str], float]:
        """The offsets that each Kafka topic has yet to finish, and when the brokers last said so for all.

        The time is by the monotonic clock. This raises any error that has stopped the group.
        """
        if not self._thread.running:
            return Counter(), -math.inf
        # Not through Faust's queue of calls to the thread, which a commit to an absent broker holds up.
        asked = asyncio.run_coroutine_threadsafe(self._thread.lag(), self._thread.thread_loop)
        lags, fetched_at = await asyncio.wrap_future(asked)
        return lags, min(fetched_at, self.polled_at)

    def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        self.polled_at = time.monotonic()
        return super().getmany(timeout)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await super().on_partitions_revoked(revoked)
        for listen in self.app.listeners:
            listen(set())

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        for listen in self.app.listeners:
            listen(assigned)
        await super().on_partitions_assigned(assigned, generation_id)

    async def perform_seek(self) -> None:
        await self._thread.call_thread(self._thread.rewind)

    async def wait_empty(self) -> None:
        if self.unfinished:
            await asyncio.wait(self.unfinished)
        await self.force_commit()

    def on_buffer_full(self, tp: TP) -> None:
        """Let the fetcher wait at the full queue. Faust would pause the partition, and sleep for a second."""

    async def verify_all_partitions_active(self) -> None:
        """Faust's search for stalls counts single offsets. `polled_at` takes its place."""

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        # Faust drops a message whose offset is below the last that it read. The tracker judges that.
        self._read_offset.pop(tp, None)
        start = record.fetched.spans[0].start
        fields: Any = (tp.topic, tp.partition, start, 0, 0, None, None, record, None, 0, 0, tp)
        return ConsumerMessage(*fields, generation_id=self.app.consumer_generation_id)  # type: ignore[misc]

    def _filter_committable_offsets(self, tps: Iterable[TP]) -> dict[TP, int]:
        return self._thread.tracker.to_commit()

    async def _commit_offsets(self, offsets: Mapping[TP, int], start_new_transaction: bool = True) -> bool:
        tracker = self._thread.tracker
        safe = tracker.to_commit()
        offsets = {source: at for source, at in offsets.items() if safe.get(source, -1) >= at}
        if done := await super()._commit_offsets(offsets, start_new_transaction):
            tracker.confirm(offsets)
        return done


class _Producer(driver.Producer):
    app: "BatchApp"

    def _new_producer(self, transactional_id: str | None = None) -> AIOKafkaProducer:
        return self.app.kafka_producer


class _Transport(driver.Transport):
    Consumer = BatchConsumer
    Producer = _Producer


class BatchApp(faust.App):
    """One consumer group. Make it inside the running loop. Its Kafka topics must exist before it starts."""

    consumer: BatchConsumer

    def __init__(self, group: str, settings: Settings, linger_ms: int) -> None:
        self.settings, self.linger_ms = settings, linger_ms
        self.kafka_producer = new_producer(settings)
        self.listeners: list[Callable[[set[TP]], None]] = []
        self.read_whole: set[str] = set()
        """Kafka topics that a new group reads from their start, whatever `start_from` says."""
        self.expired: deque[tuple[str, int]] = deque()
        """Kafka topics, each with a number of its messages that Kafka deleted before they were read."""
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            store="memory://",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            broker_commit_interval=1.0,
            stream_recovery_delay=0.0,
            # In batches. Messages that wait in the broker instead come as one larger, cheaper batch.
            stream_buffer_maxsize=1,
        )

    async def on_stop(self) -> None:
        self.consumer.start_no_more_batches()
        await super().on_stop()

    async def on_first_start(self) -> None:
        """Faust would make folders for tables on disk. A worker needs no disk."""

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)
