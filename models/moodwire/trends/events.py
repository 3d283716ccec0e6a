"""Scored posts, deletions and erasures as compact arrays: all that trends are worked out from."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from moodwire.ingest.reading import Entry, Reader
from moodwire.messages.batch import Batch
from moodwire.messages.links import Link
from moodwire.numerics.kernels import Doubles, Hashes, Longs
from moodwire.text.tokens import combine

SLOT_SECONDS = 300
"""Time is cut into slots of this length. Texts are sampled, and alerts are tested, slot by slot."""

UNRATED, NEGATIVE, NEUTRAL, POSITIVE = range(4)
OWN_SENTIMENTS = 15
"""A row has two bits for each of so many subjects. Further subjects take the whole post's sentiment."""

POST_ROW = np.dtype(
    [
        ("key", "<u8"),  # a hash of the id
        ("author", "<u8"),  # a hash of the user, or 0
        ("time", "<f8"),
        ("version", "<f8"),
        ("tiebreak", "<u4"),
        ("subjects", "<u4"),  # a place in a list of sets. Set 0 is empty: such a row counts nowhere.
        ("sentiments", "<u4"),
        ("emotion", "<u2"),  # a place in a list of names, from 1
        ("model", "<u2"),  # a hash of the model's version
    ]
)
ERASURE_ROW = np.dtype([("key", "<u8"), ("version", "<f8")])
_FORMAT = 1
_NO_NAME = np.uint64(xxh3_64_intdigest(b""))

Rows = NDArray[Any]
SubjectSet = tuple[str, ...]
Excerpt = tuple[int, str, str]
"""A row's place, with its post's id and the start of its text."""

_read_links = Reader(Link)
_decode = msgspec.msgpack.Decoder(tuple[int, bytes, list[SubjectSet], list[str], list[Excerpt], bytes]).decode


@dataclass(frozen=True)
class TrendEvents:
    """Adding these to a tracker twice, or in another order, gives the same windows."""

    rows: Rows = field(default_factory=lambda: np.zeros(0, POST_ROW))
    subject_sets: Sequence[SubjectSet] = ((),)
    emotions: Sequence[str] = ()
    excerpts: Sequence[Excerpt] = ()
    erasures: Rows = field(default_factory=lambda: np.zeros(0, ERASURE_ROW))

    def __len__(self) -> int:
        return len(self.rows) + len(self.erasures)

    def packed(self, room: int) -> Iterator[bytes]:
        """As messages of `room` bytes at most."""
        parts = self.rows.data, self.subject_sets, self.emotions, self.excerpts, self.erasures.data
        message = msgspec.msgpack.encode((_FORMAT, *parts))
        if len(message) <= room or max(len(self.rows), len(self.erasures)) < 2:
            yield message
            return
        middle, (early, late) = len(self.rows) // 2, np.array_split(self.erasures, 2)
        yield from self._part(0, middle, early).packed(room)
        yield from self._part(middle, len(self.rows), late).packed(room)

    @classmethod
    def unpacked(cls, message: bytes) -> "TrendEvents":
        """Raises ValueError unless `packed` made the message."""
        version, packed_rows, sets, emotions, excerpts, erasures = _decode(message)
        rows = np.frombuffer(packed_rows, POST_ROW)
        if version != _FORMAT:
            raise ValueError(f"it has format {version}, which this release does not know")
        if (
            (rows["subjects"] >= len(sets)).any()
            or (rows["emotion"] > len(emotions)).any()
            or not all(0 <= place < len(rows) for place, _, _ in excerpts)
        ):
            raise ValueError("it is damaged")
        return cls(rows, sets, emotions, excerpts, np.frombuffer(erasures, ERASURE_ROW))

    def _part(self, start: int, end: int, erasures: Rows) -> "TrendEvents":
        rows = self.rows[start:end].copy()
        used = np.union1d([0], rows["subjects"])
        rows["subjects"] = used.searchsorted(rows["subjects"])
        sets = [self.subject_sets[place] for place in used.tolist()]
        excerpts = [(place - start, id, text) for place, id, text in self.excerpts if start <= place < end]
        return TrendEvents(rows, sets, self.emotions, excerpts, erasures)


def erasure_events(entries: Sequence[Entry[Link]]) -> TrendEvents:
    """The erasures among these links."""
    chosen = [entry for entry in entries if entry.deleted and entry.record and entry.record.erases_user]
    erasures = np.zeros(len(chosen), ERASURE_ROW)
    erasures["key"] = name_hashes([entry.user or "" for entry in chosen])
    erasures["version"] = array("d", [entry.version for entry in chosen])
    return TrendEvents(erasures=erasures)


def erasures_in(links: Batch) -> TrendEvents:
    """The same from messages. Most links are not even decoded, and bad ones are passed over."""
    places = [place for place, value in enumerate(links.values) if value and b"deleted" in value]
    values, timestamps = [links.values[at] for at in places], [links.timestamps[at] for at in places]
    entries, _ = _read_links(Batch(values, [None] * len(places), timestamps))
    return erasure_events(entries)


def name_hashes(names: Sequence[str]) -> Hashes:
    """The empty name has the hash 0. Checkpoints depend on these."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64, len(names)) ^ _NO_NAME


def numbers_of(times: Doubles, seconds: int) -> Longs:
    """The period of that length, counted from 1970, in which each time lies."""
    return np.floor(times / seconds).astype(np.int64)


def cell_keys(subjects: Hashes, numbers: Longs) -> Hashes:
    """A key for each pair of a subject and a period."""
    return combine(subjects, numbers.view(np.uint64))


def spread(sizes: Longs) -> tuple[Longs, Longs]:
    """For lists of these sizes laid end to end, each item's list and its position there.

    >>> [each.tolist() for each in spread(np.array([2, 0, 1]))]
    [[0, 0, 2], [0, 1, 0]]
    """
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
