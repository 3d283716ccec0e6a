"""The user-link table: the latest version of every post, link, label and deletion, within its bounds.

Its content depends on which events have come, and not on their order or on how often each came.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moodwire.ingest.versions import DELETION
from moodwire.numerics.kernels import Bools, Doubles, Hashes, Ints, Longs
from moodwire.numerics.record_index import RecordIndex, grown
from moodwire.users.table.events import EXPIRES, OLD_ERASURE, ROW, EventKind, Events, Rows, as_deletions
from moodwire.users.table.names import NOBODY, NameIndex, hashes_of, in_chunks, user_names
from moodwire.users.table.rows import count_names, erased_rows, keep_newest, rows_of_users, rows_older_than
from moodwire.users.table.share import SubjectShare
from moodwire.users.table.upgrade import old_spellings, renamed_rows

# The peak memory of a row, and of a name without its text. Both include what inference builds on them.
_BYTES_PER_ROW, _BYTES_PER_NAME = 70, 280
_MOST_OVERFULL = 1.1

# When the table is full, posts and links go first, then labels, and erasures last.
_DROP_ORDER = np.zeros(len(EventKind))
_DROP_ORDER[[EventKind.LABEL, EventKind.LABEL_DELETION, EventKind.ERASURE, EventKind.EMPTY]] = 1, 1, 2, np.inf
# A row's time plus its kind's entry here says how soon it goes.
_WINDOW_GRACE, _FULL_GRACE = np.where(EXPIRES, 0, np.inf), _DROP_ORDER * 1e12


@dataclass(frozen=True)
class TableChanges:
    """The users whose rows have changed since the last look, and the places of all their rows."""

    relinked: Bools
    """The users whose links have changed."""
    links: Ints
    """All links between two relinked users."""
    authors: Bools
    """The users whose posts or labels have changed."""
    evidence: Ints
    """All posts and labels of those users."""


@dataclass
class MemoryBound:
    """The bytes that a table, and inference on it, may take."""

    limit: float = math.inf
    subject_bytes: float = 0
    """What the subjects' models take. Inference keeps this current."""
    subject_share: float = 0
    """The same as a share of the table's size, since the models shrink when the table does."""
    inherited: float = 0
    """The size of a table from before there was a bound. A table may always be that large."""

    @property
    def for_table(self) -> float:
        return max(self.limit - self.subject_bytes, self.limit / (1 + self.subject_share), self.inherited)


class LinkTable:
    """`window` is in seconds and ends at the newest post or link. `cap` counts rows.

    A table with a `share` of the subjects is shown every event, and keeps only the posts that it needs.
    """

    def __init__(
        self,
        window: float = math.inf,
        cap: float = math.inf,
        max_bytes: float = math.inf,
        share: SubjectShare | None = None,
    ) -> None:
        self.names, self.share = NameIndex(), share or SubjectShare()
        self.window, self.cap, self.memory = window, cap, MemoryBound(max_bytes)
        self.newest = -math.inf
        self.dropped: Counter[str] = Counter()
        """How many rows have gone because of the `window`, the `cap`, `memory` or an `erasure`."""
        self.needs_rewrite = False
        """Set when the events that were added may name an erased user. Whoever stores them clears it."""
        # For each name, the rows that have it as a user, as a post's subjects, and as a label's subject.
        self.user_rows, self.post_rows, self.label_rows = np.zeros((3, 1), np.int32)
        self._relinked, self._authors, self._spelling_unchecked = np.zeros((3, 1), np.bool_)
        # A copy of all rows would be the peak of the table's memory, and would hold up the results.
        room = min(_MOST_OVERFULL * cap, max_bytes / _BYTES_PER_ROW) if math.isfinite(max_bytes) else 0
        self._rows = RecordIndex(ROW, int(room))
        self._oldest_expiring = math.inf
        self._repairs: set[int] = set()
        self._has_erasures = self._has_old_erasures = self._erasures_pending = False

    def __len__(self) -> int:
        return self._rows.count

    @property
    def rows(self) -> Rows:
        """Among them are empty places, of kind `EMPTY`."""
        return self._rows.records

    @property
    def size(self) -> int:
        """An estimate of the bytes that the table takes, with the names that are yet to be released."""
        return len(self) * _BYTES_PER_ROW + len(self.names) * _BYTES_PER_NAME + self.names.total_size

    def size_in_use(self) -> int:
        """What `size` will be once the unused names are released."""
        unused = self.names.sizes[~self._names_in_use() & (self.names.hashes != NOBODY)]
        return self.size - len(unused) * _BYTES_PER_NAME - int(unused.sum())

    @property
    def is_overfull(self) -> bool:
        """Whether the table is so far past a bound that `trim` and `release_names` should not wait."""
        return len(self) > _MOST_OVERFULL * self.cap or self.size > _MOST_OVERFULL * self.memory.for_table

    def add(self, events: Events, all_posts: bool = False) -> None:
        rows = events.rows
        self.newest = rows["time"].max(initial=self.newest, where=rows["kind"] <= EventKind.POST)
        if all_posts or self.share.is_whole or (needed := self.share.needs(events)).all():
            self._add(events)
            return
        if self._has_erasures:
            needed |= erased_rows(rows.copy(), self._erasure_times(events.hashes))
        self._add(events.selected(needed))
        # Any other post matters only as another version of one that is here, whose subjects have changed.
        rivals = ~needed & (self._rows.find(rows["key"].copy()) > 0)
        if rivals.any():
            self._add(events.selected(rivals))

    def repairs(self) -> Events:
        """The rows that the other shares' tables must be shown again, since they were last asked for.

        Another table passes over a post that it does not need. If an older version with other subjects comes
        after that, it would stand there until the newer one is repeated.
        """
        places, self._repairs = self._rows.find(np.array(list(self._repairs), np.uint64)), set()
        return Events(self.rows, self.names.texts, self.names.hashes).part(places[places > 0])

    def trim(self) -> None:
        """Carry out erasures and the bounds. Each looks through the whole table, so `add` leaves them."""
        for numbers in in_chunks(np.flatnonzero(self._spelling_unchecked)):
            self._correct_spellings(numbers)
        if self._erasures_pending:
            erased = erased_rows(self.rows, self._erasure_times(self.names.hashes))
            self._repair(self.rows["key"][erased & (self.rows["kind"] == EventKind.POST)])
            self.dropped["erasure"] += self._merge(as_deletions(self.rows[erased]))
            self._erasures_pending = False
        if (start := min(self.newest, time.time()) - self.window) > self._oldest_expiring:
            self._drop(rows_older_than(self.rows, start, _WINDOW_GRACE), "window")
            self._oldest_expiring = start
        if len(self) > self.cap:
            self._drop(self._oldest(len(self) - int(self.cap)), "cap")
        allowed = self.memory.for_table
        while self.size > allowed and (needed := self.size_in_use()) > allowed:
            # Other rows may use the same names, so a little more goes than the excess alone would ask.
            self._drop(self._oldest(math.ceil(len(self) * (1 - 0.995 * allowed / needed))), "memory")

    def relink_all(self) -> None:
        """Have the next `changes` name every link, for a graph that starts from nothing."""
        self._relinked = self.user_rows > 0

    def changes(self) -> TableChanges:
        relinked, authors = self._relinked, self._authors
        self._relinked, self._authors = np.zeros((2, len(relinked)), np.bool_)
        rows = self.rows if relinked.any() or authors.any() else self.rows[:0]
        links, evidence = rows_of_users(rows, relinked, authors)
        return TableChanges(relinked, links, authors, evidence)

    def evidence_of(self, users: Bools) -> Ints:
        """The places of these users' posts and labels."""
        return rows_of_users(self.rows, np.zeros_like(users), users)[1]

    def intern(self, names: Sequence[str], hashes: Hashes | None = None) -> Ints:
        """The number of each name, new or known."""
        numbers, new = self.names.intern(names, hashes_of(names) if hashes is None else hashes)
        for array in ("user_rows", "post_rows", "label_rows", "_relinked", "_authors", "_spelling_unchecked"):
            setattr(self, array, grown(getattr(self, array), self.names.capacity))
        self._spelling_unchecked[new] = True
        return numbers

    def release_names(self) -> None:
        """Forget the names that no row uses. Whoever holds their numbers must be done with them."""
        unused = ~self._names_in_use() & (self.names.hashes != NOBODY)
        self.names.release(np.flatnonzero(unused).astype(np.int32))

    def content(self, rows_at_a_time: int = 16_384) -> Iterator[Events]:
        """All that its share stores. Rows that were there when this began stay put, so it may be paused."""
        for start in range(0, len(self.rows), rows_at_a_time):
            events = Events(self.rows[start : start + rows_at_a_time], self.names.texts, self.names.hashes)
            yield events.part((events.rows["kind"] != EventKind.EMPTY) & self.share.stores(events))

    def _add(self, events: Events) -> None:
        numbers = self.intern(events.names, events.hashes)
        rows = events.rows.copy()
        rows["source"], rows["target"] = numbers[rows["source"]], numbers[rows["target"]]
        if self._has_erasures:
            erased = erased_rows(events.rows.copy(), self._erasure_times(events.hashes))
            rows[erased] = as_deletions(rows[erased])
            self.dropped["erasure"] += int(erased.sum())
            self.needs_rewrite |= bool(erased.any())
        if self._merge(rows) < len(rows) and not self.share.is_whole:
            posts = rows[rows["kind"] == EventKind.POST]
            standing, version = (
                self.rows[self._rows.find(posts["key"].copy())],
                ["time", "tiebreak", "model_time"],
            )
            self._repair(
                posts["key"][(standing[version] != posts[version]) & (standing["target"] != posts["target"])]
            )

    def _repair(self, keys: Hashes) -> None:
        if not self.share.is_whole:
            self._repairs.update(keys.tolist())

    def _merge(self, rows: Rows) -> int:
        """Take in the rows that are new or newer, and say how many there were."""
        places, _ = self._rows.place(rows["key"].copy())
        winners, losers = keep_newest(self.rows, places, rows, self.names.hashes)
        self._count(winners, +1)
        self._count(losers, -1)
        kinds = winners["kind"]
        self._oldest_expiring = winners["time"].min(initial=self._oldest_expiring, where=EXPIRES[kinds])
        if (kinds == EventKind.ERASURE).any():
            self._has_erasures = self._erasures_pending = self.needs_rewrite = True
            if (winners["flags"] & OLD_ERASURE).any():
                self._has_old_erasures, self._spelling_unchecked = True, self.names.hashes != NOBODY
        return len(winners)

    def _drop(self, places: Ints, cause: str) -> None:
        self._remove(places)
        self.dropped[cause] += len(places)

    def _remove(self, places: Ints) -> None:
        self._count(self.rows[places], -1)
        self._rows.remove(places)

    def _count(self, rows: Rows, step: int) -> None:
        count_names(
            rows, step, self.user_rows, self.post_rows, self.label_rows, self._relinked, self._authors
        )

    def _names_in_use(self) -> Bools:
        return (self.user_rows | self.post_rows | self.label_rows) > 0

    def _oldest(self, count: int) -> Ints:
        """The places of the `count` rows that go first from a full table. A sample tells how far to look."""
        sample = self.rows[:: 1 + len(self.rows) // 10_000]
        ranks = np.sort(sample["time"] + _FULL_GRACE[sample["kind"]])
        depth = 2 + count * len(sample) // len(self.rows)
        places = np.zeros(0, np.int32)
        while len(places) < count:
            places = rows_older_than(self.rows, ranks[depth] if depth < len(ranks) else math.inf, _FULL_GRACE)
            depth *= 2
        rows = self.rows[places]
        return places[np.lexsort((rows["key"], rows["time"], _DROP_ORDER[rows["kind"]]))[:count]]

    def _erasure_times(self, name_hashes: Hashes) -> Doubles:
        places = self._rows.find(name_hashes)
        return np.where(places > 0, self.rows["time"][places], -np.inf)

    def _correct_spellings(self, numbers: Longs) -> None:
        """Move the rows and erasures that format 1 stored under a name such as "@ada" to the name "ada"."""
        self._spelling_unchecked[numbers] = False
        numbers = numbers[(self.post_rows[numbers] | self.label_rows[numbers]) == 0]
        stored = self.names.texts_of(numbers)
        names = user_names(stored)
        if self._has_old_erasures:
            spellings = [self.names.hashes[numbers], *old_spellings(names)]
            erasures = np.zeros(len(names), ROW)
            erasures["key"], erasures["kind"] = hashes_of(names), EventKind.ERASURE
            erasures["time"] = np.max([self._erasure_times(hashes) for hashes in spellings], axis=0)
            erasures["tiebreak"] = DELETION
            self._merge(erasures[erasures["time"] > -np.inf])
        if names == stored:
            return
        corrected = self.intern(names)
        new_numbers = np.arange(self.names.capacity, dtype=np.int32)
        new_numbers[numbers] = corrected
        renamed = new_numbers != np.arange(len(new_numbers))
        is_link = self.rows["kind"] <= EventKind.MENTION
        affected = renamed[self.rows["source"]] | (is_link & renamed[self.rows["target"]])
        for places in in_chunks(np.flatnonzero(affected)):
            rows = renamed_rows(self.rows[places], new_numbers, self.names.texts)
            self._remove(places.astype(np.int32))
            self._merge(rows)
        # More rows may come under an old spelling before it is released.
        self._spelling_unchecked |= renamed
        self._erasures_pending, self.needs_rewrite = self._has_erasures, True
