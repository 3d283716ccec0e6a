"""The Faust agent of one Kafka topic. It gives batches to a role's handlers, and commits finished ones."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import numpy as np
from faust import StreamT

from stream_app.kafka.partitioning import lengths_of
from stream_app.kafka.reading import Fetched
from stream_app.printable import printable
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.faust_app import BatchApp, Job, Untouched
from stream_app.worker.metrics import CONSUMED, DEAD_LETTERS, LATENCY
from stream_app.worker.outbox import Outbox
from stream_app.worker.progress import Watchdog
from stream_app.worker.steps import RoleThread

Handler = Callable[[Fetched, Outbox], Awaitable[None]]

_BATCH_SECONDS = 0.2
# Work is measured in bytes, and each message counts for so many more.
_MESSAGE_COST = 200
_FIRST_BUDGET, _LEAST_BUDGET = 20_000, 5_000


class BatchBudget:
    """How much of a fetch goes into one batch, so that a batch keeps the role's thread for 0.2 s at most.

    The budget starts small, at most doubles from one batch to the next, and shrinks at once after a slow one.
    """

    def __init__(self) -> None:
        self._budget: float = _FIRST_BUDGET

    def fit(self, fetched: Fetched) -> tuple[int, int]:
        """How many of the first messages fit, which is at least one if there are any, and their cost."""
        count = len(fetched.values)
        if (cost := fetched.size + _MESSAGE_COST * count) <= self._budget or count <= 1:
            return count, cost
        costs = np.cumsum(lengths_of(fetched.values) + _MESSAGE_COST)
        count = max(1, int(costs.searchsorted(self._budget, side="right")))
        return count, int(costs[count - 1])

    def observe(self, cost: int, seconds: float) -> None:
        affordable = cost * _BATCH_SECONDS / max(seconds, 1e-9)
        if seconds > _BATCH_SECONDS:
            self._budget = max(affordable, _LEAST_BUDGET)
        else:
            self._budget = max(self._budget, min(affordable, 2 * cost))


class Agent:
    """Handles one batch at a time, and takes the next while Kafka acknowledges the results of the last."""

    def __init__(
        self,
        role: str,
        topic: str,
        app: BatchApp,
        thread: RoleThread,
        watchdog: Watchdog,
        new_outbox: Callable[[Fetched], Outbox],
    ) -> None:
        self.handlers: list[Handler] = []
        self.failure: Exception | None = None
        self.finished_at = 0.0
        """When it last finished a batch, by the monotonic clock."""
        self._role, self._topic, self._app = role, topic, app
        self._thread, self._watchdog, self._new_outbox = thread, watchdog, new_outbox
        self._budget = BatchBudget()
        self._consumed, self._refused = CONSUMED.labels(role, topic), DEAD_LETTERS.labels(role, topic)
        self._warnings = ThrottledLog(60)

        # The offset tracker replaces Faust's acknowledgements, which it gives even when an agent raises.
        @app.agent(app.topic(topic, schema=Untouched(), acks=False), name=topic)
        async def agent(jobs: StreamT[Job]) -> None:
            async for job in jobs:
                await self._take(job)

    async def _take(self, job: Job) -> None:
        """What is left of a fetch at a rebalance or a shutdown stays uncommitted, and is fetched again."""
        rest: Fetched | None = job.fetched
        while rest and not (job.offsets.closing or self.failure):
            count, cost = self._budget.fit(rest)
            batch, rest = rest.split(count)
            queued, busy_before = asyncio.Event(), self._thread.busy_seconds
            task = asyncio.create_task(self._run(Job(batch, job.offsets), queued))
            self._app.consumer.unfinished.add(task)
            task.add_done_callback(self._app.consumer.unfinished.discard)
            await queued.wait()
            self._budget.observe(cost, self._thread.busy_seconds - busy_before)

    async def _run(self, job: Job, queued: asyncio.Event) -> None:
        try:
            with self._watchdog.watch(f"a batch of {self._topic}"):
                outbox = self._new_outbox(job.fetched)
                for handle in self.handlers if job.fetched.values else ():
                    await handle(job.fetched, outbox)
                queued.set()
                await self._finish(job, outbox)
        except Exception as error:
            self.failure = self.failure or error
            queued.set()

    async def _finish(self, job: Job, outbox: Outbox) -> None:
        await outbox.acknowledged()
        LATENCY.observe(self._role, np.maximum(time.time() - np.array(job.fetched.timestamps), 0))
        await outbox.settled()
        self.finished_at = time.monotonic()
        if job.offsets.revoked:
            return
        job.finish()
        self._consumed.inc(len(job.fetched.values))
        self._refused.inc(len(outbox.refusals))
        if outbox.refusals:
            cause = printable(outbox.refusals[0].cause)
            self._warnings.warning("A message of %s went to %s: %s", self._topic, outbox.dead_letters, cause)
