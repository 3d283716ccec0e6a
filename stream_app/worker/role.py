"""A role: one consumer group, with the Kafka topics that it reads and writes and its background tasks."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from moodwire.messages.batch import Batch, Results
from stream_app.kafka.public import InputTopic, sources_of
from stream_app.kafka.reading import Fetched, as_json
from stream_app.kafka.registry.results import ResultDecoder, ResultEncoder, result_kind
from stream_app.kafka.sending import Sender
from stream_app.kafka.topics import KafkaTopic, TopicConfig
from stream_app.settings import Settings
from stream_app.settings.kafka import DEAD_LETTERS_TOPIC, LINGER_MS
from stream_app.settings.registry import RESULT_FORMAT
from stream_app.settings.worker import MAX_CONSECUTIVE_ERRORS, STALL_SECONDS
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.agent import Agent
from stream_app.worker.agent import Handler as Handler
from stream_app.worker.faust_app import BatchApp
from stream_app.worker.feeds import Feed
from stream_app.worker.metrics import EXPIRED, LAG, OVERSIZE, READY, STALLED
from stream_app.worker.outbox import Outbox
from stream_app.worker.partitions import PartitionSupervisor, PartitionTask
from stream_app.worker.progress import LagTrend, Progress, Watchdog
from stream_app.worker.steps import RoleThread, Step

R = TypeVar("R", bound=Results)
T = TypeVar("T")

Follower = Callable[[R, Outbox], Awaitable[None]]
"""Sees each batch of a pipeline's results, and may send more messages that the commit must wait for."""

_LONG_LINGER_MS = 100
_LAG_SECONDS = 2


class Role:
    """A module of `stream_app.roles` builds one, and says what it reads, writes and runs.

    An exception in a handler, a delivery or a background task stops the worker, and what was not
    finished is not committed.
    """

    def __init__(self, name: str, group: str, settings: Settings, urgent: bool = True) -> None:
        """A role that is not `urgent` has no result for each message, and so takes rarer, larger batches."""
        self.name = name
        self.settings = settings
        self.advice_when_behind = "add workers"
        """What the log suggests when the role's lag keeps growing."""
        self.app = BatchApp(group, settings, settings[LINGER_MS] if urgent else _LONG_LINGER_MS)
        self.watchdog = Watchdog(settings[STALL_SECONDS])
        self.topics: list[KafkaTopic] = []
        self.feeds: dict[str, Feed] = {}
        self._limits: dict[str, int] = {}
        self.sender = Sender(self.app.kafka_producer, self._limits)
        self._thread = RoleThread(name)
        self._agents: dict[str, Agent] = {}
        self._dead_letters = self.uses(KafkaTopic(settings[DEAD_LETTERS_TOPIC]))
        self._letters_need_keys = False
        self._conditions: list[Callable[[], bool]] = []
        self._background: list[Callable[[], Coroutine[Any, Any, None]]] = []
        self._preparations: list[Callable[[], Awaitable[None]]] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._watching = ExitStack()
        self._consuming: Progress | None = None
        self._preparing = self._started = False
        self._lag_trend = LagTrend()
        self._warnings = ThrottledLog(60)

    def uses(self, topic: KafkaTopic) -> KafkaTopic:
        """Have a Kafka topic created if it is missing. Any that the role sends to must be named here."""
        self.topics.append(topic)
        OVERSIZE.labels(topic.name)
        kind = result_kind(self.settings, topic.name)
        if kind and self.settings[RESULT_FORMAT] == "avro" and topic.name not in self.sender.encoders:
            encoder = ResultEncoder(self.settings, kind)
            self.before_start(encoder.register)
            self.sender.encoders[topic.name] = partial(self.in_thread, encoder)
        return topic

    def consume(self, source: KafkaTopic, handle: Handler) -> None:
        """Give each batch of `source` to `handle`, on the event loop.

        For an input, that includes the messages of all its sources, decoded and translated into native ones.
        """
        if kind := result_kind(self.settings, source.name):
            handle = partial(_handle_results, handle, ResultDecoder(self.settings, kind))
        if not isinstance(source, InputTopic):
            self._agent(source).handlers.append(handle)
            return
        for each in sources_of(self.settings, source.kind):
            topic = KafkaTopic(each.topic or source.name)
            if topic.name not in self.feeds:
                feed = Feed(self.name, topic.name, self.sender, self._thread, self.settings)
                self.feeds[topic.name] = feed
                self._agent(topic).handlers.append(feed)
                self.on_assigned(topic, feed.backfill.assign)
            self.feeds[topic.name].add(each, source.kind, handle)

    def transform(
        self,
        source: KafkaTopic,
        sink: KafkaTopic,
        pipeline: Callable[[Batch], R],
        followers: Sequence[Follower[R]] = (),
        publish: Follower[R] | None = None,
    ) -> None:
        """Run a pipeline from one Kafka topic to another, in the role's thread, with dead letters.

        `publish` takes the place of sending every result to `sink`.
        """
        step = Step(pipeline, self._thread, self.settings[MAX_CONSECUTIVE_ERRORS])

        async def handle(fetched: Fetched, whole: Outbox) -> None:
            async for part, results in step.run(fetched, whole):
                outbox = whole.about(part)
                await (publish(results, outbox) if publish else outbox.publish(sink, results))
                for follow in followers:
                    await follow(results, outbox)

        self.uses(sink)
        self.consume(source, handle)

    async def in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a handler's heavy work in the role's thread. Batches shrink if that work is slow."""
        return await self._thread.run(function, *arguments)

    def before_start(self, prepare: Callable[[], Awaitable[None]]) -> None:
        """Await a coroutine once the Kafka topics exist, before the role joins its group."""
        self._preparations.append(prepare)

    def in_background(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run a coroutine from when the role has started until it has stopped."""
        self._background.append(work)

    def on_assigned(self, source: KafkaTopic, listen: Callable[[set[int]], None]) -> None:
        """Tell `listen` this worker's partitions of `source`, before any batch from them is handled.

        A rebalance first tells it of none, once the batches in hand are finished, and then of the new ones.
        """
        self.app.listeners.append(lambda held: listen({p for topic, p in held if topic == source.name}))

    def for_each_partition(
        self, source: KafkaTopic, name: str, work: PartitionTask, *, delays_ready: bool = False
    ) -> None:
        """Run `work` for each partition of `source` that this worker owns. It reads the partition itself.

        `name` is what the log calls it. With `delays_ready`, /readyz waits until each task is ready.
        """
        supervisor = PartitionSupervisor(name, work, self.watchdog, lambda: self.app.rebalancing)
        self._agent(source)
        self.on_assigned(source, supervisor.assign)
        self.in_background(supervisor.run)
        if delays_ready:
            self._conditions.append(supervisor.ready)

    @property
    def ready(self) -> bool:
        return self._started and not self.app.rebalancing and all(holds() for holds in self._conditions)

    @property
    def healthy(self) -> bool:
        return not (self._failure() or self.watchdog.stalled())

    async def start(self, configs: Mapping[str, TopicConfig]) -> None:
        """Return when the role is consuming. Its `topics` exist, and are configured as given."""
        self._limits.update({name: config.message_bytes for name, config in configs.items()})
        self._letters_need_keys = configs[self._dead_letters.name].may_be_compacted
        self._consuming = self._watching.enter_context(self.watchdog.watch("its consumer"))
        self._preparing = True
        for prepare in self._preparations:
            await prepare()
        self._preparing = False
        await self.app.start()
        self._tasks = [asyncio.create_task(work()) for work in self._background]
        self._started = True

    async def check(self, brokers_answer: bool) -> None:
        """Raise whatever has stopped the role, and bring its metrics and its health up to date."""
        if failure := self._failure():
            raise failure
        self._report_expired()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._check_consumer(), _LAG_SECONDS)
        if not brokers_answer:
            self.watchdog.restart()
        for task in (stalled := self.watchdog.stalled()):
            self._warnings.warning("The %s role makes no progress with %s", self.name, task, key=task)
        READY.labels(self.name).set(self.ready)
        STALLED.labels(self.name).set(bool(stalled))

    async def stop(self) -> None:
        """Finish the batches in hand, commit them, and leave the group."""
        self._started = False
        await self.app.stop()
        self._watching.close()
        for task in self._tasks:
            task.cancel()

    def _agent(self, source: KafkaTopic) -> Agent:
        if source.name not in self._agents:
            self.uses(source)
            EXPIRED.labels(self.name, source.name)
            self._agents[source.name] = Agent(
                self.name, source.name, self.app, self._thread, self.watchdog, self._new_outbox
            )
        return self._agents[source.name]

    def _new_outbox(self, fetched: Fetched) -> Outbox:
        group = self.app.conf.id
        return Outbox(fetched, self.sender, self._dead_letters.name, group, self._letters_need_keys)

    def _failure(self) -> BaseException | None:
        failures = [
            *(agent.failure for agent in self._agents.values()),
            *(task.exception() for task in self._tasks if task.done() and not task.cancelled()),
            self.app.crash_reason,
        ]
        return next(filter(None, failures), None)

    def _report_expired(self) -> None:
        expired: Counter[str] = Counter()
        while self.app.expired:
            topic, count = self.app.expired.popleft()
            expired[topic] += count
        for topic, count in expired.items():
            EXPIRED.labels(self.name, topic).inc(count)
            words = "Kafka deleted %d messages of %s before the %s role had read them; raise its retention"
            self._warnings.warning(words, count, topic, self.name, key=topic)

    async def _check_consumer(self) -> None:
        """The consumer makes progress when it finishes a batch, or when a fetch shows that it has no lag."""
        if not self._consuming:
            return
        if self._preparing and len(self.watchdog) > 1:
            self._consuming.report()  # The preparation reports its own progress.
        self._consuming.report(max((agent.finished_at for agent in self._agents.values()), default=0))
        lags, fetched_at = await self.app.consumer.lag()
        for topic in self._agents:
            LAG.labels(self.name, topic).set(lags[topic])
        if self._started and not self.app.rebalancing and not lags.total():
            self._consuming.report(fetched_at)
        if self._lag_trend.keeps_growing(lags.total(), time.monotonic()):
            words = "The %s role is %d messages behind, and keeps falling further back; %s"
            self._warnings.warning(words, self.name, lags.total(), self.advice_when_behind)


async def _handle_results(handle: Handler, decode: ResultDecoder, fetched: Fetched, outbox: Outbox) -> None:
    if (results := await as_json(fetched, decode)).values:
        await handle(results, outbox.about(results))
