"""Trends from Python: give it posts, and ask for each subject's windows, or for the alerts."""

import time
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from moodwire.ingest.reading import Reader, Stamper, raise_first
from moodwire.messages.links import Link
from moodwire.messages.subjects import SubjectRule
from moodwire.messages.trends import Alert, Trend, window_seconds
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.trends.events import erasure_events
from moodwire.trends.scored import EventMaker
from moodwire.trends.tracker import TrendTracker


class Trends:
    """Records are the dictionaries that the worker takes as messages. Add more whenever they come.

    >>> trends = Trends([{"text": "I love it", "time": "2027-01-02T09:30:00Z", "subjects": ["acme"]}])
    >>> [(window.subject, window.start.hour, window.positive) for window in trends.windows()]
    [('acme', 9, 1), ('overall', 9, 1)]
    """

    def __init__(
        self,
        posts: Iterable[Mapping[str, Any]] = (),
        links: Iterable[Mapping[str, Any]] = (),
        *,
        window: str | timedelta = "1h",
        model: PostModel | None = None,
        rules: Mapping[str, SubjectRule] | None = None,
        overall: bool = True,
    ) -> None:
        """`model` scores the posts, and `rules` find their subjects. Of `links`, only erasures count."""
        self._tracker = TrendTracker(window_seconds(window))
        self._score = PostPipeline(model or PostModel.starter(), subjects=rules)
        self._events, self._stamp = EventMaker(overall), Stamper()
        self.add(posts, links)

    def add(self, posts: Iterable[Mapping[str, Any]] = (), links: Iterable[Mapping[str, Any]] = ()) -> None:
        """Take in posts, new versions, deletions and erasures: all of them or, if one is bad, none."""
        scored = self._score(self._stamp.records(posts))
        entries, refusals = Reader(Link)(self._stamp.records(links))
        raise_first("post", scored.refusals)
        raise_first("link", refusals)
        self._tracker.add(self._events([scored]), time.time())
        self._tracker.add(erasure_events(entries), time.time())

    def windows(self, subject: str | None = None) -> list[Trend]:
        """The windows that have posts, by subject and then by time."""
        return [trend for trend in self._tracker.all_windows() if subject in (None, trend.subject)]

    def alerts(self, subject: str | None = None) -> list[Alert]:
        """The alerts that a worker would have raised, had each post reached it at its own time."""
        return [alert for alert in self._tracker.all_alerts() if subject in (None, alert.subject)]
