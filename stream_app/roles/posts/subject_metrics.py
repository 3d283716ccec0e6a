"""Posts counted by subject, for dashboards and for the alert on a drop in a subject's sentiment."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, product
from math import prod

import numpy as np
from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from moodwire.numerics.kernels import Longs
from moodwire.posts.pipeline import ScoredPosts
from stream_app.printable import printable
from stream_app.settings import Settings
from stream_app.settings.subjects import SUBJECTS
from stream_app.settings.worker import LIVE_SECONDS
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower

OTHER = "(other)"
MOST_UNNAMED = 100
"""Posts may bring any subjects of their own. Past this many, those not in the settings count as `OTHER`."""

_AGES = "live", "backlog"


class SubjectCounter(Collector):
    """Counts each post toward the subjects that it is evidence for.

    A post is `live` if its own time is recent, and else `backlog`: catching up or replaying says nothing
    of how people feel now.
    """

    def __init__(self, named: Iterable[str], live_seconds: float) -> None:
        self._live_seconds = live_seconds
        self._places = _Places(named)
        # For each set of names that a head has had, its counts by subject, age and name.
        self._sentiments: dict[tuple[str, ...], Longs] = {}
        self._emotions: dict[tuple[str, ...], Longs] = {}

    def count(self, scored: ScoredPosts) -> None:
        evidence, posts, scores, model = scored.evidence, scored.posts, scored.scores, scored.model
        if not any(evidence):
            return
        rows = np.repeat(np.arange(len(evidence)), np.fromiter(map(len, evidence), np.intp, len(evidence)))
        places = np.fromiter(map(self._places.__getitem__, chain.from_iterable(evidence)), np.intp, len(rows))
        late = np.array([posts[row].time for row in rows.tolist()]) < time.time() - self._live_seconds
        cells, ok = places * len(_AGES) + late, scores.ok[rows]
        for counts, names, shares in (
            (self._sentiments, tuple(model.sentiments), scores.polarity),
            (self._emotions, tuple(model.emotions), scores.emotions),
        ):
            if names:
                shape = self._places.room, len(_AGES), len(names)
                tally = np.bincount(
                    (cells * len(names) + shares[rows].argmax(axis=1))[ok], minlength=prod(shape)
                )
                counts[names] = tally.reshape(shape) + counts.get(names, 0)

    def collect(self) -> Iterator[Metric]:
        sentiments = CounterMetricFamily(
            "moodwire_subject_sentiments",
            "Posts on a subject by their sentiment, and by whether they are live or backlog.",
            labels=["subject", "sentiment", "age"],
        )
        emotions = CounterMetricFamily(
            "moodwire_subject_emotions",
            "Posts on a subject by their strongest emotion.",
            labels=["subject", "emotion"],
        )
        for family, counts, labels in ((sentiments, self._sentiments, 3), (emotions, self._emotions, 2)):
            totals: Counter[tuple[str, ...]] = Counter()
            for names, table in counts.items():
                cells = product(self._places.labels, _AGES, names)
                for (subject, age, name), count in zip(cells, table.ravel().tolist(), strict=False):
                    totals[(subject, name, age)[:labels]] += count
            for values, total in totals.items():
                family.add_metric(values, total)
            yield family


class _Places(dict[str, int]):
    """Each subject's place among `labels`."""

    def __init__(self, named: Iterable[str]) -> None:
        self.labels = {
            label: place for place, label in enumerate(dict.fromkeys([OTHER, *map(printable, named)]))
        }
        self.room = len(self.labels) + MOST_UNNAMED

    def __missing__(self, subject: str) -> int:
        label = printable(subject)
        if len(self.labels) < self.room:
            self.labels.setdefault(label, len(self.labels))
        if subject in self.labels:
            self[subject] = self.labels[subject]
        return self.labels.get(label, 0)


def by_subject(settings: Settings) -> Follower[ScoredPosts]:
    """Export the counts, and keep them up with the posts role's batches."""
    counter = SubjectCounter(settings[SUBJECTS], settings[LIVE_SECONDS])
    REGISTRY.register(counter)

    async def follow(scored: ScoredPosts, outbox: Outbox) -> None:
        counter.count(scored)

    return follow
