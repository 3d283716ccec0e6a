"""Which windows and alerts an owner should publish now. This runs in the role's thread."""

import math
from collections import deque
from contextlib import suppress
from datetime import datetime

import msgspec
import numpy as np

from moodwire.messages.batch import Batch
from moodwire.messages.trends import Alert, Trend, trend_key
from moodwire.trends.episodes import REMEMBERED_SECONDS
from moodwire.trends.events import Rows
from moodwire.trends.phrases import RECENT_HOURS
from moodwire.trends.sample import HOUR, SubjectHour
from moodwire.trends.tracker import TrendTracker
from stream_app.kafka.sending import Messages

_REMEMBERED_WINDOWS = 10_000
# History is being loaded while old posts add this share to those held, within so many seconds.
_LOADING_SHARE, _LOADING_SECONDS = 0.01, 10

_encode = msgspec.json.Encoder().encode


class WindowPublisher:
    """It sends a window only when it has changed, and again if someone else's version lands after it."""

    def __init__(self, tracker: TrendTracker) -> None:
        self._tracker = tracker
        self._sent: dict[bytes, int] = {}
        self._last: dict[bytes, bytes | None] = {}

    def changes(self, hours: set[SubjectHour]) -> Messages:
        keys, values = [], []
        for trend in self._tracker.changed_windows(hours):
            key, value = trend_key(trend.subject, trend.start), _encode(trend) if trend.posts else None
            digest = _digest(trend if trend.posts else None)
            if self._sent.pop(key, None) != digest:
                keys.append(key)
                values.append(value)
            self._sent[key] = digest
        return Messages(keys, values)

    def read(self, published: Batch) -> None:
        """Take in the Kafka topic's messages, which may be an earlier owner's, or a frozen one's."""
        self._last.update(zip(published.keys, published.values, strict=True))  # type: ignore[arg-type]

    def check(self) -> bool:
        """Whether any window's last message is wrong. Call it when all that was sent has been read."""
        last, self._last, wrong = self._last, {}, False
        for key, value in last.items():
            trend = _decoded(value)
            if self._sent.get(key) == _digest(trend):
                continue
            with suppress(msgspec.DecodeError, TypeError):
                subject, start = msgspec.json.decode(key, type=tuple[str, datetime])
                counted = self._tracker.counted(subject, start)
                if counted and (self._sent.pop(key, None) is not None or not _agrees(trend, counted)):
                    self._tracker.mark_changed(subject, start)
                    wrong = True
        if len(self._sent) > 2 * _REMEMBERED_WINDOWS:
            self._sent = dict(list(self._sent.items())[-_REMEMBERED_WINDOWS:])
        return wrong


class AlertPublisher:
    """It raises alerts only on the present, and none while a history is coming in and is still partial."""

    def __init__(self, tracker: TrendTracker, live_seconds: float) -> None:
        self.untested: set[SubjectHour] = set()
        self._tracker, self._live_seconds = tracker, live_seconds
        self._old_posts: deque[tuple[float, int]] = deque()

    def recall(self, published: Batch) -> None:
        for value in published.values:
            with suppress(msgspec.DecodeError):
                alert = msgspec.json.decode(value or b"", type=Alert)
                if alert.subject in self._tracker.subjects:
                    self._tracker.episodes.recall(alert)

    def note(self, counted: Rows, now: float) -> None:
        """Hear of posts that have begun to count."""
        if old := np.count_nonzero((counted["time"] < now - self._live_seconds) & (counted["subjects"] != 0)):
            self._old_posts.append((now, int(old)))

    def note_texts(self, hours: set[SubjectHour], now: float) -> None:
        """Hear of hours whose texts have changed. The recent ones, and those just after, are to be tested."""
        first = math.floor((now - max(REMEMBERED_SECONDS, self._live_seconds)) / HOUR)
        recent = [(subject, hour) for subject, hour in hours if hour >= first]
        self.untested |= {
            (subject, hour + step) for subject, hour in recent for step in range(RECENT_HOURS + 1)
        }

    def due(self, hours: set[SubjectHour], now: float) -> list[Alert]:
        """The new alerts, now that these hours have changed too."""
        self.note_texts(hours, now)
        while self._old_posts and self._old_posts[0][0] < now - _LOADING_SECONDS:
            self._old_posts.popleft()
        if sum(count for _, count in self._old_posts) > _LOADING_SHARE * self._tracker.table.posts.count:
            return []
        untested, self.untested = self.untested, set()
        alerts = list(self._tracker.new_alerts(untested, now - self._live_seconds))
        self._tracker.episodes.forget(now - self._live_seconds)
        return alerts


def _decoded(value: bytes | None) -> Trend | None:
    try:
        return msgspec.json.decode(value or b"", type=Trend)
    except msgspec.DecodeError:
        return None


def _digest(trend: Trend | None) -> int:
    """Of the content, since a window that was stored as Avro may come back in other bytes."""
    return hash(msgspec.json.encode(trend, order="deterministic"))


def _agrees(published: Trend | None, counted: Trend) -> bool:
    """Phrases are not compared, since the texts behind an old window may be gone."""
    return msgspec.structs.replace(published, phrases=[]) == counted if published else not counted.posts
