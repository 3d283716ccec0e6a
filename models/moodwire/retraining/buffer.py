"""What the next training will learn from. Within its limits, neither repeats nor order matter."""

from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable

import msgspec

from moodwire.ingest.versions import DELETION
from moodwire.retraining.rows import (
    DELETED_PAIRS,
    DELETED_POSTS,
    ERASED_USERS,
    NO_TIEBREAK,
    POST_LABELS,
    QA_LABELS,
    SAMPLE,
    SECTIONS,
    Row,
)

MOST_BYTES = 48 * 2**20
"""The limit on the texts of one section. It bounds a training's memory, however long they are."""

MOST_SAMPLED_PER_USER = 50

_MOST_DELETIONS, _MOST_ANNOTATORS = 100_000, 1_000
_DELETIONS_OF = {POST_LABELS: DELETED_POSTS, SAMPLE: DELETED_POSTS, QA_LABELS: DELETED_PAIRS}
_DAY = 86_400


class LoggedRow(msgspec.Struct, gc=False):
    """A row with its key and offset in the log, and the time at which it was written there."""

    key: bytes
    offset: int
    written: float
    row: Row

    @property
    def precedence(self) -> tuple[float, int]:
        """The pair that `moodwire.ingest.versions` orders by, with what 0.2.0's rows lack filled in."""
        row = self.row
        version = min(row.version, self.written) if row.tiebreak == NO_TIEBREAK else row.version
        return version, row.tiebreak if row.section in _DELETIONS_OF else DELETION

    @property
    def may_be_ahead(self) -> bool:
        """Whether a fast clock may have given it a version that is later than its own deletion's."""
        return self.row.tiebreak == NO_TIEBREAK or self.row.version > self.written


class Buffer:
    """Rows come from a log, each under a key of its own. `stale` has the keys that the log can now drop.

    Past a limit, the ids that were added longest ago go, and `evicted` counts their rows. `last_erasure` is
    the offset of the last erasure of a user, or -1.
    """

    def __init__(self, most_labels: int, most_sampled: int) -> None:
        self.stale: set[bytes] = set()
        self.sizes: Counter[str] = Counter()
        self.evicted: Counter[str] = Counter()
        self.last_erasure = -1
        self._limits = dict.fromkeys(SECTIONS, _MOST_DELETIONS) | {
            POST_LABELS: most_labels,
            QA_LABELS: most_labels,
            SAMPLE: most_sampled,
            ERASED_USERS: 2 * _MOST_DELETIONS,  # An erasure usually has two rows.
        }
        self._bytes: Counter[str] = Counter()
        self._by_id = {section: OrderedDict[bytes, tuple[LoggedRow, ...]]() for section in SECTIONS}
        self._sampled_ids: dict[bytes, list[bytes]] = {}
        self._removed_at = {section: deque[int](maxlen=_MOST_DELETIONS) for section in _DELETIONS_OF}

    def add(self, rows: Iterable[LoggedRow]) -> None:
        erased_before = self.last_erasure
        for logged in rows:
            self._put(logged)
            if logged.row.section == ERASED_USERS:
                self.last_erasure = logged.offset
            for section, deletions in _DELETIONS_OF.items():
                if logged.row.section == deletions:
                    self._remove_deleted(section, logged.row.id, logged.offset)
        if self.last_erasure != erased_before:
            erased = self._by_id[ERASED_USERS]
            for section in _DELETIONS_OF:
                for row in [row for row in self.rows(section) if row.user in erased]:
                    self._remove_deleted(section, row.id, self.last_erasure)
        for section, by_id in self._by_id.items():
            while self.sizes[section] > self._limits[section] or self._bytes[section] > MOST_BYTES:
                self.evicted[section] += self._remove(section, next(iter(by_id)))

    def rows(self, section: str) -> list[Row]:
        return [logged.row for of_id in self._by_id[section].values() for logged in of_id]

    def changes(self, section: str, since: int) -> int:
        """How many rows were added, corrected or deleted, from that offset of the log on."""
        added = sum(logged.offset >= since for of_id in self._by_id[section].values() for logged in of_id)
        return added + sum(offset >= since for offset in self._removed_at[section])

    def expire_sample(self, before: float) -> None:
        """Remove the sampled posts that were written before that time."""
        for id in list(self._by_id[SAMPLE]):
            self._remove(SAMPLE, id, lambda logged: logged.written < before)

    def _put(self, new: LoggedRow) -> None:
        row, by_id = new.row, self._by_id[new.row.section]
        old = next((each for each in by_id.get(row.id, ()) if each.row.annotator == row.annotator), None)
        if old and old.key == new.key:
            return
        if self._is_deleted(new) or (old and old.precedence > new.precedence):
            self.stale.add(new.key)
            return
        if old:
            if row.content and row.content == old.row.content:
                new.offset = old.offset  # A repeat is not a change.
            self._remove(row.section, row.id, lambda other: other is old)
        of_id = by_id[row.id] = (*by_id.pop(row.id, ()), new)
        self.stale.discard(new.key)
        self.sizes[row.section] += 1
        self._bytes[row.section] += len(row.content)
        if len(of_id) > _MOST_ANNOTATORS:
            self.evicted[row.section] += self._remove(row.section, row.id, lambda other: other is of_id[0])
        if row.section == SAMPLE and row.user:
            (ids := self._sampled_ids.setdefault(row.user, [])).append(row.id)
            if len(ids) > MOST_SAMPLED_PER_USER:
                self._remove(SAMPLE, ids[0])

    def _is_deleted(self, logged: LoggedRow) -> bool:
        row = logged.row
        if row.section not in _DELETIONS_OF:
            return False
        deletions = self._by_id[_DELETIONS_OF[row.section]].get(row.id, ())
        return any(
            _deletes(deletion, logged)
            for deletion in deletions + self._by_id[ERASED_USERS].get(row.user, ())
            if deletion.row.annotator in (b"", row.annotator)
        )

    def _remove_deleted(self, section: str, id: bytes, offset: int) -> None:
        if id in self._by_id[section]:
            self._removed_at[section].extend([offset] * self._remove(section, id, self._is_deleted))

    def _remove(self, section: str, id: bytes, unwanted: Callable[[LoggedRow], bool] = lambda _: True) -> int:
        """Remove some or all of an id's rows, and say how many."""
        of_id, kept = self._by_id[section][id], []
        for logged in of_id:
            if not unwanted(logged):
                kept.append(logged)
                continue
            self.stale.add(logged.key)
            self.sizes[section] -= 1
            self._bytes[section] -= len(logged.row.content)
            if section == SAMPLE and (user := logged.row.user):
                self._sampled_ids[user].remove(id)
                if not self._sampled_ids[user]:
                    del self._sampled_ids[user]
        if kept:
            self._by_id[section][id] = tuple(kept)
        else:
            del self._by_id[section][id]
        return len(of_id) - len(kept)


def _deletes(deletion: LoggedRow, logged: LoggedRow) -> bool:
    """Where a clock leaves it in doubt which came first, the row goes.

    The exception is a label that reached the log after its deletion, since a team may well label a post anew.
    """
    if deletion.precedence > logged.precedence:
        return True
    in_doubt = logged.may_be_ahead and deletion.precedence[0] + _DAY >= logged.precedence[0]
    relabelled = (
        logged.row.section != SAMPLE
        and deletion.row.section != ERASED_USERS
        and deletion.offset < logged.offset
    )
    return in_doubt and not relabelled
