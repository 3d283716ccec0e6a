"""A generated community of any size, with hubs, whose links and posts lean toward its users' sentiments."""

from collections.abc import Iterator

import msgspec
import numpy as np

from moodwire.messages.links import LINK_TYPES
from moodwire.numerics.kernels import Doubles, Longs
from moodwire.users.table.events import FULL_SCORE, ROW, EventKind, Events, subjects_in
from moodwire.users.table.names import hashes_of

_TYPE_SHARES = [0.5, 0.15, 0.2, 0.08, 0.07]
_AGREEMENT = np.array([0.7, 0.8, 0.7, 0.1, 0.3])  # how often a type's target is picked among those who agree
_CHUNK = 16_384


class Crowd:
    """The user of rank r is linked to in proportion to r ** -0.8; of a million, the first has 1% of links.

    Even users are positive and odd ones negative, but for a tenth who cross over on each subject.
    """

    def __init__(self, users: int, subjects: int = 1, time: float = 1.7e9, seed: int = 0) -> None:
        self.users, self.time = users, time
        self.subjects = [f"subject{number}" for number in range(subjects)]
        self._random = np.random.default_rng(seed)

    def table(self, links: int, posts: int, labels: int) -> Iterator[Events]:
        """So many links, and so many posts and labels on each subject."""
        for start in range(0, links, _CHUNK):
            yield self.links(min(_CHUNK, links - start))
        for subject in range(len(self.subjects)):
            for start in range(0, posts, _CHUNK):
                yield self.posts(min(_CHUNK, posts - start), subject)
            yield self.labels(labels, subject)

    def links(self, count: int) -> Events:
        types = self._random.choice(len(_TYPE_SHARES), count, p=_TYPE_SHARES)
        sources, targets = self._ranked(count, 0.4), self._ranked(count, 0.8)
        agrees = self._random.random(count) < _AGREEMENT[types]
        targets = np.where(agrees, targets & ~1 | sources & 1, targets)
        targets = np.where(targets == sources, (targets + 2) % self.users, targets)
        return self._events(EventKind.FOLLOW + types, sources, targets, np.zeros(count))

    def posts(self, count: int, subject: int = 0) -> Events:
        users = self._ranked(count, 0.4)
        scores = np.tanh(self.sentiments(users, subject) + self._random.normal(0, 0.8, count))
        return self._events(np.full(count, EventKind.POST), users, np.full(count, -1 - subject), scores)

    def labels(self, count: int, subject: int = 0) -> Events:
        users = self._random.integers(self.users, size=count)
        sentiments = self.sentiments(users, subject)
        return self._events(np.full(count, EventKind.LABEL), users, np.full(count, -1 - subject), sentiments)

    def sentiments(self, users: Longs, subject: int = 0) -> Doubles:
        return np.where((users & 1 == 0) ^ (users // 2 % 10 == subject % 10), 1.0, -1.0)

    def _ranked(self, count: int, skew: float) -> Longs:
        return (self.users * self._random.random(count) ** (1 / (1 - skew))).astype(np.int64)

    def _events(self, kinds: Longs, sources: Longs, targets: Longs, scores: Doubles) -> Events:
        """A target of -1 - n is subject n."""
        numbers, places = np.unique(np.concatenate([sources, targets]), return_inverse=True)
        rows = np.zeros(len(kinds), ROW)
        rows["key"] = self._random.integers(2**64, size=len(rows), dtype=np.uint64)
        rows["time"], rows["kind"], rows["score"] = self.time, kinds, scores * FULL_SCORE
        rows["source"], rows["target"] = places.reshape(2, -1)
        names = [
            f"user{number}" if number >= 0 else msgspec.json.encode([self.subjects[-1 - number]]).decode()
            for number in numbers.tolist()
        ]
        return Events(rows, names, hashes_of(names))


def as_messages(events: Events) -> list[bytes]:
    """Links or labels as a producer would send them, each with an id."""
    records = []
    for key, source, target, score, kind in events.rows[
        ["key", "source", "target", "score", "kind"]
    ].tolist():
        user, other = events.names[source], events.names[target]
        if kind == EventKind.LABEL:
            fields = {
                "user": user,
                "subject": next(iter(subjects_in(other))),
                "sentiment": "positive" if score > 0 else "negative",
            }
        else:
            fields = {"source": user, "target": other, "type": LINK_TYPES[kind - EventKind.FOLLOW]}
        records.append(msgspec.json.encode({"id": f"{key:x}", **fields}))
    return records
