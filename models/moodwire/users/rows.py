"""Rows found by key: a chained hash table in which, of two rows with one key, the later version stays."""

from typing import Any

import numpy as np

from moodwire.kernels import Hashes, Ints, inline, kernel
from moodwire.users.events import ROW, Kind, Rows
from moodwire.users.names import grown

_EMPTY = int(Kind.EMPTY)


class KeyedRows:
    """Place 0 holds no row, and ends every chain. Empty places form a chain of their own, from `_next[0]`."""

    def __init__(self) -> None:
        self.count = 0
        self._rows: Rows = np.zeros(1, ROW)
        self._next: Ints = np.zeros(1, np.int32)
        self._heads: Ints = np.zeros(1, np.int32)
        self._end = 1

    @property
    def places(self) -> Rows:
        """Every place that has been used. Those that hold no row now are of kind `EMPTY`."""
        return self._rows[: self._end]

    def find(self, keys: Hashes) -> Ints:
        """The place of each key, or 0."""
        return _find_all(self._rows, self._heads, self._next, keys)

    def merge(self, rows: Rows, name_hashes: Hashes) -> tuple[Rows, Rows]:
        """Take in the rows that are new or win. Return those, and the ones that they replaced."""
        self._reserve(self.count + len(rows) + 1)
        won, replaced = np.zeros(len(rows), np.bool_), np.zeros(len(rows), ROW)
        self._end = _merge(self._rows, self._heads, self._next, self._end, rows, name_hashes, won, replaced)
        winners, losers = rows[won], replaced[replaced["kind"] != Kind.EMPTY]
        self.count += len(winners) - len(losers)
        return winners, losers

    def remove(self, places: Ints) -> None:
        _remove(self._rows, self._heads, self._next, places)
        self.count -= len(places)

    def _reserve(self, count: int) -> None:
        # Zeros cost no memory until they are written, so room to spare is free.
        if count > len(self._rows):
            self._rows, self._next = grown(self.places, 2 * count), grown(self._next, 2 * count)
        if count > len(self._heads):
            self._heads = np.zeros(1 << count.bit_length(), np.int32)
            _chain(self.places, self._heads, self._next)


@inline
def _bucket(heads: Ints, key: Any) -> Any:
    return key & np.uint64(len(heads) - 1)


@inline
def _find(rows: Rows, heads: Ints, following: Ints, key: Any) -> Any:
    place = heads[_bucket(heads, key)]
    while place and rows[place].key != key:
        place = following[place]
    return place


@inline
def _precedence(row: Any, name_hashes: Hashes) -> tuple[Any, ...]:
    """The later version wins; on a tie a deletion, then the content, and last the newer model's score."""
    source, target = name_hashes[row.source], name_hashes[row.target]
    return row.time, row.kind, source, target, row.digest, row.edition, row.score


@kernel
def _find_all(rows: Rows, heads: Ints, following: Ints, keys: Hashes) -> Ints:
    places = np.zeros(len(keys), np.int32)
    for index, key in enumerate(keys):
        places[index] = _find(rows, heads, following, key)
    return places


@kernel
def _merge(
    rows: Rows,
    heads: Ints,
    following: Ints,
    end: int,
    arrivals: Rows,
    name_hashes: Hashes,
    won: Any,
    replaced: Rows,
) -> int:
    for index in range(len(arrivals)):
        row = arrivals[index]
        place = _find(rows, heads, following, row.key)
        if place:
            if _precedence(row, name_hashes) <= _precedence(rows[place], name_hashes):
                continue
            replaced[index] = rows[place]
        else:
            place = following[0]
            if place:
                following[0] = following[place]
            else:
                place, end = end, end + 1
            bucket = _bucket(heads, row.key)
            following[place], heads[bucket] = heads[bucket], place
        rows[place] = row
        won[index] = True
    return end


@kernel
def _remove(rows: Rows, heads: Ints, following: Ints, places: Ints) -> None:
    for place in places:
        bucket = _bucket(heads, rows[place].key)
        before = heads[bucket]
        if before == place:
            heads[bucket] = following[place]
        else:
            while following[before] != place:
                before = following[before]
            following[before] = following[place]
        rows[place] = rows[0]
        following[place], following[0] = following[0], place


@kernel
def _chain(rows: Rows, heads: Ints, following: Ints) -> None:
    for place in range(len(rows)):
        if rows[place].kind != _EMPTY:
            bucket = _bucket(heads, rows[place].key)
            following[place], heads[bucket] = heads[bucket], place
