"""The trends role's metrics. Open alerts are among them, so that Alertmanager can route them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import get_args

from prometheus_client import REGISTRY, Counter
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from moodwire.messages.posts import SENTIMENTS
from moodwire.messages.trends import Alert, AlertKind
from moodwire.trends.sample import HOUR
from moodwire.trends.tracker import TrendTracker
from stream_app.printable import printable
from stream_app.throttled_log import ThrottledLog

_MOST_SUBJECTS = 100
_DAY = 24 * HOUR
_REASONS = {
    "posts": "The trends role forgot its %d oldest posts, which can no longer be edited or deleted in its "
    "counts; trends_max_posts sets how many it holds",
    "texts": "The trends role forgot %d old texts; trends_max_texts sets how many it holds for phrases",
    "late": "The trends role left out %d posts that are older than those it holds; raise trends_max_posts",
    "subjects": "The trends role passed over a subject %d times; name it in subjects, or raise "
    "trends_max_subjects",
    "damaged": "The trends role passed over %d messages that hold no scored posts",
}

ALERTS = Counter("moodwire_alerts", "Alerts that were raised.", ["kind"])
DROPPED = Counter("moodwire_trends_dropped", "What the trends role forgot or left out.", ["what"])
for _kind in get_args(AlertKind):
    ALERTS.labels(_kind)
for _what in _REASONS:
    DROPPED.labels(_what)

_warnings = ThrottledLog()


def report_dropped(what: str, count: int) -> None:
    if count:
        DROPPED.labels(what).inc(count)
        _warnings.warning(_REASONS[what], count)


@dataclass(eq=False)
class TrendGauges:
    """What one owner shows. Its thread replaces the fields whole, so a scrape never waits for it."""

    partition: int
    read_up_to: float = field(default_factory=time.time)
    posts: int = 0
    days: dict[tuple[str, ...], int] = field(default_factory=dict)
    alerts: list[tuple[Alert, float]] = field(default_factory=list)

    def update(self, tracker: TrendTracker, now: float) -> None:
        end = (now // HOUR + 1) * HOUR
        periods = {
            "last day": tracker.windows.totals(end - _DAY, end),
            "day before": tracker.windows.totals(end - 2 * _DAY, end - _DAY),
        }
        sizes = {
            name: sum(totals[subject].sum() for totals in periods.values() if subject in totals)
            for name, subject in tracker.subjects.items()
        }
        days: dict[tuple[str, ...], int] = {}
        for name in sorted(filter(sizes.get, sizes), key=lambda each: -sizes[each])[:_MOST_SUBJECTS]:
            for period, totals in periods.items():
                counts = totals.get(tracker.subjects[name], [0] * 4)
                for sentiment, count in zip(("none", *SENTIMENTS), counts, strict=True):
                    days[printable(name), period, sentiment] = int(count)
        self.days, self.posts = days, tracker.table.posts.count
        episodes = [each for of_subject in tracker.episodes.by_subject.values() for each in of_subject]
        self.alerts = [(each.alert, each.open_until) for each in episodes]


class TrendCollector(Collector):
    def __init__(self) -> None:
        self._owners: set[TrendGauges] = set()
        REGISTRY.register(self)

    @contextmanager
    def showing(self, gauges: TrendGauges) -> Iterator[None]:
        self._owners.add(gauges)
        try:
            yield
        finally:
            self._owners.discard(gauges)

    def collect(self) -> Iterator[Metric]:
        alerts = GaugeMetricFamily(
            "moodwire_alert_open",
            "1 for each alert whose episode goes on.",
            labels=["subject", "kind", "id", "summary", "examples"],
        )
        days = GaugeMetricFamily(
            "moodwire_trend_posts",
            "A subject's posts in the last day and in the day before, by their own time.",
            labels=["subject", "period", "sentiment"],
        )
        held = GaugeMetricFamily(
            "moodwire_trends_held_posts", "The posts that the trends role holds.", labels=["partition"]
        )
        delay = GaugeMetricFamily(
            "moodwire_trends_delay_seconds",
            "How far the trends role is behind the scored posts.",
            labels=["partition"],
        )
        now = time.time()
        for owner in list(self._owners):
            for alert, open_until in owner.alerts:
                if now < open_until:
                    labels = alert.subject, alert.kind, alert.id, alert.summary, ", ".join(alert.examples)
                    alerts.add_metric([printable(label)[:500] for label in labels], 1)
            for day, count in owner.days.items():
                days.add_metric(day, count)
            held.add_metric([str(owner.partition)], owner.posts)
            delay.add_metric([str(owner.partition)], max(now - owner.read_up_to, 0))
        yield from (alerts, days, held, delay)


GAUGES = TrendCollector()
