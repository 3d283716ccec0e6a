"""Events packed as a segment: the form in which they travel, and in which the user-link table is stored.

A segment is a header, the rows, each name's hash, where each name ends, and the names' text in UTF-8.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import MoodwireError
from moodwire.users.table.events import ROW, Events, Kind

_MARK, _FORMAT = b"MWUE", 1
_HEADER = struct.Struct("<4sIII")  # mark, format, number of rows, number of names


def pack(events: Events, limit: int) -> Iterator[bytes]:
    """Segments that each stand alone, of at most `limit` bytes unless a single row needs more."""
    ends = np.fromiter(map(len, events.names), "<u4", len(events.names)).cumsum(dtype="<u4")
    arrays = events.rows.tobytes(), events.hashes.astype("<u8").tobytes(), ends.tobytes()
    header = _HEADER.pack(_MARK, _FORMAT, len(events), len(ends))
    segment = b"".join([header, *arrays, "".join(events.names).encode()])
    if len(segment) > limit and len(events) > 1:
        yield from pack(events.part(slice(len(events) // 2)), limit)
        yield from pack(events.part(slice(len(events) // 2, None)), limit)
    elif len(events):
        yield segment


def unpack(segment: bytes) -> Events:
    """Kernels trust rows, so a segment that could lead them astray raises ValueError."""
    if len(segment) < _HEADER.size or not segment.startswith(_MARK):
        raise ValueError("it is not a segment")
    _, version, row_count, name_count = _HEADER.unpack_from(segment)
    if version > _FORMAT:
        raise MoodwireError(f"the user-link table has format {version}, from a newer Moodwire")
    rows = np.frombuffer(segment, ROW, row_count, start := _HEADER.size)
    hashes = np.frombuffer(segment, "<u8", name_count, start := start + rows.nbytes)
    ends = np.frombuffer(segment, "<u4", name_count, start := start + hashes.nbytes)
    text, named = segment[start + ends.nbytes :].decode(), np.concatenate([rows["source"], rows["target"]])
    sound = (
        ends[-1:].tolist() == [len(text)]
        and ((named >= 0) & (named < name_count)).all()
        and ((rows["kind"] > Kind.EMPTY) & (rows["kind"] <= Kind.ERASURE) & (rows["key"] != 0)).all()
        and np.isfinite(rows["time"]).all()
    )
    if not sound:
        raise ValueError("the segment is damaged")
    return Events(rows, _PackedNames(text, ends), hashes.copy())


class _PackedNames(Sequence[str]):
    """A table knows most of a segment's names by their hashes, so only the others are ever cut out."""

    def __init__(self, text: str, ends: NDArray[np.uint32]) -> None:
        self._text, self._ends = text, ends.data

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, place: Any) -> str:
        return self._text[self._ends[place - 1] if place else 0 : self._ends[place]]
