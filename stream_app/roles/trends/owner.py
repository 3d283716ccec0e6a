"""The owner of one partition's subjects: it reads the events, and publishes windows and alerts.

The tracker is touched only in the role's thread, so the other roles go on.
"""

import logging
import time
import zlib
from collections.abc import Callable
from typing import TypeVar

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from moodwire.messages.trends import Alert
from moodwire.messages.users import OVERALL
from moodwire.trends.events import TrendEvents
from moodwire.trends.sample import HOUR, SubjectHour
from moodwire.trends.tracker import TrendTracker
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import Fetched, ends_of, offsets_at, read_to_end, reader, take, to_end
from stream_app.kafka.sending import Messages
from stream_app.printable import printable
from stream_app.roles.trends.checkpoints import Checkpoint, Checkpoints, checkpoints_topic
from stream_app.roles.trends.events import events_topic
from stream_app.roles.trends.metrics import ALERTS, GAUGES, TrendGauges, report_dropped
from stream_app.roles.trends.publishing import AlertPublisher, WindowPublisher
from stream_app.settings.subjects import SUBJECTS
from stream_app.settings.trends import TRENDS_MAX_POSTS, TRENDS_MAX_SUBJECTS, TRENDS_MAX_TEXTS
from stream_app.settings.worker import LIVE_SECONDS
from stream_app.worker.metrics import EXPIRED
from stream_app.worker.partitions import OwnedPartition
from stream_app.worker.role import Role

T = TypeVar("T")

# While posts keep coming, a round is followed by a pause so many times as long as its work, within limits.
_PAUSE_FOR_WORK, _SHORTEST_PAUSE, _LONGEST_PAUSE = 150, 1, 30
_IDLE_ROUND_SECONDS = 5
_LONGEST_ROUND_SECONDS = 300
_TIDYING_SECONDS = 60
# A checkpoint is due after so many events for each post held, or after a time that grows with the posts.
_EVENTS_FOR_A_POST, _FEWEST_EVENTS = 2, 1_000_000
_CHECKPOINT_SECONDS, _SECONDS_FOR_A_POST = 15, 3.6e-4

log = logging.getLogger("moodwire")


class TrendOwner:
    def __init__(self, role: Role, partition: OwnedPartition, partitions: int) -> None:
        self._role, self._settings = role, role.settings
        self._partition, self._partitions = partition, partitions
        self._tracker = TrendTracker(HOUR, self._wanted)
        self._windows = WindowPublisher(self._tracker)
        self._alerts = AlertPublisher(self._tracker, role.settings[LIVE_SECONDS])
        self._checkpoints, self._gauges = Checkpoints(), TrendGauges(partition.number)
        self._events = TopicPartition(events_topic(role.settings).name, 0)
        self._offset = self._unsaved = 0
        self._unpublished: set[SubjectHour] = set()
        self._saved_at = time.monotonic()
        self._news, self._crowded, self._tidy_at = True, False, 0.0
        self._named = {OVERALL, *role.settings[SUBJECTS]}

    async def run(self) -> None:
        settings, started = self._settings, time.monotonic()
        async with (
            reader(settings, self._events.topic, [0], from_start=True) as events,
            reader(settings, result_topic(settings, "trends").name, from_start=True) as published,
        ):
            published.pause(*published.assignment())
            await self._recover(events)
            await self._check(published)
            self._partition.ready = True
            posts, seconds = self._tracker.table.posts.count, time.monotonic() - started
            log.info("The trends role holds %d posts; it was ready in %.1f s", posts, seconds)
            with GAUGES.showing(self._gauges):
                while True:
                    pause = await self._round(published) if self._partition.owned else _SHORTEST_PAUSE
                    await self._read(events, pause)

    def _wanted(self, subject: str) -> bool:
        if not subject or zlib.crc32(subject.encode()) % self._partitions != self._partition.number:
            return False
        named = self._named
        unnamed = len(self._tracker.subjects) - sum(name in self._tracker.subjects for name in named)
        refused = subject not in named and unnamed >= self._settings[TRENDS_MAX_SUBJECTS]
        report_dropped("subjects", refused)
        self._crowded |= refused
        return not refused

    async def _work(self, function: Callable[..., T], *arguments: object) -> T:
        outcome = await self._role.in_thread(function, *arguments)
        self._partition.progress.report()
        return outcome

    async def _recover(self, events: AIOKafkaConsumer) -> None:
        """Load the checkpoint, read again the texts of the posts that it holds, and then the later events."""
        settings, first = self._settings, await events.position(self._events)
        async for batch in read_to_end(settings, checkpoints_topic(settings).name, [self._partition.number]):
            await self._work(self._checkpoints.read, batch)
        saved = await self._work(self._restore)
        # A Kafka topic that ends before the checkpoint's offset has been made anew.
        self._offset = (
            saved if saved is not None and saved <= (await ends_of(events))[self._events] else first
        )
        if (horizon := self._tracker.table.horizon) > 0:
            since = (await offsets_at(events, [self._events], horizon - 60))[self._events]
            events.seek(self._events, max(first, min(since, self._offset)))
        async for batch in to_end(events):
            await self._work(self._take, batch)
            if self._is_full():
                await self._work(self._make_room)
        async for batch in read_to_end(settings, result_topic(settings, "alerts").name):
            await self._work(self._alerts.recall, batch)

    def _restore(self) -> int | None:
        if checkpoint := self._checkpoints.newest():
            self._tracker.restore(checkpoint.arrays)
        return checkpoint and checkpoint.offset

    async def _read(self, events: AIOKafkaConsumer, pause: float) -> None:
        """Take in events until the pause is over, or they stop coming, or there is no room for more."""
        started = time.monotonic()
        while not self._is_full():
            batches = await take(events, (), 1)
            self._partition.progress.report()
            for batch in batches:
                await self._work(self._take, batch)
            if not batches:
                self._gauges.read_up_to = time.time()
            if time.monotonic() - started >= (pause if batches else 0 if self._news else _IDLE_ROUND_SECONDS):
                return
        if not self._partition.owned:
            await self._work(self._make_room)

    def _take(self, batch: Fetched) -> None:
        tracker, now = self._tracker, time.time()
        if (expired := batch.spans[0].start - self._offset) > 0:
            EXPIRED.labels(self._role.name, batch.topic).inc(expired)
            log.warning(
                "%d messages of %s expired unread, so the trends count too few posts", expired, batch.topic
            )
        for record, value in zip(batch.records, batch.values, strict=True):
            try:
                events = TrendEvents.unpacked(value or b"")
            except ValueError:
                report_dropped("damaged", 1)
                continue
            if record.offset >= self._offset:
                self._alerts.note(tracker.add(events, now), now)
                self._unsaved += len(events)
            else:
                # The checkpoint has counted these posts, and their windows were published before it.
                tracker.add_texts(events)
                self._alerts.note_texts(tracker.sample.changed, now)
                tracker.sample.changed.clear()
        self._offset, self._news = max(self._offset, batch.spans[-1].end), True
        self._gauges.read_up_to = max(batch.timestamps, default=self._gauges.read_up_to)
        report_dropped("late", tracker.table.late)
        tracker.table.late = 0

    def _is_full(self) -> bool:
        too_many_texts = len(self._tracker.sample) > self._settings[TRENDS_MAX_TEXTS]
        return too_many_texts or self._tracker.is_over(self._settings[TRENDS_MAX_POSTS])

    def _make_room(self) -> None:
        self._unpublished |= self._tracker.settle()
        limits = self._settings[TRENDS_MAX_POSTS], self._settings[TRENDS_MAX_TEXTS]
        for what, count in self._tracker.shrink(*limits, time.time()).items():
            report_dropped(what, count)

    async def _round(self, published: AIOKafkaConsumer) -> float:
        """Publish what has changed, and say how long to pause."""
        with self._partition.progress.allowing(_LONGEST_ROUND_SECONDS):
            windows, alerts, seconds = await self._work(self._changes)
        raised = Messages([each.id.encode() for each in alerts], list(map(msgspec.json.encode, alerts)))
        for kind, messages in (("alerts", raised), ("trends", windows)):
            if messages.keys:
                await (
                    await self._role.sender.send(result_topic(self._settings, kind).name, messages)
                ).acknowledged()
        for alert in alerts:
            ALERTS.labels(alert.kind).inc()
            log.info("Raised the alert %s", printable(alert.id))
        self._news = await self._check(published) or bool(self._alerts.untested)
        if self._checkpoint_is_due():
            await self._save()
        return min(max(_PAUSE_FOR_WORK * seconds, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def _changes(self) -> tuple[Messages, list[Alert], float]:
        started, now = time.thread_time(), time.time()
        hours, self._unpublished = self._unpublished | self._tracker.settle(), set()
        windows, alerts = self._windows.changes(hours), self._alerts.due(hours, now)
        self._gauges.update(self._tracker, now)
        seconds = time.thread_time() - started
        self._make_room()
        if self._crowded and time.monotonic() > self._tidy_at:
            self._tracker.drop_small_subjects(self._named)
            self._crowded, self._tidy_at = False, time.monotonic() + _TIDYING_SECONDS
        return windows, alerts, seconds

    async def _check(self, published: AIOKafkaConsumer) -> bool:
        published.resume(*published.assignment())
        async for batch in to_end(published):
            await self._work(self._windows.read, batch)
        published.pause(*published.assignment())
        return await self._work(self._windows.check)

    def _checkpoint_is_due(self) -> bool:
        posts = self._tracker.table.posts.count
        waited = time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS + _SECONDS_FOR_A_POST * posts
        return self._unsaved > (0 if waited else max(_EVENTS_FOR_A_POST * posts, _FEWEST_EVENTS))

    async def _save(self) -> None:
        sender, topic = self._role.sender, checkpoints_topic(self._settings).name
        room = min(sender.room(topic), BATCH_BYTES) - 1000
        for messages in self._checkpoints.write(Checkpoint(self._offset, self._tracker.arrays()), room):
            await sender.deliver(topic, messages, self._partition.number)
            self._partition.progress.report()
        self._unsaved, self._saved_at = 0, time.monotonic()
