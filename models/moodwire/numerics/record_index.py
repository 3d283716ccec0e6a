"""Records found by a 64-bit key: a chained hash table over an array, in which a record keeps its place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Hashes, Ints, inline, kernel

Records = NDArray[Any]


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array, with zeros added if it is shorter than `length`."""
    if len(array) >= length:
        return array
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class RecordIndex:
    """The records have a field `key`. A free place holds zeros, and so does place 0, which ends every chain.

    The free places form a chain of their own, from `_next[0]`.
    """

    def __init__(self, record: np.dtype[Any], room: int = 0) -> None:
        """Up to `room` records, it grows without copying them. That takes no memory until they come."""
        self.count = 0
        self._records: Records = np.zeros(1 + room, record)
        self._next: Ints = np.zeros(1 + room, np.int32)
        self._heads: Ints = np.zeros(1, np.int32)
        self._end = 1

    @property
    def records(self) -> Records:
        """Every place that has been used."""
        return self._records[: self._end]

    def find(self, keys: Hashes) -> Ints:
        """The place of each key, or 0."""
        return _find_all(self._records, self._heads, self._next, keys)

    def place(self, keys: Hashes) -> tuple[Ints, Ints]:
        """The place of each key, and which of the keys were new. Their records are blank but for the key."""
        self._reserve(self.count + len(keys) + 1)
        places, new, self._end = _place(self._records, self._heads, self._next, self._end, keys)
        self.count += len(new)
        return places, new

    def remove(self, places: Ints) -> None:
        _remove(self._records, self._heads, self._next, places)
        self.count -= len(places)

    def _reserve(self, count: int) -> None:
        # Zeros cost no memory until they are written, so room to spare is free.
        if count > len(self._records):
            self._records, self._next = grown(self.records, 2 * count), grown(self._next, 2 * count)
        if count > len(self._heads):
            self._heads = np.zeros(1 << count.bit_length(), np.int32)
            _chain(self.records, self._heads, self._next)


@inline
def _bucket(heads: Ints, key: Any) -> Any:
    return key & np.uint64(len(heads) - 1)


@kernel
def _find_all(records: Records, heads: Ints, following: Ints, keys: Hashes) -> Ints:
    # With the heads fetched first, in a loop without branches, their cache misses overlap.
    places = np.empty(len(keys), np.int32)
    for index, key in enumerate(keys):
        places[index] = heads[_bucket(heads, key)]
    for index, key in enumerate(keys):
        while places[index] and records[places[index]].key != key:
            places[index] = following[places[index]]
    return places


@kernel
def _place(records: Records, heads: Ints, following: Ints, end: int, keys: Hashes) -> tuple[Ints, Ints, int]:
    places, new, count = _find_all(records, heads, following, keys), np.empty(len(keys), np.int32), 0
    for index, key in enumerate(keys):
        if places[index] or not key:
            continue
        # The key may have come earlier in this same call.
        bucket = _bucket(heads, key)
        place = heads[bucket]
        while place and records[place].key != key:
            place = following[place]
        if not place:
            place = following[0]
            if place:
                following[0] = following[place]
            else:
                place, end = end, end + 1
            records[place].key, following[place], heads[bucket] = key, heads[bucket], place
            new[count], count = index, count + 1
        places[index] = place
    return places, new[:count], end


@kernel
def _remove(records: Records, heads: Ints, following: Ints, places: Ints) -> None:
    for place in places:
        bucket = _bucket(heads, records[place].key)
        before = heads[bucket]
        if before == place:
            heads[bucket] = following[place]
        else:
            while following[before] != place:
                before = following[before]
            following[before] = following[place]
        records[place] = records[0]
        following[place], following[0] = following[0], place


@kernel
def _chain(records: Records, heads: Ints, following: Ints) -> None:
    for place in range(len(records)):
        if records[place].key:
            bucket = _bucket(heads, records[place].key)
            following[place], heads[bucket] = heads[bucket], place
