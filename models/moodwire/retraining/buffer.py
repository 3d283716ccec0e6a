"""What the next training will learn from. Within its limits, neither repeats nor order matter."""

from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable

import msgspec

from moodwire.retraining.rows import SORTS, Row, Sort

MOST_BYTES = 48 * 2**20
"""Of the texts of one sort. It bounds a training's memory, however long they are."""

_MOST_MARKS, _MOST_ANNOTATORS = 100_000, 1_000
_TAKES_BACK: dict[Sort, tuple[Sort, ...]] = {"deleted posts": ("posts", "sample"), "deleted qa": ("qa",)}
_TAKEN_BACK_BY = {sort: mark for mark, sorts in _TAKES_BACK.items() for sort in sorts}


class _Held(msgspec.Struct, gc=False):
    key: bytes
    offset: int
    row: Row


class Buffer:
    """Rows come from a log, each under a key of its own. `stale` are the keys that the log can now drop.

    Past a limit, the ids that were added longest ago go. `evicted` counts their rows.
    """

    def __init__(self, most_labels: int, most_sampled: int) -> None:
        self.stale: set[bytes] = set()
        self.sizes: Counter[Sort] = Counter()
        self.evicted: Counter[Sort] = Counter()
        self._limits: dict[Sort, int] = {"posts": most_labels, "qa": most_labels, "sample": most_sampled}
        self._bytes: Counter[Sort] = Counter()
        self._ids: dict[Sort, OrderedDict[bytes, tuple[_Held, ...]]] = {sort: OrderedDict() for sort in SORTS}
        self._removed_at: dict[Sort, deque[int]] = {
            sort: deque(maxlen=_MOST_MARKS) for sort in _TAKEN_BACK_BY
        }

    def add(self, rows: Iterable[tuple[bytes, int, Row]]) -> None:
        """Take in rows, each after its key and its offset in the log."""
        erased_at = None
        for key, offset, row in rows:
            self._put(_Held(key, offset, row))
            for sort in _TAKES_BACK.get(row.sort, ()):
                self._take_back(sort, row.id, offset)
            erased_at = offset if row.sort == "erased users" else erased_at
        if erased_at is not None:
            erased = self._ids["erased users"]
            for sort in _TAKEN_BACK_BY:
                for id in [
                    id for id, ours in self._ids[sort].items() for held in ours if held.row.user in erased
                ]:
                    self._take_back(sort, id, erased_at)
        for sort, ids in self._ids.items():
            while self.sizes[sort] > self._limits.get(sort, _MOST_MARKS) or self._bytes[sort] > MOST_BYTES:
                self.evicted[sort] += self._drop(sort, next(iter(ids)), lambda _: True)

    def rows(self, sort: Sort) -> list[Row]:
        return [held.row for ours in self._ids[sort].values() for held in ours]

    def news(self, sort: Sort, since: int) -> int:
        """How many rows were added, corrected or taken back, from that offset of the log on."""
        added = sum(held.offset >= since for ours in self._ids[sort].values() for held in ours)
        return added + sum(offset >= since for offset in self._removed_at[sort])

    def _put(self, new: _Held) -> None:
        row, ids = new.row, self._ids[new.row.sort]
        old = next((held for held in ids.get(row.id, ()) if held.row.annotator == row.annotator), None)
        if old and old.key == new.key:
            return
        if self._is_taken_back(row) or (old and _precedence(old) > _precedence(new)):
            self.stale.add(new.key)
            return
        if old:
            new.offset = old.offset if old.row.content == row.content else new.offset
            self._drop(row.sort, row.id, lambda other: other is old.row)
        ids[row.id] = (*ids.pop(row.id, ()), new)
        self.stale.discard(new.key)
        self.sizes[row.sort] += 1
        self._bytes[row.sort] += len(row.content)
        if len(ours := ids[row.id]) > _MOST_ANNOTATORS:
            self.evicted[row.sort] += self._drop(row.sort, row.id, lambda other: other is ours[0].row)

    def _is_taken_back(self, row: Row) -> bool:
        if row.sort not in _TAKEN_BACK_BY:
            return False
        marks = self._ids[_TAKEN_BACK_BY[row.sort]].get(row.id, ()) + self._ids["erased users"].get(
            row.user, ()
        )
        return any(
            mark.row.version >= row.version and mark.row.annotator in (b"", row.annotator) for mark in marks
        )

    def _take_back(self, sort: Sort, id: bytes, offset: int) -> None:
        if id in self._ids[sort]:
            self._removed_at[sort].extend([offset] * self._drop(sort, id, self._is_taken_back))

    def _drop(self, sort: Sort, id: bytes, unwanted: Callable[[Row], bool]) -> int:
        ours, kept = self._ids[sort][id], []
        for held in ours:
            if unwanted(held.row):
                self.stale.add(held.key)
                self.sizes[sort] -= 1
                self._bytes[sort] -= len(held.row.content)
            else:
                kept.append(held)
        if kept:
            self._ids[sort][id] = tuple(kept)
        else:
            del self._ids[sort][id]
        return len(ours) - len(kept)


def _precedence(held: _Held) -> tuple[float, bytes, bytes]:
    return held.row.version, held.row.content, held.key
