"""The newest version of each post, by which a repeat, an edit or a deletion is known for what it is."""

import math
from collections.abc import Callable, Container, Sequence
from itertools import chain

import msgspec
import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Hashes, Ints, Longs, kernel
from moodwire.numerics.record_index import RecordIndex
from moodwire.trends.counts import Arrays, Mentions, restore_index
from moodwire.trends.events import (
    ERASURE_ROW,
    OWN_SENTIMENTS,
    POST_ROW,
    Rows,
    SubjectSet,
    TrendEvents,
    name_hashes,
)

_MOST_EMOTIONS = 256
# Posts that are only this old are never taken for late, so that a burst or a fast clock shuts nobody out.
_NEVER_LATE_SECONDS = 60


class PostTable:
    """It holds hashes and numbers, and no post's id, author or words.

    A subject that `admit` refuses is held as the empty name, and posts do not count toward it.
    """

    def __init__(self, admit: Callable[[str], bool]) -> None:
        self.posts, self.erasures = RecordIndex(POST_ROW), RecordIndex(ERASURE_ROW)
        self.emotions: dict[str, int] = {}
        self.sets: dict[SubjectSet, int] = {(): 0}
        self.horizon = -math.inf
        """Posts up to this time have been forgotten. One that comes now may be a repeat, and is left out."""
        self.late = 0
        self._admit = admit
        self._bounds = np.zeros(2, np.int64)
        self._subjects: Hashes = np.zeros(0, np.uint64)

    def add(self, events: TrendEvents) -> tuple[Rows, Rows]:
        """The rows that now count and did not, and those that did and no longer do."""
        rows = events.rows.copy()
        sets = [tuple(name if self._admit(name) else "" for name in names) for names in events.subject_sets]
        rows["subjects"] = self._set_numbers(sets)[rows["subjects"]]
        rows["emotion"] = np.array([0, *map(self._emotion_number, events.emotions)])[rows["emotion"]]
        if self.erasures.count:
            erasures = self.erasures.records[self.erasures.find(rows["author"].copy())]
            _blank(rows, (erasures["key"] != 0) & (rows["version"] <= erasures["version"]))
        if self.horizon > -math.inf and (late := _ages(rows) <= self.horizon).any():
            self.late += int(np.count_nonzero(rows["subjects"][late]))
            _blank(rows, late)
        places, new = self.posts.place(rows["key"].copy())
        self.posts.records["version"][places[new]] = -np.inf
        return _keep_newest(self.posts.records, places, rows)

    def erase(self, erasures: Rows, now: float) -> Rows:
        """Take back each user's posts up to the erasure, and any dated ahead of `now`. Give their rows."""
        places, new = self.erasures.place(erasures["key"].copy())
        known, rows = self.erasures.records, self.posts.records
        known["version"][places[new]] = -np.inf
        np.maximum.at(known["version"], places, erasures["version"])
        theirs = np.flatnonzero(np.isin(rows["author"], erasures["key"]))
        versions, limits = (
            rows["version"][theirs],
            known["version"][self.erasures.find(rows["author"][theirs])],
        )
        theirs = theirs[(versions <= limits) | (versions > now)]
        erased = rows[theirs]
        _blank(rows, theirs)
        return erased

    def standing(self, rows: Rows) -> tuple[Bools, Rows]:
        """Which of these versions are the newest of their posts, and count; and their rows here."""
        held = self.posts.records[self.posts.find(rows["key"].copy())]
        same = (held["version"] == rows["version"]) & (held["tiebreak"] == rows["tiebreak"])
        chosen = same & (held["subjects"] != 0)
        return chosen, held[chosen]

    def mentions(self, rows: Rows) -> tuple[Ints, Mentions]:
        """The rows' pairs of a post and an admitted subject, and the row that each is of."""
        return _mentions(rows, self._bounds, self._subjects)

    def forget(self, share: float, now: float) -> int:
        """Forget that share of the posts, the oldest, and say how many they were. Their counts stay."""
        rows, erasures = self.posts.records, self.erasures.records
        used, ages = rows["key"] != 0, _ages(rows)
        some = np.concatenate(
            [
                each[:: len(each) // 10_000 + 1]
                for each in (ages[used], erasures["version"][erasures["key"] != 0])
            ]
        )
        limit = float(np.quantile(some, share, method="higher"))
        old = np.flatnonzero(used & (ages <= limit)).astype(np.int32)
        self.posts.remove(old)
        self.horizon = max(self.horizon, min(limit, now - _NEVER_LATE_SECONDS))
        spent = (erasures["key"] != 0) & (erasures["version"] <= self.horizon)
        self.erasures.remove(np.flatnonzero(spent).astype(np.int32))
        return len(old)

    def renumber_sets(self, subjects: Container[str]) -> None:
        """Drop the sets that no row has. From now on, the rows count only toward these subjects."""
        rows = self.posts.records
        sets = [tuple(name if name in subjects else "" for name in names) for names in self.sets]
        used = np.flatnonzero(np.bincount(rows["subjects"]))
        self.sets, self._bounds, self._subjects = {(): 0}, self._bounds[:2], self._subjects[:0]
        numbers = np.zeros(len(sets), np.uint32)
        numbers[used] = self._set_numbers([sets[number] for number in used.tolist()])
        rows["subjects"] = numbers[rows["subjects"]]

    def arrays(self) -> Arrays:
        names = msgspec.msgpack.encode((list(self.sets), list(self.emotions), self.horizon))
        return {
            "posts": self.posts.records,
            "erasures": self.erasures.records,
            "names": np.frombuffer(names, np.uint8),
        }

    def restore(self, arrays: Arrays) -> None:
        kind = tuple[list[SubjectSet], list[str], float]
        sets, emotions, self.horizon = msgspec.msgpack.decode(arrays["names"].data, type=kind)
        self._set_numbers(sets)
        self.emotions = {name: number for number, name in enumerate(emotions, 1)}
        restore_index(self.posts, arrays["posts"])
        restore_index(self.erasures, arrays["erasures"])

    def _set_numbers(self, sets: Sequence[SubjectSet]) -> Ints:
        if new := [names for names in dict.fromkeys(sets) if names not in self.sets]:
            self.sets.update({names: number for number, names in enumerate(new, len(self.sets))})
            self._subjects = np.append(self._subjects, name_hashes(list(chain.from_iterable(new))))
            self._bounds = np.append(self._bounds, self._bounds[-1] + np.cumsum(list(map(len, new))))
        return np.array([self.sets[names] for names in sets], np.int32)

    def _emotion_number(self, name: str) -> int:
        if len(self.emotions) < _MOST_EMOTIONS:
            self.emotions.setdefault(name, len(self.emotions) + 1)
        return self.emotions.get(name, 0)


def _ages(rows: Rows) -> Doubles:
    """A version is never later than its message, so a post dated ahead grows old like any other."""
    return np.asarray(np.minimum(rows["time"], rows["version"]))


def _blank(rows: Rows, chosen: Rows) -> None:
    """Such a row counts nowhere, but still outranks its post's older versions."""
    rows["subjects"][chosen] = rows["author"][chosen] = 0


@kernel
def _keep_newest(held: Rows, places: Ints, rows: Rows) -> tuple[Rows, Rows]:
    """Versions are ordered as in `moodwire.ingest.versions`. One that is scored anew takes the new scores."""
    gained, lost, count = np.empty_like(rows), np.empty_like(rows), 0
    for at, place in enumerate(places):
        old, new = held[place], rows[at]
        if (new.version, new.tiebreak) == (old.version, old.tiebreak):
            wins = old.subjects != 0 and (new.model != old.model or new.subjects != old.subjects)
        else:
            wins = (new.version, new.tiebreak) > (old.version, old.tiebreak)
        if wins:
            gained[count], lost[count] = new, old
            held[place] = new
            count += 1
    return gained[:count], lost[:count]


@kernel
def _mentions(rows: Rows, bounds: Longs, subjects: Hashes) -> tuple[Ints, Mentions]:
    size = 0
    for row in rows:
        size += bounds[row.subjects + 1] - bounds[row.subjects]
    owners, times = np.empty(size, np.int32), np.empty(size, np.float64)
    about, authors = np.empty(size, np.uint64), np.empty(size, np.uint64)
    sentiments, emotions = np.empty(size, np.int64), np.empty(size, np.int64)
    count = 0
    for owner, row in enumerate(rows):
        first = bounds[row.subjects]
        for position in range(bounds[row.subjects + 1] - first):
            if subjects[first + position]:
                owners[count], about[count], times[count] = owner, subjects[first + position], row.time
                authors[count], emotions[count] = row.author, row.emotion
                sentiments[count] = row.sentiments >> 2 * min(position, OWN_SENTIMENTS) & 3
                count += 1
    found = Mentions(about[:count], times[:count], authors[:count], sentiments[:count], emotions[:count])
    return owners[:count], found
