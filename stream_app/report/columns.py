"""The posts as arrays, and the counting that every part of the report shares."""

from collections.abc import Callable, Iterator, Sequence
from math import sqrt
from statistics import NormalDist
from typing import Literal

import msgspec
import numpy as np

from moodwire.messages.posts import SENTIMENTS
from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Bools, Longs
from moodwire.trends.events import NEGATIVE, UNRATED, name_hashes
from stream_app.report.posts import Outcome, ReportPost

CODES = {None: UNRATED} | {name: code for code, name in enumerate(SENTIMENTS, NEGATIVE)}
ELSEWHERE = -1
"""The code of a post that is not about the subject."""
FEWEST_TO_COMPARE = 5

Change = Literal["up", "down", "same", "unknown"]


class PostColumns:
    """Rows go by the hashes of the posts' ids, so the first few of any group are a random sample of it."""

    def __init__(self, posts: Sequence[ReportPost]) -> None:
        keys = name_hashes([post.id for post in posts])
        order = np.argsort(keys)
        self.keys, self.posts = keys[order], [posts[row] for row in order.tolist()]
        self.times = np.array([post.time for post in posts], np.float64)[order]
        """A post with no time has NaN, which lies in no period."""
        self.users = name_hashes([post.user or "" for post in posts])[order]
        self.authors = np.where(self.users, self.users, self.keys)
        """A post that names no user has an author of its own."""
        # Equal outcomes are one object.
        objects = np.array([id(post.outcome) for post in posts], np.int64)[order]
        _, firsts, self.outcome_numbers = np.unique(objects, return_index=True, return_inverse=True)
        self.outcomes = [outcome for row in firsts.tolist() if (outcome := self.posts[row].outcome)]
        self.toward = [outcome.toward() for outcome in self.outcomes]

    def subjects(self) -> list[str]:
        """The named subjects, from the one with the most posts down."""
        sizes: dict[str, int] = {}
        for toward, size in zip(self.toward, np.bincount(self.outcome_numbers).tolist(), strict=True):
            for name in toward.keys() - {OVERALL}:
                sizes[name] = sizes.get(name, 0) + size
        return sorted(sizes, key=lambda name: (-sizes[name], name))

    def sentiments(self, subject: str) -> Longs:
        """Each post's code toward a subject."""
        codes = [CODES[toward[subject]] if subject in toward else ELSEWHERE for toward in self.toward]
        return np.array(codes, np.int64)[self.outcome_numbers]

    def labels(self, label_of: Callable[[Outcome], str | None]) -> tuple[list[str], Longs]:
        """The names that a field of the outcomes takes, and each post's place among them, or -1."""
        given = list(map(label_of, self.outcomes))
        places = {name: place for place, name in enumerate(sorted(set(filter(None, given))))}
        return list(places), np.array([places.get(name or "", -1) for name in given], int)[
            self.outcome_numbers
        ]

    def within(self, rows: Longs, start: float, end: float) -> Longs:
        times = self.times[rows]
        return rows[(times >= start) & (times < end)]

    def share(self, rows: Longs, chosen: Bools) -> "Share":
        """The share of these rows that `chosen`, which runs beside them, picks."""
        return Share.of(chosen, self.author_numbers(rows))

    def author_numbers(self, rows: Longs) -> Longs:
        """These rows' authors, numbered from 0."""
        return np.unique(self.authors[rows], return_inverse=True)[1]


class Share(msgspec.Struct):
    """So many `hits` among `posts`, with the 95% interval of their share.

    It is as certain as a share of `effective` independent posts would be.
    """

    hits: int = 0
    posts: int = 0
    authors: int = 0
    effective: float = 0
    share: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, chosen: Bools, author_numbers: Longs) -> "Share":
        """One author's posts tend to agree, so the variance is that of a sample of authors, not of posts."""
        if not (posts := len(chosen)):
            return cls()
        hits = int(chosen.sum())
        share = hits / posts
        residuals = np.bincount(author_numbers, chosen - share)
        variance = float(np.square(residuals).sum()) / posts**2
        effective = min(len(residuals), share * (1 - share) / variance if variance else posts)
        figures = (round(each, 4) for each in (effective, share, *_wilson(share, effective, 0.05)))
        return cls(hits, posts, len(residuals), *figures)

    def change_from(self, before: "Share", tests: int) -> Change:
        """By Newcombe's (1998) interval for a difference, with Bonferroni's correction for `tests`."""
        if min(self.authors, before.authors) < FEWEST_TO_COMPARE:
            return "unknown"
        for change, higher, lower in ("up", self, before), ("down", before, self):
            above, below = higher.hits / higher.posts, lower.hits / lower.posts
            least = _wilson(above, higher.effective, 0.05 / tests)[0]
            most = _wilson(below, lower.effective, 0.05 / tests)[1]
            if above - below > sqrt((above - least) ** 2 + (most - below) ** 2):
                return "up" if change == "up" else "down"
        return "same"


def _wilson(share: float, count: float, error: float) -> tuple[float, float]:
    """Wilson's (1927) score interval."""
    square = NormalDist().inv_cdf(error / 2) ** 2
    reach = sqrt(square * (count * share * (1 - share) + square / 4))
    middle, whole = count * share + square / 2, count + square
    return max((middle - reach) / whole, 0), min((middle + reach) / whole, 1)


def grouped(rows: Longs, labels: Longs) -> Iterator[tuple[int, Longs]]:
    """Each label that is not negative, with its rows in their order. `labels` runs beside `rows`."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    for name, group in zip(names.tolist(), np.split(rows[order], starts[1:]), strict=False):
        if name >= 0:
            yield name, group
