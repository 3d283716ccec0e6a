"""The loops over a table's rows: merging versions, counting names, and finding rows."""

from typing import Any

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Hashes, Ints, inline, kernel
from moodwire.users.table.events import FAST_CLOCK, EventKind, Rows

_EMPTY, _MENTION = int(EventKind.EMPTY), int(EventKind.MENTION)
_POST, _LABEL = int(EventKind.POST), int(EventKind.LABEL)
# A message's timestamp is believed up to this far ahead of the worker's clock.
_MOST_SECONDS_AHEAD = 86_400


@inline
def _precedence(row: Any, name_hashes: Hashes) -> tuple[Any, ...]:
    """The first two are the rule of `moodwire.ingest.versions`.

    The rest choose among rows made from one and the same record, as a replay gives. There the newer model's
    score wins, and the order of arrival never decides.
    """
    source, target = name_hashes[row.source], name_hashes[row.target]
    return row.time, row.tiebreak, row.kind, row.model_time, row.flags, source, target, row.score


@kernel
def keep_newest(rows: Rows, places: Ints, arrivals: Rows, name_hashes: Hashes) -> tuple[Rows, Rows]:
    """Put each arrival in its place if it is newer. Return those that were, and the rows they replaced."""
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
def count_names(
    rows: Rows,
    step: int,
    user_rows: Ints,
    post_rows: Ints,
    label_rows: Ints,
    relinked: Bools,
    authors: Bools,
) -> None:
    """Add `step` to the count of each name that these rows use, and mark their users as changed."""
    for row in rows:
        if row.kind <= _MENTION:
            user_rows[row.source] += step
            user_rows[row.target] += step
            relinked[row.source] = relinked[row.target] = True
        elif row.kind <= _LABEL:
            user_rows[row.source] += step
            (post_rows if row.kind == _POST else label_rows)[row.target] += step
            authors[row.source] = True


@kernel
def rows_of_users(rows: Rows, relinked: Bools, authors: Bools) -> tuple[Ints, Ints]:
    """The places of the links between relinked users, and those of the authors' posts and labels."""
    places = np.empty(len(rows), np.int32)
    first, last = 0, len(rows)
    for place in range(len(rows)):
        row = rows[place]
        if row.kind <= _MENTION:
            if relinked[row.source] and relinked[row.target]:
                places[first] = place
                first += 1
        elif row.kind <= _LABEL and authors[row.source]:
            last -= 1
            places[last] = place
    return places[:first], places[last:]


@kernel
def rows_older_than(rows: Rows, limit: float, grace: Doubles) -> Ints:
    """The places of the rows whose time, plus the grace of their kind, is before the limit."""
    places = np.empty(len(rows), np.int32)
    count = 0
    for place in range(len(rows)):
        if rows[place].time + grace[rows[place].kind] < limit:
            places[count] = place
            count += 1
    return places[:count]


@kernel
def erased_rows(rows: Rows, erasure_times: Doubles) -> Bools:
    """Which rows name a user who was erased after them. A fast clock's row may be older than it says."""
    erased = np.zeros(len(rows), np.bool_)
    for place in range(len(rows)):
        row = rows[place]
        earliest = row.time - _MOST_SECONDS_AHEAD * (row.flags & FAST_CLOCK)
        by_target = row.kind <= _MENTION and earliest <= erasure_times[row.target]
        erased[place] = by_target or earliest <= erasure_times[row.source]
    return erased
