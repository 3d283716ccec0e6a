"""Taking back results that reached Kafka after newer ones.

Kafka refuses the commits of a worker that has lost its partitions, but not its messages. One that was
frozen or cut off may so deliver the result of a post that its successor has since seen edited or deleted.

Only a batch that was never committed can be late, and the successor does all of those again. So wherever
such a result is the last of its key, the newest of the other workers' is produced once more.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from faust.types import TP

from moodwire.errors import MoodwireError
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.offsets import OffsetTracker
from stream_app.kafka.private.faust_app import Job
from stream_app.kafka.reading import Fetched, Span, offsets_at, reader, to_end
from stream_app.kafka.sending import Messages, Sender, Sent
from stream_app.settings import Settings

_ATTEMPTS = 20
_RETRY_SECONDS = 3

log = logging.getLogger("moodwire")


class _Uncommitted(NamedTuple):
    ranges: Sequence[tuple[TP, int, int]]
    work: asyncio.Task[None]
    published: Sequence[Sent]


class Amends:
    """Remembers where a role's results went, until their batch is committed."""

    def __init__(self, settings: Settings, limits: Mapping[str, int]) -> None:
        self._settings, self._limits = settings, limits
        self._uncommitted: dict[OffsetTracker[TP], list[_Uncommitted]] = defaultdict(list)
        self._making: set[asyncio.Task[None]] = set()

    def note(self, job: Job, work: asyncio.Task[None], published: Sequence[Sent]) -> None:
        """`work` is still to fill `published`."""
        self._uncommitted[job.ledger].append(_Uncommitted(job.ranges, work, published))

    def review(self, leaving: bool = False) -> None:
        """Forget what has been committed, and begin on what never will be."""
        for ledger, batches in list(self._uncommitted.items()):
            batches[:] = [batch for batch in batches if not ledger.has_committed(batch.ranges)]
            if leaving or ledger.void:
                task = asyncio.create_task(self._make(self._uncommitted.pop(ledger), ledger.owned_at))
                self._making.add(task)
                task.add_done_callback(self._making.discard)

    async def finish(self) -> None:
        self.review(leaving=True)
        await asyncio.gather(*self._making)

    async def _make(self, batches: Sequence[_Uncommitted], since: float) -> None:
        await asyncio.gather(*(batch.work for batch in batches), return_exceptions=True)
        published = [sent for batch in batches for sent in batch.published]
        for topic in {sent.topic for sent in published}:
            doubted = [sent for sent in published if sent.topic == topic]
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    await self._restore(topic, since, doubted)
                    break
                except MoodwireError as error:
                    if not attempts_left:
                        log.warning("Cannot tell whether some results in %s were late: %s", topic, error)
                    await asyncio.sleep(_RETRY_SECONDS)

    async def _restore(self, topic: str, since: float, doubted: list[Sent]) -> None:
        """What is produced again may be overtaken too, so it joins `doubted`, and the search goes on."""
        search = LastWords(since, {key for sent in doubted for key in sent.keys})
        for sent in doubted:
            search.doubt(await sent.places())
        if not search.partitions:
            return
        async with (
            reader(self._settings, topic, search.partitions, from_start=False) as consumer,
            connected(new_producer(self._settings), self._settings) as producer,
        ):
            for source, offset in (await offsets_at(consumer, consumer.assignment(), since)).items():
                consumer.seek(source, offset)
            restored = 0
            while True:
                async for fetched in to_end(consumer):
                    search.read(fetched)
                if not (newer := search.overwritten()):
                    break
                sent = await Sender(producer, self._limits).send(topic, Messages([*newer], [*newer.values()]))
                doubted.append(sent)
                await sent.in_full().acknowledged()
                search.doubt(await sent.places())
                restored += len(newer)
        if restored:
            log.warning("%d results in %s were late. The newer ones were produced again.", restored, topic)


class LastWords:
    """Reads results in their order, and finds the keys on which a doubted one has had the last word."""

    def __init__(self, since: float, keys: Collection[bytes | None]) -> None:
        self._since, self._keys = since, keys
        self._doubted: dict[int, set[int]] = defaultdict(set)
        self._doubted_last: dict[bytes | None, bytes | None] = {}
        self._newest: dict[bytes | None, tuple[float, bytes | None]] = {}

    @property
    def partitions(self) -> list[int]:
        return list(self._doubted)

    def doubt(self, places: Iterable[Span]) -> None:
        for partition, start, end in places:
            self._doubted[partition].update(range(start, end))

    def read(self, fetched: Fetched) -> None:
        for partition, record, stamp in zip(
            fetched.partitions, fetched.records, fetched.timestamps, strict=True
        ):
            key = record.key
            if key in self._keys and record.offset in self._doubted[partition]:
                self._doubted_last[key] = record.value
            elif key in self._keys:
                self._doubted_last.pop(key, None)
                # By its stamp, since it may be another worker's late one. What is older than `since` was
                # rightly overwritten.
                if stamp > self._since and stamp >= self._newest.get(key, (stamp,))[0]:
                    self._newest[key] = stamp, record.value

    def overwritten(self) -> dict[bytes | None, bytes | None]:
        newest = ((key, value) for key, (_, value) in self._newest.items() if key in self._doubted_last)
        return {key: value for key, value in newest if value != self._doubted_last[key]}
