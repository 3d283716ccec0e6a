"""The user-link table: the latest version of every post, link, label and deletion, within its bounds.

Its content depends on which events have come, and not on their order or on how often each came.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Hashes, Ints, inline, kernel
from moodwire.numerics.record_index import Index, grown
from moodwire.users.table.events import ROW, Events, Kind, Rows
from moodwire.users.table.names import NOBODY, Names

_KINDS = np.arange(len(Kind))
_AGES = ((_KINDS > Kind.FOLLOW) & (_KINDS <= Kind.POST)) | (_KINDS == Kind.PASSING_DELETION)
# These are few and dear: the cap takes them last, and their times do not move the window.
_LASTS = np.isin(_KINDS, [Kind.LABEL, Kind.LABEL_DELETION, Kind.ERASURE])
# A row's time plus its kind's entry here says how soon it goes.
_WINDOW_GRACE = np.where(_AGES, 0, np.inf)
_CAP_GRACE = np.where(_KINDS == Kind.EMPTY, np.inf, _LASTS * 1e12)

_EMPTY, _MENTION, _POST, _LABEL = int(Kind.EMPTY), int(Kind.MENTION), int(Kind.POST), int(Kind.LABEL)


@dataclass(frozen=True)
class Changes:
    """What differs since the last look, as the users concerned and all that the table now says of them."""

    relinked: Bools
    links: Ints
    """The places of all links between two relinked users."""
    speakers: Bools
    statements: Ints
    """The places of all posts and labels of the speakers."""


class LinkTable:
    """`window` is in seconds and ends at the newest event; `cap` counts rows."""

    def __init__(self, window: float = math.inf, cap: float = math.inf) -> None:
        self.names = Names()
        self.window, self.cap = window, cap
        self.newest = -math.inf
        self.dropped: Counter[str] = Counter()
        """How many rows have gone because of the `window`, the `cap` or an `erasure`."""
        # For each name, the rows that have it as a user, as a post's subjects, and as a label's subject.
        self.user_rows, self.post_rows, self.label_rows = np.zeros((3, 1), np.int32)
        self._relinked, self._speakers = np.zeros((2, 1), np.bool_)
        self._rows = Index(ROW)
        self._oldest_ageing = math.inf
        self._any_erasure = self._new_erasure = False

    def __len__(self) -> int:
        return self._rows.count

    @property
    def rows(self) -> Rows:
        """Among them are empty places, of kind `EMPTY`."""
        return self._rows.records

    def add(self, events: Events) -> None:
        numbers = self.intern(events.names, events.hashes)
        rows = events.rows.copy()
        rows["source"], rows["target"] = numbers[rows["source"]], numbers[rows["target"]]
        if self._any_erasure:
            erased = _erased(events.rows.copy(), self._erasure_times(events.hashes))
            rows[erased] = _as_deletions(rows[erased])
            self.dropped["erasure"] += int(erased.sum())
        winners = self._merge(rows)
        if (winners["kind"] == Kind.ERASURE).any():
            self._any_erasure = self._new_erasure = True
        self.newest = rows["time"].max(initial=self.newest, where=~_LASTS[rows["kind"]])
        if len(self) > 1.1 * self.cap:
            self.trim()

    def trim(self) -> None:
        """Carry out erasures, the window and the cap. Each looks through the table, so `add` leaves them."""
        if self._new_erasure:
            erased = _erased(self.rows, self._erasure_times(self.names.hashes))
            self.dropped["erasure"] += len(self._merge(_as_deletions(self.rows[erased])))
            self._new_erasure = False
        if (start := self.newest - self.window) > self._oldest_ageing:
            self._remove(_older(self.rows, _WINDOW_GRACE, start), "window")
            self._oldest_ageing = start
        if len(self) > self.cap:
            self._remove(self._oldest(len(self) - int(self.cap)), "cap")

    def relink_all(self) -> None:
        """Have the next `changes` name every link, for a graph that starts from nothing."""
        self._relinked = self.user_rows > 0

    def changes(self) -> Changes:
        relinked, speakers = self._relinked, self._speakers
        self._relinked, self._speakers = np.zeros((2, len(relinked)), np.bool_)
        rows = self.rows if relinked.any() or speakers.any() else self.rows[:0]
        links, statements = _concerning(rows, relinked, speakers)
        return Changes(relinked, links, speakers, statements)

    def statements_of(self, speakers: Bools) -> Ints:
        """The places of these users' posts and labels."""
        return _concerning(self.rows, np.zeros_like(speakers), speakers)[1]

    def intern(self, names: Sequence[str], hashes: Hashes | None = None) -> Ints:
        numbers = self.names.intern(names, hashes)
        for array in ("user_rows", "post_rows", "label_rows", "_relinked", "_speakers"):
            setattr(self, array, grown(getattr(self, array), self.names.capacity))
        return numbers

    def release_names(self) -> None:
        """Forget the names that no row uses. Whoever holds their numbers must be done with them."""
        used = (self.user_rows | self.post_rows | self.label_rows) > 0
        self.names.release(np.flatnonzero(~used & (self.names.hashes != NOBODY)).astype(np.int32))

    def content(self, rows_at_a_time: int = 16_384) -> Iterator[Events]:
        """The whole table. Rows that were there when this began stay in their places, so it may be paused."""
        for start in range(0, len(self.rows), rows_at_a_time):
            rows = self.rows[start : start + rows_at_a_time]
            yield Events(rows, self.names.texts, self.names.hashes).part(rows["kind"] != Kind.EMPTY)

    def _merge(self, rows: Rows) -> Rows:
        """Take in the rows that are new or win, and return those."""
        places, _ = self._rows.place(rows["key"].copy())
        winners, losers = _replace(self.rows, places, rows, self.names.hashes)
        self._count(winners, +1)
        self._count(losers, -1)
        self._oldest_ageing = winners["time"].min(initial=self._oldest_ageing, where=_AGES[winners["kind"]])
        return winners

    def _remove(self, places: Ints, cause: str) -> None:
        self._count(self.rows[places], -1)
        self._rows.remove(places)
        self.dropped[cause] += len(places)

    def _count(self, rows: Rows, step: int) -> None:
        _count(rows, step, self.user_rows, self.post_rows, self.label_rows, self._relinked, self._speakers)

    def _oldest(self, count: int) -> Ints:
        """The places of the `count` rows that the cap takes first. A sample tells how far back to look."""
        sample = self.rows[:: 1 + len(self.rows) // 10_000]
        ranks = np.sort(sample["time"] + _CAP_GRACE[sample["kind"]])
        reach = 2 + count * len(sample) // len(self.rows)
        places = np.zeros(0, np.int32)
        while len(places) < count:
            places = _older(self.rows, _CAP_GRACE, ranks[reach] if reach < len(ranks) else math.inf)
            reach *= 2
        rows = self.rows[places]
        return places[np.lexsort((rows["key"], rows["time"], _LASTS[rows["kind"]]))[:count]]

    def _erasure_times(self, name_hashes: Hashes) -> Doubles:
        places = self._rows.find(name_hashes)
        return np.where(places > 0, self.rows["time"][places], -np.inf)


def _as_deletions(rows: Rows) -> Rows:
    """What an erasure leaves: the keys, so that no earlier version can come back."""
    kinds = rows["kind"]
    lasting = np.where(kinds == Kind.LABEL, Kind.LABEL_DELETION, Kind.LINK_DELETION)
    rows["kind"] = np.where(_AGES[kinds], Kind.PASSING_DELETION, lasting)
    rows["source"] = rows["target"] = NOBODY
    rows["score"] = rows["edition"] = rows["digest"] = 0
    return rows


@inline
def _precedence(row: Any, name_hashes: Hashes) -> tuple[Any, ...]:
    """The later version wins; on a tie a deletion, then the content, and last the newer model's score."""
    source, target = name_hashes[row.source], name_hashes[row.target]
    return row.time, row.kind, source, target, row.digest, row.edition, row.score


@kernel
def _replace(rows: Rows, places: Ints, arrivals: Rows, name_hashes: Hashes) -> tuple[Rows, Rows]:
    """The arrivals that took their places, and the rows that they replaced."""
    winners, losers, won, lost = np.empty_like(arrivals), np.empty_like(arrivals), 0, 0
    for index, place in enumerate(places):
        if rows[place].kind != _EMPTY:
            if _precedence(arrivals[index], name_hashes) <= _precedence(rows[place], name_hashes):
                continue
            losers[lost] = rows[place]
            lost += 1
        rows[place] = winners[won] = arrivals[index]
        won += 1
    return winners[:won], losers[:lost]


@kernel
def _count(
    rows: Rows,
    step: int,
    user_rows: Ints,
    post_rows: Ints,
    label_rows: Ints,
    relinked: Bools,
    speakers: Bools,
) -> None:
    for row in rows:
        if row.kind <= _MENTION:
            user_rows[row.source] += step
            user_rows[row.target] += step
            relinked[row.source] = relinked[row.target] = True
        elif row.kind <= _LABEL:
            user_rows[row.source] += step
            (post_rows if row.kind == _POST else label_rows)[row.target] += step
            speakers[row.source] = True


@kernel
def _concerning(rows: Rows, relinked: Bools, speakers: Bools) -> tuple[Ints, Ints]:
    """The links between relinked users and the statements of speakers, filled in from the two ends."""
    places = np.empty(len(rows), np.int32)
    first, last = 0, len(rows)
    for place in range(len(rows)):
        row = rows[place]
        if row.kind <= _MENTION:
            if relinked[row.source] and relinked[row.target]:
                places[first] = place
                first += 1
        elif row.kind <= _LABEL and speakers[row.source]:
            last -= 1
            places[last] = place
    return places[:first], places[last:]


@kernel
def _older(rows: Rows, grace: Doubles, limit: float) -> Ints:
    places = np.empty(len(rows), np.int32)
    count = 0
    for place in range(len(rows)):
        if rows[place].time + grace[rows[place].kind] < limit:
            places[count] = place
            count += 1
    return places[:count]


@kernel
def _erased(rows: Rows, erasure_times: Doubles) -> Bools:
    """Which rows name a user who was erased at their time or later."""
    erased = np.zeros(len(rows), np.bool_)
    for place in range(len(rows)):
        row = rows[place]
        by_target = row.kind <= _MENTION and row.time <= erasure_times[row.target]
        erased[place] = by_target or row.time <= erasure_times[row.source]
    return erased
