"""Running counts for each subject's windows and slots. A post is added with +1, and taken back with -1."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Bools, Doubles, Hashes, Ints, Longs, kernel
from moodwire.numerics.record_index import RecordIndex, Records, grown
from moodwire.text.tokens import combine
from moodwire.trends.events import POSITIVE, SLOT_SECONDS, cell_keys, numbers_of

Arrays = dict[str, NDArray[Any]]

MOST_EXACT_USERS = 100_000
"""Past so many authors in a window, only a share of them is kept, and their number is estimated."""

_CELL = [("key", "<u8"), ("subject", "<u8"), ("number", "<i8")]
_WINDOW = np.dtype([*_CELL, ("users", "<i4"), ("halvings", "<u2"), ("changed", "<u2")])
_AUTHOR = np.dtype([("key", "<u8"), ("window", "<i4"), ("posts", "<i4")])
SLOT = np.dtype(
    [
        *_CELL,
        ("posts", "<i4"),
        ("sampled", "<u2"),  # the posts whose texts were looked at
        ("independent", "<u2"),  # of those, the ones that repeat neither an author nor a text
        ("rated", "<u2"),  # of those, the ones to which `model` gave a sentiment
        ("negative", "<u2"),
        ("model", "<u4"),
    ]
)
_FIRST_EMOTION = POSITIVE + 1
_ALL_KEYS = np.uint64(2**64 - 1)


class Mentions(NamedTuple):
    """One item for each pair of a post and one of its subjects."""

    subjects: Hashes
    times: Doubles
    authors: Hashes
    sentiments: Longs
    emotions: Longs


class WindowCounts:
    """`tallies` has a row for each of `cells`: its posts by sentiment, and then by emotion."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self.cells, self.authors = RecordIndex(_WINDOW), RecordIndex(_AUTHOR)
        self._tallies: Longs = np.zeros((1, _FIRST_EMOTION + 1), np.int64)

    def count(self, mentions: Mentions, change: int) -> None:
        places = _cells_of(self.cells, mentions, self.seconds)
        cells = self.cells.records
        self._reserve(len(cells), _FIRST_EMOTION + 1 + int(mentions.emotions.max()))
        _tally(self._tallies, cells, places, mentions.sentiments, mentions.emotions, change)

        keys = combine(cells["key"][places], mentions.authors)
        kept = (mentions.authors != 0) & (keys <= _ALL_KEYS >> cells["halvings"][places])
        found, _ = self.authors.place(keys[kept])
        _count_authors(self.authors.records, found, cells, places[kept], change)
        if change < 0:
            self.authors.remove(np.unique(found[self.authors.records["posts"][found] <= 0]))
        while len(crowded := np.unique(places[cells["users"][places] > MOST_EXACT_USERS])):
            self._halve(crowded)

    def tally(self, place: int) -> tuple[list[int], list[int], int]:
        """A window's posts by sentiment and by emotion, and its authors."""
        tallies, cell = self._tallies[place].tolist(), self.cells.records[place]
        users = int(cell["users"]) << int(cell["halvings"])
        return tallies[:_FIRST_EMOTION], tallies[_FIRST_EMOTION + 1 :], users

    def totals(self, start: float, end: float) -> dict[int, Longs]:
        """Each subject's posts by sentiment, in the windows that start from `start` up to `end`."""
        cells = self.cells.records
        starts = cells["number"] * self.seconds
        places = np.flatnonzero((starts >= start) & (starts < end) & (cells["key"] != 0))
        subjects, owners = np.unique(cells["subject"][places], return_inverse=True)
        totals = np.zeros((len(subjects), _FIRST_EMOTION), np.int64)
        np.add.at(totals, owners, self._tallies[places, :_FIRST_EMOTION])
        return dict(zip(subjects.tolist(), totals, strict=True))

    def forget(self, horizon: float, oldest: float) -> None:
        """No post up to `horizon` will be counted or taken back. Windows that end before `oldest` go."""
        cells = self.cells.records
        ends = (cells["number"] + 1) * self.seconds
        self._remove(ends <= horizon, (ends <= oldest) & (cells["changed"] == 0))

    def drop(self, subjects: Hashes) -> None:
        theirs = np.isin(self.cells.records["subject"], subjects)
        self._remove(theirs, theirs)

    def arrays(self) -> Arrays:
        cells = self.cells.records
        return {"windows": cells, "tallies": self._tallies[: len(cells)], "authors": self.authors.records}

    def restore(self, arrays: Arrays) -> None:
        places = restore_index(self.cells, arrays["windows"])
        tallies = arrays["tallies"].view(np.int64).reshape(len(places), -1)
        self._reserve(*tallies.shape)
        self._tallies[places, : tallies.shape[1]] = tallies
        restore_index(self.authors, arrays["authors"])
        self.authors.records["window"] = places[self.authors.records["window"]]

    def _remove(self, closed: Bools, gone: Bools) -> None:
        """Remove the authors of some windows, and some windows altogether."""
        _remove_where(self.authors, closed[self.authors.records["window"]])
        self._tallies[np.flatnonzero(gone)] = 0
        _remove_where(self.cells, gone)

    def _reserve(self, rows: int, columns: int) -> None:
        if rows > len(self._tallies):
            self._tallies = grown(self._tallies, 2 * rows)
        if columns > self._tallies.shape[1]:
            self._tallies = np.pad(self._tallies, [(0, 0), (0, columns - self._tallies.shape[1])])

    def _halve(self, windows: Ints) -> None:
        """Keep only the authors whose keys are in the lower half of those kept so far (Flajolet 1990)."""
        cells, authors = self.cells.records, self.authors.records
        cells["halvings"][windows] += 1
        dropped = np.flatnonzero(authors["key"] > (_ALL_KEYS >> cells["halvings"])[authors["window"]])
        cells["users"] -= np.bincount(authors["window"][dropped], minlength=len(cells)).astype(np.int32)
        self.authors.remove(dropped.astype(np.int32))


class SlotCounts:
    """Each subject's posts in each slot, and what its sample showed. This outlasts the sample's texts."""

    def __init__(self) -> None:
        self.cells = RecordIndex(SLOT)

    def count(self, mentions: Mentions, change: int) -> None:
        places = _cells_of(self.cells, mentions, SLOT_SECONDS)
        _add_posts(self.cells.records, places, change)

    def places(self, subject: int, first: int, end: int) -> Ints:
        """The places of a run of slots. An empty slot has place 0, whose record is all zeros."""
        return self.cells.find(cell_keys(np.full(end - first, subject, np.uint64), np.arange(first, end)))

    def between(self, subject: int, first: int, end: int) -> Records:
        return self.cells.records[self.places(subject, first, end)]

    def forget(self, oldest: float) -> None:
        _remove_where(self.cells, (self.cells.records["number"] + 1) * SLOT_SECONDS <= oldest)

    def drop(self, subjects: Hashes) -> None:
        _remove_where(self.cells, np.isin(self.cells.records["subject"], subjects))


def restore_index(index: RecordIndex, saved: NDArray[Any]) -> Ints:
    """Fill an empty index from the bytes of another's records, and give each record's new place."""
    records = saved.view(index.records.dtype)
    places, _ = index.place(records["key"].copy())
    index.records[places] = records
    return places


def _remove_where(index: RecordIndex, chosen: Bools) -> None:
    index.remove(np.flatnonzero(chosen & (index.records["key"] != 0)).astype(np.int32))


def _cells_of(cells: RecordIndex, mentions: Mentions, seconds: int) -> Ints:
    numbers = numbers_of(mentions.times, seconds)
    places, new = cells.place(cell_keys(mentions.subjects, numbers))
    if len(new):
        cells.records["subject"][places[new]] = mentions.subjects[new]
        cells.records["number"][places[new]] = numbers[new]
    return places


@kernel
def _tally(
    tallies: Longs, cells: Records, places: Ints, sentiments: Longs, emotions: Longs, change: int
) -> None:
    for at, place in enumerate(places):
        tallies[place, sentiments[at]] += change
        tallies[place, _FIRST_EMOTION + emotions[at]] += change
        cells[place].changed = 1


@kernel
def _count_authors(authors: Records, found: Ints, cells: Records, windows: Ints, change: int) -> None:
    for at, place in enumerate(found):
        author = authors[place]
        cells[windows[at]].users += int(author.posts + change > 0) - int(author.posts > 0)
        author.window, author.posts = windows[at], author.posts + change


@kernel
def _add_posts(cells: Records, places: Ints, change: int) -> None:
    for place in places:
        cells[place].posts += change
