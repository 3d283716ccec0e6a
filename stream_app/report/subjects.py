"""One subject's figures: its mix of sentiments over time, its complaints, and its unhappy users."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Longs
from moodwire.trends.events import NEGATIVE, NEUTRAL, POSITIVE, UNRATED
from stream_app.report.columns import ELSEWHERE, Change, PostColumns, Share, grouped
from stream_app.report.examples import ExamplePosts, shortened
from stream_app.report.periods import Periods
from stream_app.report.posts import PostCollection

_MOST_GROUPS, _MOST_USERS = 12, 8

Labels = tuple[Sequence[str], Longs]
"""Some names, and each post's place among them, or -1."""


class SentimentMix(msgspec.Struct):
    """`counts` and `examples` are for the negative, neutral and positive posts."""

    counts: list[int]
    examples: list[list[int]]
    negative: Share


class TimeBar(SentimentMix):
    earlier: float | None
    """The negative share one period before."""


class PeriodChange(msgspec.Struct):
    latest: Share
    before: Share
    change: Change


class PostGroup(msgspec.Struct):
    name: str
    posts: int
    examples: list[int]
    share: float = 0
    periods: PeriodChange | None = None


class UnhappyUser(msgspec.Struct):
    name: str
    negative: int
    posts: int
    influence: float | None
    examples: list[int]


class SubjectSection(msgspec.Struct):
    name: str
    is_overall: bool
    posts: int
    mix: SentimentMix
    periods: PeriodChange | None
    bars: list[TimeBar]
    topics: list[PostGroup]
    categories: list[PostGroup]
    emotions: list[PostGroup]
    users: list[UnhappyUser]
    phrases: list[PostGroup] = []
    answers: list[tuple[str, str]] = []


@dataclass(frozen=True)
class SectionMaker:
    collection: PostCollection
    columns: PostColumns
    examples: ExamplePosts
    periods: Periods | None
    subject_count: int
    topics: Labels
    categories: Labels
    emotions: Labels

    def __call__(self, subject: str) -> SubjectSection:
        codes = self.columns.sentiments(subject)
        rated, complaints = np.flatnonzero(codes > UNRATED), np.flatnonzero(codes == NEGATIVE)
        posts = np.flatnonzero(codes != ELSEWHERE)
        return SubjectSection(
            "All posts" if subject == OVERALL else shortened(subject),
            subject == OVERALL,
            len(posts),
            SentimentMix(*self._mix(rated, codes)),
            self._change(rated, codes, NEGATIVE, 1 if subject == OVERALL else self.subject_count),
            self._bars(rated, codes),
            self._groups(complaints, self.topics),
            self._groups(complaints, self.categories),
            self._groups(posts, self.emotions),
            self._unhappy_users(posts, codes),
        )

    def _mix(self, rows: Longs, codes: Longs) -> tuple[list[int], list[list[int]], Share]:
        own = codes[rows]
        parts = [rows[own == code] for code in (NEGATIVE, NEUTRAL, POSITIVE)]
        return (
            list(map(len, parts)),
            list(map(self.examples.of, parts)),
            self.columns.share(rows, own == NEGATIVE),
        )

    def _change(self, rows: Longs, labels: Longs, label: int, tests: int) -> PeriodChange | None:
        """How the share of the rows with a label has changed."""
        if not (self.periods and self.periods.length):
            return None
        parts = (self.columns.within(rows, *span) for span in (self.periods.latest(), self.periods.before()))
        latest, before = (self.columns.share(part, labels[part] == label) for part in parts)
        return PeriodChange(latest, before, latest.change_from(before, tests))

    def _bars(self, rated: Longs, codes: Longs) -> list[TimeBar]:
        if not (periods := self.periods):
            return []

        def by_bar(delay: int) -> dict[int, Longs]:
            rows = self.columns.within(rated, periods.start - delay, periods.end - delay)
            return dict(
                grouped(rows, (self.columns.times[rows] + delay - periods.start).astype(int) // periods.step)
            )

        now, earlier = by_bar(0), by_bar(periods.length) if periods.length else {}
        shares = {bar: round(float(np.mean(codes[rows] == NEGATIVE)), 4) for bar, rows in earlier.items()}
        return [
            TimeBar(*self._mix(now.get(bar, rated[:0]), codes), shares.get(bar))
            for bar in range(periods.bars)
        ]

    def _groups(self, rows: Longs, labels: Labels) -> list[PostGroup]:
        """The largest groups of these rows, and any other that is rising."""
        names, places = labels
        groups = sorted(grouped(rows, places[rows]), key=lambda group: -len(group[1]))[: 3 * _MOST_GROUPS]
        changes = [self._change(rows, places, place, len(groups)) for place, _ in groups]
        return [
            PostGroup(shortened(names[place]), len(own), self.examples.of(own), len(own) / len(rows), change)
            for rank, ((place, own), change) in enumerate(zip(groups, changes, strict=True))
            if rank < _MOST_GROUPS or (change and change.change == "up")
        ]

    def _unhappy_users(self, rows: Longs, codes: Longs) -> list[UnhappyUser]:
        """Those with more negative posts than positive ones, by influence and then by that margin."""
        rows = rows[self.columns.users[rows] != 0]
        _, firsts, user_of = np.unique(self.columns.users[rows], return_index=True, return_inverse=True)
        margins = np.bincount(user_of, (codes[rows] == NEGATIVE).astype(int) - (codes[rows] == POSITIVE))
        unhappy = np.flatnonzero(margins > 0)
        names = [self.columns.posts[row].user or "" for row in rows[firsts[unhappy]].tolist()]
        influences = self.collection.influences(names)
        users = []
        for at in np.lexsort((-margins[unhappy], -np.array(influences or [0] * len(names))))[:_MOST_USERS]:
            own = rows[user_of == unhappy[at]]
            negative, influence = own[codes[own] == NEGATIVE], influences[at] if influences else None
            users.append(
                UnhappyUser(
                    shortened(names[at]), len(negative), len(own), influence, self.examples.of(negative)
                )
            )
        return users
