"""Posts counted by subject, for dashboards and for the alert on a drop in a subject's sentiment."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from moodwire.kernels import Longs
from moodwire.posts.pipeline import ScoredPosts
from stream_app.cli.terminal import printable
from stream_app.settings import Settings
from stream_app.settings.subjects import SUBJECTS
from stream_app.settings.worker import LIVE_SECONDS
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower

OTHER = "(other)"
MOST_UNNAMED = 100
"""Posts may bring any subjects of their own. Past this many, those not in the settings count as `OTHER`."""


class SubjectCounter(Collector):
    """Counts each post toward the subjects that it is evidence for.

    A post is `live` if its own time is recent, and else `backlog`: catching up or replaying says nothing
    of how people feel now.
    """

    def __init__(self, named: Iterable[str], live_seconds: float) -> None:
        self._labels = {name: printable(name) for name in named}
        self._room = len(self._labels) + MOST_UNNAMED
        self._live_seconds = live_seconds
        self._sentiments: Counter[tuple[str, str, str]] = Counter()
        self._emotions: Counter[tuple[str, str]] = Counter()

    def count(self, scored: ScoredPosts) -> None:
        if not any(scored.evidence):
            return
        rows = np.array(list(compress(range(len(scored.evidence)), scored.evidence)))
        if not len(rows := rows[scored.scores.ok[rows]]):
            return
        heads, places, since = scored.model.heads, rows.tolist(), time.time() - self._live_seconds
        evidence, posts = scored.evidence, scored.posts
        groups: dict[tuple[str, ...], int] = {}
        group_of = np.array([groups.setdefault(evidence[row], len(groups)) for row in places])
        # However many subjects a batch has, the loops below see only those with a label of their own.
        labelled: dict[tuple[str, ...], int] = {}
        merged = [labelled.setdefault(tuple(map(self._label, names)), len(labelled)) for names in groups]
        groups, group_of = labelled, np.array(merged)[group_of]
        if heads.sentiments:
            late = np.array([posts[row].time for row in places]) < since
            strongest = scored.scores.polarity[rows].argmax(axis=1)
            tallies = _tally(group_of * 2 + late, strongest, 2 * len(groups), len(heads.sentiments))
            for subjects, *both in zip(groups, tallies[::2], tallies[1::2], strict=True):
                for label in subjects:
                    for age, tally in zip(("live", "backlog"), both, strict=True):
                        for sentiment, number in zip(heads.sentiments, tally, strict=True):
                            self._sentiments[label, sentiment, age] += number
        if heads.emotions:
            strongest = scored.scores.emotions[rows].argmax(axis=1)
            tallies = _tally(group_of, strongest, len(groups), len(heads.emotions))
            for subjects, tally in zip(groups, tallies, strict=True):
                for label in subjects:
                    for emotion, number in zip(heads.emotions, tally, strict=True):
                        self._emotions[label, emotion] += number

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
        for family, counts in ((sentiments, self._sentiments.items()), (emotions, self._emotions.items())):
            for labels, count in counts:
                family.add_metric(labels, count)
            yield family

    def _label(self, subject: str) -> str:
        if subject not in self._labels and len(self._labels) < self._room:
            self._labels[subject] = printable(subject)
        return self._labels.get(subject, OTHER)


def by_subject(settings: Settings) -> Follower[ScoredPosts]:
    """Export the counts, and keep them up with the posts role's batches."""
    counter = SubjectCounter(settings[SUBJECTS], settings[LIVE_SECONDS])
    REGISTRY.register(counter)

    async def follow(scored: ScoredPosts, outbox: Outbox) -> None:
        counter.count(scored)

    return follow


def _tally(groups: Longs, choices: Longs, group_count: int, width: int) -> list[list[int]]:
    """For each group, how often each choice was made."""
    counts = np.bincount(groups * width + choices, minlength=group_count * width)
    return list(counts.reshape(group_count, width).tolist())
