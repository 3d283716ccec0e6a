"""The newest version that each id is known to have, and where its result lies in a Kafka topic.

Edits, deletions and erasures are kept until they expire, and the table grows for them up to a limit. All
other ids share the space that is left, and the one that was seen longest ago makes room for a new one.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from moodwire.ingest.reading import Entry
from moodwire.ingest.versions import DELETION
from moodwire.numerics.kernels import Bools, Hashes, inline, kernel

ROW = np.dtype(
    [
        ("key", "<u8"),  # a hash of the id, or of an erased user's name
        ("version", "<f8"),
        ("position", "<i8"),  # of this version's result, or UNPUBLISHED
        ("tiebreak", "<u4"),
        ("expires", "<u4"),  # until when the row must be kept, in Unix seconds
    ]
)
_SLOT = np.dtype([*ROW.descr, ("last_position", "<i8")])  # of the last result of any version
Rows = NDArray[Any]

UNPUBLISHED = -1

_PROBES = 16
_ID_SEED, _USER_SEED = 0, 1
# Some sources give every post an `updated`, a moment after its `time`.
_EDIT_SECONDS = 60
# The seconds by which another worker's clock may be ahead.
_CLOCK_MARGIN = 60


def id_keys(ids: Iterable[str]) -> Hashes:
    return _keys(ids, _ID_SEED)


def user_keys(users: Iterable[str]) -> Hashes:
    return _keys(users, _USER_SEED)


def _keys(names: Iterable[str], seed: int) -> Hashes:
    """No key is 0, which marks an empty slot."""
    hashes = array("Q", map(xxh3_64_intdigest, map(str.encode, names), repeat(seed)))
    return np.frombuffer(hashes, np.uint64) | np.uint64(1)


def entry_rows(entries: Sequence[Entry[Any]], now: float, window: float) -> Rows:
    """A row for each entry. Deletions, and records that say that they were edited, last for the window."""
    rows = np.empty(len(entries), ROW)
    rows["key"], rows["position"] = id_keys([entry.id for entry in entries]), UNPUBLISHED
    rows["version"] = array("d", [entry.version for entry in entries])
    rows["tiebreak"] = array("I", [entry.tiebreak for entry in entries])
    edited = rows["version"] - array("d", [entry.time for entry in entries]) > _EDIT_SECONDS
    rows["expires"] = np.where(edited | (rows["tiebreak"] == DELETION), _until(now, window), now)
    return rows


def erasure_rows(users: Sequence[str], versions: Sequence[float], now: float, window: float) -> Rows:
    rows = np.empty(len(users), ROW)
    rows["key"], rows["version"], rows["position"] = user_keys(users), versions, UNPUBLISHED
    rows["tiebreak"], rows["expires"] = DELETION, _until(now, window)
    return rows


def _until(now: float, window: float) -> int:
    return int(min(now + window, 2**32 - 1))


class VersionTable:
    """It starts with `slots`, and takes `most_bytes` at most. Rows may be added in any order, and again.

    `forgotten` counts the rows that had to go before they expired.
    """

    def __init__(self, slots: int, most_bytes: float, window: float) -> None:
        self.forgotten = 0
        self._window, self._most_slots = window, max(_PROBES, int(most_bytes // _SLOT.itemsize))
        self._slots = _empty_slots(min(slots, self._most_slots))

    def add(self, rows: Rows, now: float) -> Bools:
        """Say which rows are older than what is known, by then, of their ids.

        An id that turns out to have two versions lasts for the window. Each row's `expires` says so after.
        """
        slots = np.empty(len(rows), _SLOT)
        slots[list(ROW.names or ())], slots["last_position"] = rows, rows["position"]
        older = self._add(slots, now)
        rows["expires"] = slots["expires"]
        return older

    def get(self, keys: Hashes) -> Rows:
        """The newest version of each id, with the `last_position` of any. An unknown id's key is 0."""
        return _get(self._slots, np.ascontiguousarray(keys))

    def stale(self, keys: Hashes) -> Rows:
        """The newest versions of those ids whose last result is that of an older version."""
        known = self.get(keys)
        return known.compress(
            (known["position"] != UNPUBLISHED) & (known["last_position"] > known["position"])
        )

    def _add(self, arrivals: Rows, now: float) -> Bools:
        older, evicted = _merge(self._slots, arrivals, int(now), _until(now, self._window))
        if len(evicted) and len(self._slots) < self._most_slots:
            held, self._slots = self._slots, _empty_slots(min(2 * len(self._slots), self._most_slots))
            self._add(np.concatenate([held[held["key"] != 0], evicted]), now)
        else:
            self.forgotten += len(evicted)
        return older


def _empty_slots(count: int) -> Rows:
    """They are written at once, so that a worker shows from its start the memory that it will need."""
    slots = np.empty(count, _SLOT)
    slots.view(np.uint8).fill(0)
    return slots


@inline
def _slot_of(slots: Rows, key: np.uint64) -> int:
    """The slot that holds a key, or else an empty one, or else the one that expires first."""
    first = int(np.int64(key >> np.uint64(1)) % (len(slots) - _PROBES + 1))
    soonest = first
    for place in range(first, first + _PROBES):
        if slots[place].key == key or slots[place].key == 0:
            return place
        if slots[place].expires < slots[soonest].expires:
            soonest = place
    return soonest


@kernel
def _merge(slots: Rows, arrivals: Rows, now: int, until: int) -> tuple[Bools, Rows]:
    """Which arrivals lost to a newer version, and the slots that were evicted before they expired."""
    older, evicted, count = np.zeros(len(arrivals), np.bool_), np.empty_like(arrivals), 0
    for index in range(len(arrivals)):
        new = arrivals[index]
        place = _slot_of(slots, new.key)
        held = slots[place]
        if held.key != new.key:
            if held.expires <= now + _CLOCK_MARGIN:
                slots[place] = new
            elif new.expires > now + _CLOCK_MARGIN:
                evicted[count], count = held, count + 1
                slots[place] = new
            continue
        if new.tiebreak == held.tiebreak:  # A repeat, perhaps under another timestamp.
            held.version, held.position = max(held.version, new.version), max(held.position, new.position)
        else:
            new.expires = until
            older[index] = (new.version, new.tiebreak) < (held.version, held.tiebreak)
            if not older[index]:
                held.version, held.tiebreak, held.position = new.version, new.tiebreak, new.position
        held.last_position = max(held.last_position, new.last_position)
        held.expires = new.expires = max(held.expires, new.expires)
    return older, evicted[:count]


@kernel
def _get(slots: Rows, keys: Hashes) -> Rows:
    found = np.zeros(len(keys), slots.dtype)
    for index, key in enumerate(keys):
        place = _slot_of(slots, key)
        if slots[place].key == key:
            found[index] = slots[place]
    return found
