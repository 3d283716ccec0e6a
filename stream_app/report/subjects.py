"""One subject's figures: its mix of sentiments over time, its complaints, and its unhappy users."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Floats, Longs
from moodwire.trends.events import NEGATIVE, NEUTRAL, POSITIVE, UNRATED
from stream_app.report.columns import ELSEWHERE, Change, PostColumns, Share, grouped
from stream_app.report.examples import ExamplePosts, shortened
from stream_app.report.periods import Periods
from stream_app.report.posts import PostCollection

_MOST_GROUPS, _MOST_USERS = 10, 8
_QUOTE_CANDIDATES, _QUOTE_LENGTH = 200, 140

Labels = tuple[Sequence[str], Longs]
"""Some names, and each post's place among them, or -1."""


class SentimentMix(msgspec.Struct):
    """`counts` and `examples` are for the negative, neutral and positive posts."""

    counts: list[int]
    examples: list[list[int]]
    negative: Share


class TimeBar(SentimentMix):
    earlier: Share
    """The negative share one period before."""


class Timeline(msgspec.Struct):
    start: int
    step: int
    bars: list[TimeBar]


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
    quote: str = ""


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
    authors: int
    mix: SentimentMix
    periods: PeriodChange | None
    volume: Timeline | None
    shares: Timeline | None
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
    topic_weights: Floats
    categories: Labels
    emotions: Labels

    def __call__(self, subject: str) -> SubjectSection:
        codes = self.columns.sentiments(subject)
        rated, complaints = np.flatnonzero(codes > UNRATED), np.flatnonzero(codes == NEGATIVE)
        posts, periods = np.flatnonzero(codes != ELSEWHERE), self.periods
        felt = posts[self.emotions[1][posts] >= 0]
        return SubjectSection(
            "All posts" if subject == OVERALL else shortened(subject),
            subject == OVERALL,
            len(posts),
            int(self.columns.author_numbers(posts).max()) + 1,
            SentimentMix(*self._mix(rated, codes)),
            _change(self._spans(rated), codes, NEGATIVE, 1 if subject == OVERALL else self.subject_count),
            self._timeline(rated, codes, periods, periods.step) if periods else None,
            self._timeline(rated, codes, periods, periods.step_for_shares(self.columns.times[rated]))
            if periods
            else None,
            self._groups(complaints, rated, self.topics, quoted=True),
            self._groups(complaints, rated, self.categories),
            self._groups(felt, felt, self.emotions),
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

    def _spans(self, rows: Longs) -> list[tuple[Longs, Longs]]:
        """The rows of the latest period and of the one before, with their authors."""
        if not (self.periods and self.periods.length):
            return []
        parts = (self.columns.within(rows, *span) for span in (self.periods.latest(), self.periods.before()))
        return [(part, self.columns.author_numbers(part)) for part in parts]

    def _timeline(self, rated: Longs, codes: Longs, periods: Periods, step: int) -> Timeline:
        starts = periods.bar_starts(step)

        def by_bar(delay: int) -> dict[int, Longs]:
            rows = self.columns.within(rated, starts.start - delay, periods.end - delay)
            return dict(grouped(rows, (self.columns.times[rows] + delay - starts.start).astype(int) // step))

        now, earlier = by_bar(0), by_bar(periods.length) if periods.length else {}
        bars = []
        for bar in range(len(starts)):
            own, before = now.get(bar, rated[:0]), earlier.get(bar, rated[:0])
            bars.append(
                TimeBar(*self._mix(own, codes), self.columns.share(before, codes[before] == NEGATIVE))
            )
        return Timeline(starts.start, step, bars)

    def _groups(self, rows: Longs, among: Longs, labels: Labels, quoted: bool = False) -> list[PostGroup]:
        """The largest groups of these rows, and any other that is rising.

        Change is judged by a group's share `among` more posts, so that one's rise is not another's fall.
        """
        names, places = labels[0], np.full_like(labels[1], -1)
        places[rows] = labels[1][rows]
        spans = self._spans(among)
        groups = sorted(grouped(rows, places[rows]), key=lambda group: -len(group[1]))[: 3 * _MOST_GROUPS]
        shown = []
        for rank, (place, own) in enumerate(groups):
            change = _change(spans, places, place, len(groups))
            if rank < _MOST_GROUPS or (change and change.change == "up"):
                name, quote = shortened(names[place]), self._quote(own, names[place]) if quoted else ""
                shown.append(
                    PostGroup(name, len(own), self.examples.of(own), len(own) / len(rows), change, quote)
                )
        return shown

    def _quote(self, rows: Longs, topic: str) -> str:
        """A short post that has most of the words in the topic's name, and little of any other topic."""

        def fit(row: int) -> tuple[bool, int, float]:
            text = self.columns.posts[row].text.casefold()
            words = sum(word in text for word in topic.split(", "))
            return len(text) <= 2 * _QUOTE_LENGTH, words, self.topic_weights[row]

        return shortened(
            self.columns.posts[max(rows[:_QUOTE_CANDIDATES].tolist(), key=fit)].text, _QUOTE_LENGTH
        )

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


def _change(spans: list[tuple[Longs, Longs]], labels: Longs, label: int, tests: int) -> PeriodChange | None:
    """How the share of the rows with a label has changed."""
    if not spans:
        return None
    latest, before = (Share.of(labels[rows] == label, authors) for rows, authors in spans)
    return PeriodChange(latest, before, latest.change_from(before, tests))
