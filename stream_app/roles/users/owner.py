"""A worker's share of the user-link table: it reads events, reruns inference, and publishes what changed.

The table and the models are touched only in a thread of their own, so the worker's other work goes on.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from aiokafka import AIOKafkaConsumer

from moodwire.users.inference.community import Community
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.published import PublishedResults
from moodwire.users.table.share import SubjectShare
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import ends_of, read_to_end, reader, take, to_end
from stream_app.kafka.sending import Messages
from stream_app.roles.users.memory import MB, memory_limit, table_memory
from stream_app.roles.users.metrics import TableMetrics
from stream_app.roles.users.store import (
    OVERSIZED,
    TABLE_PARTITION,
    StoredSegments,
    as_segments,
    empty_table,
    table_topic,
)
from stream_app.settings.subjects import SUBJECTS
from stream_app.settings.users import USERS_ESTIMATOR, USERS_INTERVAL, USERS_MAX_SUBJECTS, USERS_MEMORY_MB
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.partitions import OwnedPartition
from stream_app.worker.role import Role

# A flood of results, or a merge, is spread over several rounds, so that fresh events do not wait for it.
_RESULTS_A_ROUND = 100_000
_MERGE_SECONDS_A_ROUND = 0.3
# The more users there are, the longer a round takes, and the more results fall due in it.
_USERS_FOR_A_RESULT = 20
_MOST_SECONDS_ON_A_BACKLOG = 5
# Beyond the usual limit, the time that one step on the table may take before /healthz fails.
_STEP_SECONDS_PER_ROW = 5e-5
_SECONDS_BETWEEN_CLEARINGS = 3600
_ROUNDS_BETWEEN_SUMMARIES = 5

T = TypeVar("T")

log = logging.getLogger("moodwire")
_throttled_log = ThrottledLog()


class TableOwner:
    """Works out the subjects of the `partitions` that this worker owns, out of `count`."""

    def __init__(self, role: Role, partitions: Mapping[int, OwnedPartition], count: int) -> None:
        settings = role.settings
        self._role, self._partitions = role, partitions
        self._table = empty_table(settings, table_memory(settings), self._share_of(count))
        self._segments = StoredSegments(self._table, 0 if settings[USERS_MEMORY_MB] else memory_limit())
        options = UserOptions(estimator=settings[USERS_ESTIMATOR])
        self._community = Community(self._table, options, [*settings[SUBJECTS]], settings[USERS_MAX_SUBJECTS])
        self._published = PublishedResults(self._community)
        self._table_topic = table_topic(settings).name
        self._results_topic = result_topic(settings, "users").name
        self._merge: Iterator[Messages] | None = None
        self._own_results = 0
        self._has_changed = self._summaries_are_old = True
        self._next_summaries = 0.0
        self._next_clearing: dict[int, float] = {}
        self._started_at: float | None = time.monotonic()
        self._thread = ThreadPoolExecutor(1, "user-table")

    async def run(self) -> None:
        """Return when the partitions, or their number, have changed. Other subjects need other posts."""
        settings = self._role.settings
        async with (
            reader(settings, self._table_topic, [TABLE_PARTITION], from_start=True) as events,
            reader(settings, self._results_topic, from_start=True) as results,
        ):
            results.pause(*results.assignment())
            async for batch in to_end(events):
                await self._in_thread(self._segments.recover, batch)
            with TableMetrics(self._community) as self._metrics:
                while True:
                    due = time.monotonic() + settings[USERS_INTERVAL]
                    if (owned := [*self._partitions.values()]) and all(each.owned for each in owned):
                        count = len(events.partitions_for_topic(self._table_topic) or ())
                        if self._share_of(max(count, self._table.share.count)) != self._table.share:
                            return
                        await self._recall(results)
                        await self._rerun()
                        await self._tell_other_owners()
                        await self._merge_a_little()
                        await self._clear_other_partitions()
                        self._be_ready(owned)
                        due = 0 if self._published.behind else due
                    await self._read(events, due)

    def _share_of(self, count: int) -> SubjectShare:
        return SubjectShare(frozenset(self._partitions), max(count, max(self._partitions) + 1))

    def _be_ready(self, partitions: list[OwnedPartition]) -> None:
        for partition in partitions:
            partition.ready = True
        if self._started_at is None:
            return
        seconds, self._started_at = time.monotonic() - self._started_at, None
        memory = self._table.memory
        log.info(
            "The user-link table has %d events, and may take %.0f MB; it was ready in %.1f s",
            *(len(self._table), max(memory.limit, memory.inherited) / MB, seconds),
        )
        if memory.inherited > memory.limit:
            log.warning(
                "The user-link table from an earlier release is kept whole, though it is past the %.0f MB "
                "that this worker can spare. Give it more memory, or set %s to drop the oldest events",
                *(memory.limit / MB, USERS_MEMORY_MB.variable),
            )

    async def _in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        """Always in one thread: the allocator keeps a heap for each, and large arrays would fill many."""
        with ExitStack() as allowances:
            for partition in self._partitions.values():
                allowances.enter_context(
                    partition.progress.allowing(_STEP_SECONDS_PER_ROW * len(self._table))
                )
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _read(self, events: AIOKafkaConsumer, until: float) -> None:
        """Take in events until the next rerun is due, and for a while longer if a backlog is left.

        A rerun is due at once when the table is overfull. Names are released only after it, and every array
        is as long as the most names that there have been.
        """
        [source] = events.assignment()
        give_up = time.monotonic() + _MOST_SECONDS_ON_A_BACKLOG

        def before(moment: float) -> bool:
            return time.monotonic() < moment and not self._table.is_overfull

        await self._take(events, until)
        while before(until):
            await self._take(events, until)
        # What was fetched ahead may date from before the last rerun, so the broker is asked.
        end = (await ends_of(events))[source]
        while await events.position(source) < end and before(give_up):
            await self._take(events, until)
        if await events.position(source) >= end:
            self._metrics.read_up_to = time.time()
            for partition in self._partitions.values():
                partition.progress.report()

    async def _take(self, events: AIOKafkaConsumer, until: float) -> None:
        # The least wait keeps a rerun that outlasts its interval from starving the reading.
        for batch in await take(events, (), max(until - time.monotonic(), 0.05)):
            await self._in_thread(self._segments.read, batch)
            self._has_changed = True
            self._metrics.read_up_to = max([self._metrics.read_up_to, *batch.timestamps[-1:]])

    async def _recall(self, results: AIOKafkaConsumer) -> None:
        """Read what others have published: earlier owners, and any that was frozen and has written on."""
        ends = await ends_of(results)
        unread = sum([end - await results.position(source) for source, end in ends.items()])
        if unread == self._own_results:
            for source, end in ends.items():
                results.seek(source, end)
        else:
            results.resume(*ends)
            async for batch in to_end(results):
                await self._in_thread(self._published.recall, batch.keys, batch.values)
            results.pause(*ends)
            self._has_changed = True
        self._own_results = 0

    async def _rerun(self) -> None:
        if not (self._has_changed or self._published.behind):
            return
        self._has_changed, self._summaries_are_old = False, True
        await self._in_thread(self._metrics.update_community, self._segments.summaries.of_others)
        most = max(_RESULTS_A_ROUND, len(self._community.is_user) // _USERS_FOR_A_RESULT)
        changes, deliveries = self._published.changes(most), []
        while keys_and_values := await self._in_thread(next, changes, None):
            deliveries.append(await self._role.sender.send(self._results_topic, Messages(*keys_and_values)))
            self._own_results += len(keys_and_values[0])
        for sent in deliveries:
            await sent.acknowledged()
            if sent.too_large:
                self._own_results -= len(sent.too_large)
                OVERSIZED.labels("result").inc(len(sent.too_large))
                _throttled_log.warning("Some results are larger than the max.message.bytes of %s", sent.topic)
        await self._in_thread(self._table.release_names)

    async def _tell_other_owners(self) -> None:
        """Send the repairs that their tables need, and this owner's summaries if those have changed."""
        if self._table.share.count == 1:
            return
        sender, topic = self._role.sender, self._table_topic
        repairs = await self._in_thread(lambda: as_segments(self._table.repairs(), sender.room(topic)))
        await sender.deliver(topic, repairs, TABLE_PARTITION)
        if self._summaries_are_old and time.monotonic() >= self._next_summaries:
            self._summaries_are_old = False
            self._next_summaries = (
                time.monotonic() + _ROUNDS_BETWEEN_SUMMARIES * self._role.settings[USERS_INTERVAL]
            )
            changes = self._segments.summaries.changes(await self._in_thread(self._community.summaries))
            await sender.deliver(topic, changes, TABLE_PARTITION)

    async def _merge_a_little(self) -> None:
        sender, until = self._role.sender, time.monotonic() + _MERGE_SECONDS_A_ROUND
        if self._merge is None and self._segments.merge_is_due():
            self._merge = self._segments.merge(sender.room(self._table_topic))
        while self._merge and time.monotonic() < until:
            messages = await self._in_thread(next, self._merge, None)
            self._summaries_are_old = True
            if messages is None:
                self._merge = None
            elif not messages.keys:
                return  # The other owners are still writing their parts.
            else:
                await sender.deliver(self._table_topic, messages, TABLE_PARTITION)

    async def _clear_other_partitions(self) -> None:
        """Delete the copies of the table that Moodwire 0.2 kept in them, since no erasure reaches those."""
        now = time.monotonic()
        due = [number for number in self._partitions if now >= self._next_clearing.get(number, 0)]
        for number in set(due) - {TABLE_PARTITION}:
            self._next_clearing[number] = now + _SECONDS_BETWEEN_CLEARINGS
            is_live: dict[bytes | None, bool] = {}
            async for batch in read_to_end(self._role.settings, self._table_topic, [number]):
                await self._in_thread(is_live.update, zip(batch.keys, map(bool, batch.values), strict=True))
            keys = [key for key, live in is_live.items() if live]
            await self._role.sender.deliver(self._table_topic, Messages(keys, [None] * len(keys)), number)
