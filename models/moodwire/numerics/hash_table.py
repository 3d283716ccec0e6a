"""A hash table from 64-bit hashes to row numbers, which looks up a whole batch at a time."""

import numpy as np

from moodwire.errors import MoodwireError
from moodwire.numerics.kernels import Hashes, Ints, inline, kernel, prefetch

MISSING = -1

# A slot holds a key's upper 40 bits and its row in one word, so a look-up touches one cache line.
# With the bits that choose the slot, two different keys pass for one about once in a trillion look-ups.
_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64(2**24 - 1)


class Table:
    """Key `i` has row `i`. Of equal keys the first counts.

    >>> Table(np.array([7 << 40, 9 << 40], np.uint64)).find(np.array([9 << 40, 8 << 40], np.uint64)).tolist()
    [1, -1]
    """

    def __init__(self, keys: Hashes) -> None:
        if len(keys) >= _ROW_MASK:
            raise MoodwireError(f"a model is limited to {_ROW_MASK - 1:,} features of one sort")
        self.keys = keys
        # NumPy asks for huge pages for a large array, which numba does not.
        self.slots = np.zeros(1 << (2 * len(keys) + 16).bit_length(), np.uint64)
        _fill(self.slots, np.array(keys))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Hashes) -> Ints:
        """The row of each key, or MISSING."""
        return find_rows(self.slots, keys)


@kernel
def _fill(slots: Hashes, keys: Hashes) -> None:
    mask = np.uint64(len(slots) - 1)
    for row, key in enumerate(keys):
        at = key & mask
        while slots[at]:
            at = (at + np.uint64(1)) & mask
        slots[at] = (key & ~_ROW_MASK) | np.uint64(row + 1)


@inline
def find_row(slots: Hashes, key: np.uint64) -> np.int32:
    mask = np.uint64(len(slots) - 1)
    at = key & mask
    slot = slots[at]
    while (slot != 0) & ((slot ^ key) >> _ROW_BITS != 0):
        at = (at + np.uint64(1)) & mask
        slot = slots[at]
    return np.int32(np.int32(slot & _ROW_MASK) - 1)


@kernel
def find_rows(slots: Hashes, keys: Hashes) -> Ints:
    mask = np.uint64(len(slots) - 1)
    rows = np.empty(len(keys), np.int32)
    for place, key in enumerate(keys):
        prefetch(slots, np.int64(keys[min(place + 32, len(keys) - 1)] & mask))
        rows[place] = find_row(slots, key)
    return rows


@kernel
def first_places(keys: Hashes) -> Ints:
    """For each key, the place of the first that equals it."""
    size = 16
    while size < 2 * len(keys):
        size *= 2
    mask, slots, firsts = np.uint64(size - 1), np.full(size, MISSING, np.int32), np.empty(len(keys), np.int32)
    for place, key in enumerate(keys):
        at = key & mask
        while slots[at] != MISSING and keys[slots[at]] != key:
            at = (at + np.uint64(1)) & mask
        if slots[at] == MISSING:
            slots[at] = place
        firsts[place] = slots[at]
    return firsts
