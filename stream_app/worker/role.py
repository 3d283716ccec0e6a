"""A role: Faust agents that take batches, in a consumer group of their own."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from faust import StreamT

from moodwire.errors import MoodwireError
from moodwire.messages.batch import Batch, Refusal, Results
from stream_app.kafka.private.faust_app import BatchApp, Job, Untouched
from stream_app.kafka.public import InputTopic, sources_of
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Sender
from stream_app.kafka.topics import KafkaTopic
from stream_app.printable import printable
from stream_app.settings import Settings
from stream_app.settings.kafka import DEAD_LETTERS_TOPIC, LINGER_MS
from stream_app.settings.worker import STALL_SECONDS
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.feeds import Feed
from stream_app.worker.metrics import CONSUMED, DEAD_LETTERS, LAG, LATENCY, READY, STALLED
from stream_app.worker.outbox import Outbox
from stream_app.worker.partitions import PartitionSupervisor, PartitionTask
from stream_app.worker.progress import Watchdog

R = TypeVar("R", bound=Results)

Handler = Callable[[Fetched, Outbox], Awaitable[None]]
Follower = Callable[[R, Outbox], Awaitable[None]]
"""Sees each batch of a pipeline's results, and may send more that the commit must wait for."""

_CALM_LINGER_MS = 100
_LAG_SECONDS = 2

log = logging.getLogger("moodwire")


class Role:
    """Built by a module of `stream_app.roles`, which says what it reads, writes and runs besides.

    An exception in a handler, a delivery or a background task stops the worker, and what was not
    finished is not committed.
    """

    def __init__(self, name: str, group: str, settings: Settings, urgent: bool = True) -> None:
        """A role that is not `urgent` has no result for each message, and so takes rarer, larger batches."""
        self.name = name
        self.settings = settings
        self.app = BatchApp(group, settings, settings[LINGER_MS] if urgent else _CALM_LINGER_MS)
        self.failure: BaseException | None = None
        self._limits: dict[str, int] = {}
        self.sender = Sender(self.app.kafka_producer, self._limits)
        self.topics: list[KafkaTopic] = []
        self._sources: list[KafkaTopic] = []
        self._handlers: dict[str, list[Handler]] = {}
        self._dead_letters = self.uses(KafkaTopic(settings[DEAD_LETTERS_TOPIC]))
        self._conditions: list[Callable[[], bool]] = []
        self._background: list[Callable[[], Coroutine[Any, Any, None]]] = []
        self._preparations: list[Callable[[], Awaitable[None]]] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._delivering = 0
        self._warnings = ThrottledLog(60)
        self.watchdog = Watchdog(settings[STALL_SECONDS])
        self._started = False
        self._sound_at = time.monotonic()

    def uses(self, topic: KafkaTopic) -> KafkaTopic:
        """Have a Kafka topic created if it is missing. Any that the role sends to must be named here."""
        self.topics.append(topic)
        return topic

    def consume(self, source: KafkaTopic, handle: Handler) -> None:
        """Give each batch of `source` to `handle`. An input brings those of all its sources, made native."""
        if not isinstance(source, InputTopic):
            self._add_agent(source, handle)
            return
        for each in sources_of(self.settings, source.kind):
            topic = KafkaTopic(each.topic or source.name)
            if not each.translates(source.kind):
                self._add_agent(topic, handle)
                continue
            feed = Feed(self.name, each, source.kind, handle, self.sender, self.settings)
            self._add_agent(topic, feed)
            if feed.lookout:
                self.on_assigned(topic, feed.lookout.assign)

    def _add_agent(self, source: KafkaTopic, handler: Handler) -> None:
        """A Kafka topic has one agent, which takes one batch after another to each of its handlers."""
        handlers = self._handlers.setdefault(source.name, [])
        handlers.append(handler)
        if len(handlers) > 1:
            return

        async def handle(fetched: Fetched, outbox: Outbox) -> None:
            for each in handlers:
                await each(fetched, outbox)

        self._sources.append(self.uses(source))
        for counter in (CONSUMED, DEAD_LETTERS):
            counter.labels(self.name, source.name)

        # The ledger takes the place of Faust's acknowledgements, which it gives even when an agent raises.
        @self.app.agent(self.app.topic(source.name, schema=Untouched(), acks=False), name=source.name)
        async def agent(jobs: StreamT[Job]) -> None:
            async for job in jobs:
                if job.ledger.void:
                    continue
                queued = asyncio.Event()
                outbox = Outbox(job.fetched, self.sender, self._dead_letters, self.app.conf.id)
                task = asyncio.create_task(self._guarded(self._work(job, outbox, handle, queued)))
                self.app.consumer.unfinished.add(task)
                task.add_done_callback(self.app.consumer.unfinished.discard)
                await queued.wait()

    def transform(
        self,
        source: KafkaTopic,
        sink: KafkaTopic,
        pipeline: Callable[[Batch], R],
        followers: Sequence[Follower[R]] = (),
        publish: Follower[R] | None = None,
    ) -> None:
        """Add an agent that runs a pipeline from one Kafka topic to another, with dead letters.

        `publish` takes the place of sending every result to `sink`.
        """

        async def handle(fetched: Fetched, outbox: Outbox) -> None:
            try:
                results = pipeline(fetched)
            except (MemoryError, OSError):
                raise
            except Exception as error:
                await _isolate(fetched, outbox, handle, error)
                return
            await (publish(results, outbox) if publish else outbox.publish(sink, results))
            for follow in followers:
                await follow(results, outbox)

        self.uses(sink)
        self.consume(source, handle)

    def before_start(self, prepare: Callable[[], Awaitable[None]]) -> None:
        """Await a coroutine once the Kafka topics exist, before the role joins its group."""
        self._preparations.append(prepare)

    def in_background(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run a coroutine from when the role has started until it has drained."""
        self._background.append(work)

    def on_assigned(self, source: KafkaTopic, listen: Callable[[set[int]], None]) -> None:
        """Tell `listen` this worker's partitions of `source`, before any batch from them is handled.

        A rebalance tells it of none, once the batches in hand are finished, and then of the new ones.
        """
        self.app.listeners.append(lambda held: listen({p for topic, p in held if topic == source.name}))

    def share_out(self, source: KafkaTopic, listen: Callable[[set[int]], None]) -> None:
        """Have the group give out the partitions of a Kafka topic that their owners read for themselves."""
        self.consume(source, _pass_over)
        self.on_assigned(source, listen)

    def for_each_partition(
        self, source: KafkaTopic, name: str, work: PartitionTask, *, delays_ready: bool = False
    ) -> None:
        """Run `work` for each partition of `source` that this worker owns. It reads the partition itself.

        `name` is what /healthz calls it. With `delays_ready`, /readyz waits until each task is ready.
        """
        supervisor = PartitionSupervisor(name, work, self.watchdog, lambda: self.app.rebalancing)
        self.share_out(source, supervisor.assign)
        self.in_background(supervisor.run)
        if delays_ready:
            self.ready_when(supervisor.ready)

    def ready_when(self, condition: Callable[[], bool]) -> None:
        """Make /readyz wait for something more than the group, such as a table's recovery."""
        self._conditions.append(condition)

    @property
    def ready(self) -> bool:
        return self._started and not self.app.rebalancing and all(holds() for holds in self._conditions)

    @property
    def stalled(self) -> bool:
        """Whether it has long been neither working, nor idle, nor waiting for the brokers or for a table."""
        silent = time.monotonic() - self._sound_at > self.settings[STALL_SECONDS]
        return silent or bool(self.watchdog.stalled())

    async def start(self, limits: Mapping[str, int]) -> None:
        """Return when the role is consuming. Its `topics` exist, with those limits on a message."""
        self._sound_at = time.monotonic()
        self._limits.update(limits)
        for prepare in self._preparations:
            await prepare()
        await self.app.start()
        self._tasks = [asyncio.create_task(self._guarded(work())) for work in self._background]
        self._started = True

    async def check(self, brokers_answer: bool) -> None:
        """Raise whatever has stopped the role, and bring its lag and its health up to date."""
        if failure := self.failure or self.app.crash_reason:
            raise failure
        if not brokers_answer:
            self.watchdog.restart()
        if not brokers_answer or self._delivering or not all(holds() for holds in self._conditions):
            self._sound_at = time.monotonic()
        with suppress(TimeoutError):
            lags: Counter[str] = Counter()
            for (topic, _), lag in (await asyncio.wait_for(self.app.consumer.lag(), _LAG_SECONDS)).items():
                lags[topic] += lag
            for source in self._sources:
                LAG.labels(self.name, source.name).set(lags[source.name])
            if self.ready and not lags.total():
                self._sound_at = max(self._sound_at, self.app.consumer.polled_at)
        READY.labels(self.name).set(self.ready)
        STALLED.labels(self.name).set(self.stalled)

    async def stop(self) -> None:
        """Finish the batches in hand, commit them, and leave the group."""
        self._started = False
        await self.app.stop()
        for task in self._tasks:
            task.cancel()

    async def _work(self, job: Job, outbox: Outbox, handle: Handler, queued: asyncio.Event) -> None:
        fetched = job.fetched
        if fetched.values:
            await handle(fetched, outbox)
        queued.set()
        self._delivering += 1
        try:
            await outbox.acknowledged()
        finally:
            self._delivering -= 1
        self._sound_at = time.monotonic()
        if job.ledger.void:
            return
        job.finish()
        CONSUMED.labels(self.name, fetched.topic).inc(len(fetched.values))
        DEAD_LETTERS.labels(self.name, fetched.topic).inc(len(outbox.refusals))
        if outbox.refusals:
            cause = printable(outbox.refusals[0].cause)
            self._warnings.warning(
                "A message of %s went to %s: %s", fetched.topic, self._dead_letters.name, cause
            )
        LATENCY.observe(self.name, np.maximum(time.time() - np.array(fetched.timestamps), 0))

    async def _guarded(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.failure = self.failure or error


async def _pass_over(fetched: Fetched, outbox: Outbox) -> None:
    pass


async def _isolate(fetched: Fetched, outbox: Outbox, handle: Handler, error: Exception) -> None:
    """Find by halving the message that a pipeline raised on, so that it cannot stop the worker."""
    if len(fetched.values) == 1:
        cause = str(error) if isinstance(error, MoodwireError) else f"unexpected {type(error).__name__}"
        log.debug("A pipeline raised", exc_info=error)
        await outbox.refuse([Refusal(0, cause)])
        return
    middle = len(fetched.values) // 2
    for half in (fetched.part(slice(middle)), fetched.part(slice(middle, None))):
        await handle(half, outbox.about(half))
