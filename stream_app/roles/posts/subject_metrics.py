"""Posts counted by subject, for dashboards."""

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
"""Posts may bring any subjects. So many of the busiest have a label, and the rest count as `OTHER`."""

_AGES = "live", "backlog"
_REVIEW_SECONDS = 60
# At each review, earlier posts count for this much less, so they lose half their weight in about an hour.
_DECAY = 0.99
_LEAST_POSTS_TO_REPLACE = 5
_MOST_CANDIDATES = 10_000


class SubjectCounter(Collector):
    """Counts each post toward the subjects that it is evidence for.

    A post is `live` if its own time is recent, and else `backlog`: catching up or replaying says nothing
    of how people feel now.
    """

    def __init__(self, named: Iterable[str], live_seconds: float) -> None:
        self._live_seconds = live_seconds
        self._places = _Places(named)
        # For each set of sentiments or emotions that a model has had, its counts by subject, age and name.
        self._sentiments: dict[tuple[str, ...], Longs] = {}
        self._emotions: dict[tuple[str, ...], Longs] = {}
        self._reviewed_at = time.monotonic()

    def count(self, scored: ScoredPosts) -> None:
        evidence, posts, scores, model = scored.evidence, scored.posts, scored.scores, scored.model
        if not any(evidence):
            return
        if time.monotonic() > self._reviewed_at + _REVIEW_SECONDS:
            self._reviewed_at = time.monotonic()
            for place in self._places.replace_quiet_subjects():
                for table in (*self._sentiments.values(), *self._emotions.values()):
                    table[0] += table[place]
                    table[place] = 0
        rows = np.repeat(np.arange(len(evidence)), np.fromiter(map(len, evidence), np.intp, len(evidence)))
        places = np.fromiter(map(self._places.__getitem__, chain.from_iterable(evidence)), np.intp, len(rows))
        self._places.recent_posts += np.bincount(places, minlength=self._places.room)
        late = np.array([posts[row].time for row in rows.tolist()]) < time.time() - self._live_seconds
        cells, ok = places * len(_AGES) + late, scores.ok[rows]
        for counts, names, shares in (
            (self._sentiments, tuple(model.sentiments), scored.toward()),
            (self._emotions, tuple(model.emotions), scores.emotions[rows]),
        ):
            if names:
                shape = self._places.room, len(_AGES), len(names)
                tally = np.bincount((cells * len(names) + shares.argmax(axis=1))[ok], minlength=prod(shape))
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
        self.recent_posts = np.zeros(self.room)
        self._candidates: Counter[str] = Counter()

    def __missing__(self, subject: str) -> int:
        label = printable(subject)
        if len(self.labels) < self.room:
            self.labels.setdefault(label, len(self.labels))
        if subject in self.labels:
            self[subject] = self.labels[subject]
        elif label not in self.labels and (
            label in self._candidates or len(self._candidates) < _MOST_CANDIDATES
        ):
            self._candidates[label] += 1
        return self.labels.get(label, 0)

    def replace_quiet_subjects(self) -> list[int]:
        """Give the places of quiet subjects to much busier ones that have none, and list those places.

        Otherwise one post with a hundred subjects would hide every later subject from the alerts.
        """
        labels, first, replaced = list(self.labels), self.room - MOST_UNNAMED, []
        busiest = self._candidates.most_common(_MOST_CANDIDATES // 10)
        quietest = (first + np.argsort(self.recent_posts[first:])).tolist()
        for (label, posts), place in zip(busiest, quietest, strict=False):
            if posts >= max(_LEAST_POSTS_TO_REPLACE, 2 * self.recent_posts[place]):
                labels[place], self.recent_posts[place] = label, posts
                replaced.append(place)
        self.labels = {label: place for place, label in enumerate(labels)}
        self.clear()
        self.recent_posts *= _DECAY
        self._candidates = Counter(
            {name: round(n * _DECAY) for name, n in busiest if name not in self.labels}
        )
        return replaced


def by_subject(settings: Settings) -> Follower[ScoredPosts]:
    """Export the counts, and keep them up with the posts role's batches."""
    counter = SubjectCounter(settings[SUBJECTS], settings[LIVE_SECONDS])
    REGISTRY.register(counter)

    async def follow(scored: ScoredPosts, outbox: Outbox) -> None:
        counter.count(scored)

    return follow
