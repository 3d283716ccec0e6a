"""The owner of one partition of the user-link table: it reads events, reruns BP, and publishes changes.

The table and the model are touched only in a thread of their own, so the other agents go on.
"""

import asyncio
import logging
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from aiokafka import AIOKafkaConsumer

from moodwire.messages.batch import Batch
from moodwire.users.inference.community import Community, Subjects
from moodwire.users.inference.options import Options
from moodwire.users.published import Published
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import ends_of, reader, take, to_end
from stream_app.kafka.sending import Messages
from stream_app.roles.users.metrics import DELAY, Meter
from stream_app.roles.users.store import Segments, empty_table, table_topic
from stream_app.settings.subjects import SUBJECTS
from stream_app.settings.users import USERS_ESTIMATOR, USERS_INTERVAL, USERS_MAX_SUBJECTS
from stream_app.worker.role import Role

# A flood of results, or a merge, is spread over several rounds, so that fresh events do not wait for it.
_RESULTS_A_ROUND = 100_000
_MERGE_SECONDS_A_ROUND = 0.3
# The more users there are, the longer a round takes, and the more results fall due in it.
_USERS_FOR_A_RESULT = 20
_MOST_SECONDS_ON_A_BACKLOG = 5

T = TypeVar("T")

log = logging.getLogger("moodwire")


class TableOwner:
    def __init__(self, role: Role, partition: int, partitions: int, owned: Callable[[int], bool]) -> None:
        self.ready = False
        self._role, self._partition, self._owned = role, partition, owned
        self._table = empty_table(role.settings)
        choice = Subjects(
            list(role.settings[SUBJECTS]),
            role.settings[USERS_MAX_SUBJECTS],
            wanted=lambda name: zlib.crc32(name.encode()) % partitions == partition,
        )
        self._community = Community(self._table, Options(estimator=role.settings[USERS_ESTIMATOR]), choice)
        self._segments, self._published = Segments(self._table), Published(self._community)
        self._table_topic = table_topic(role.settings).name
        self._results_topic = result_topic(role.settings, "users").name
        self._merge: Iterator[Messages] | None = None
        self._own_results = 0
        self._news = True
        self._read_up_to = time.time()
        self._thread = ThreadPoolExecutor(1, f"users-{partition}")

    async def run(self) -> None:
        settings, started = self._role.settings, time.monotonic()
        async with (
            reader(settings, self._table_topic, [self._partition], from_start=True) as events,
            reader(settings, self._results_topic, from_start=True) as results,
        ):
            results.pause(*results.assignment())
            async for batch in to_end(events):
                await self._aside(self._recover, batch)
            with Meter(self._community, counts_table=self._partition == 0) as meter, self._showing_delay():
                while True:
                    due = time.monotonic() + settings[USERS_INTERVAL]
                    if self._owned(self._partition):
                        await self._recall(results)
                        await self._rerun(meter)
                        await self._merge_a_little()
                        self._be_ready(started)
                        due = 0 if self._published.behind else due
                    await self._read(events, due)

    def _recover(self, batch: Batch) -> None:
        """Nothing holds a name's number yet, so those of rows that the cap takes can go at once."""
        dropped = self._table.dropped["cap"]
        self._segments.read(batch)
        if self._table.dropped["cap"] > dropped:
            self._table.release_names()

    @contextmanager
    def _showing_delay(self) -> Iterator[None]:
        """The group's lag says nothing of a keeper, which reads apart from it."""
        DELAY.labels(self._partition).set_function(lambda: time.time() - self._read_up_to)
        try:
            yield
        finally:
            DELAY.remove(self._partition)

    def _be_ready(self, started: float) -> None:
        if not self.ready:
            self.ready, seconds = True, time.monotonic() - started
            log.info("The user-link table has %d events; it was ready in %.1f s", len(self._table), seconds)

    async def _aside(self, work: Callable[..., T], *arguments: object) -> T:
        """Always in one thread: the allocator keeps a heap for each, and large arrays would fill many."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _read(self, events: AIOKafkaConsumer, until: float) -> None:
        """Take in events until the next rerun is due, and for a while longer if a backlog is left.

        A rerun is due at once when the cap has taken rows. Their names are released only after it, and
        every array is as long as the most names that there have been.
        """
        [source] = events.assignment()
        give_up = time.monotonic() + _MOST_SECONDS_ON_A_BACKLOG
        dropped = self._table.dropped["cap"]

        def before(moment: float) -> bool:
            return time.monotonic() < moment and self._table.dropped["cap"] == dropped

        await self._take(events, until)
        while before(until):
            await self._take(events, until)
        # What was fetched ahead may date from before the last rerun, so the broker is asked.
        end = (await ends_of(events))[source]
        while await events.position(source) < end and before(give_up):
            await self._take(events, until)
        if await events.position(source) >= (events.highwater(source) or 0):
            self._read_up_to = time.time()

    async def _take(self, events: AIOKafkaConsumer, until: float) -> None:
        # The least wait keeps a rerun that outlasts its interval from starving the reading.
        for batch in await take(events, (), max(until - time.monotonic(), 0.05)):
            await self._aside(self._segments.read, batch)
            self._news, self._read_up_to = True, max([self._read_up_to, *batch.timestamps[-1:]])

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
                await self._aside(self._published.recall, batch.keys, batch.values)
            results.pause(*ends)
            self._news = True
        self._own_results = 0

    async def _rerun(self, meter: Meter) -> None:
        if not (self._news or self._published.behind):
            return
        self._news = False
        await self._aside(meter.update)
        most = max(_RESULTS_A_ROUND, len(self._community.is_user) // _USERS_FOR_A_RESULT)
        changes, deliveries = self._published.changes(most), []
        while piece := await self._aside(next, changes, None):
            deliveries.append(await self._role.sender.send(self._results_topic, Messages(*piece)))
            self._own_results += len(piece[0])
        for sent in deliveries:
            await sent.acknowledged()
            if sent.too_large:
                log.warning(
                    "%d results are larger than the max.message.bytes of %s", len(sent.too_large), sent.topic
                )
                self._own_results -= len(sent.too_large)
        await self._aside(self._table.release_names)

    async def _merge_a_little(self) -> None:
        sender, until = self._role.sender, time.monotonic() + _MERGE_SECONDS_A_ROUND
        if self._merge is None and self._segments.merge_is_due():
            self._merge = self._segments.merge(sender.room(self._table_topic))
        while self._merge and time.monotonic() < until:
            if messages := await self._aside(next, self._merge, None):
                await sender.deliver(self._table_topic, messages, self._partition)
            else:
                self._merge = None
