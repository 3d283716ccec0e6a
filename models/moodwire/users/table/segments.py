"""Events packed as a segment: the form in which they travel, and in which the user-link table is stored.

A segment is a header, the rows, each name's hash, where each name ends, and the names' text in UTF-8.
Formats 1 and 2 differ in their rows.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import MoodwireError
from moodwire.users.table.events import ROW, EventKind, Events, as_deletions, subject_list, subjects_in
from moodwire.users.table.names import hashes_of
from moodwire.users.table.upgrade import FIRST_ROW, upgraded_rows

FORMAT = 2

_MARK = b"MWUE"
_HEADER = struct.Struct("<4sIII")  # mark, format, number of rows, number of names


def pack(events: Events, limit: int, on_cut: Callable[[], object] = lambda: None) -> Iterator[bytes]:
    """Segments of at most `limit` bytes that each stand alone.

    A post that does not fit even by itself loses its longest subjects. Any other row that does not fit is
    replaced by its deletion. `on_cut` is called for each such row.
    """
    if not len(events):
        return
    ends = np.fromiter(map(len, events.names), np.int64, len(events.names)).cumsum()
    if ends[-1] <= limit and len(segment := _packed(events, ends)) <= limit:
        yield segment
    elif len(events) > 1:
        for half in (slice(len(events) // 2), slice(len(events) // 2, None)):
            yield from pack(events.part(half), limit, on_cut)
    else:
        on_cut()
        yield _cut_to_fit(events, limit)


def format_of(segment: bytes) -> int:
    """The format that a segment is in, or 0 if it is no segment."""
    is_segment = len(segment) >= _HEADER.size and segment.startswith(_MARK)
    return _HEADER.unpack_from(segment)[1] if is_segment else 0


def unpack(segment: bytes, written_at: float) -> Events:
    """Kernels trust rows, so a segment that could lead them astray raises ValueError."""
    if not (version := format_of(segment)):
        raise ValueError("it is not a segment")
    if version > FORMAT:
        raise MoodwireError(f"the user-link table has format {version}, from a newer Moodwire")
    *_, row_count, name_count = _HEADER.unpack_from(segment)
    rows = np.frombuffer(segment, FIRST_ROW if version == 1 else ROW, row_count, start := _HEADER.size)
    hashes = np.frombuffer(segment, "<u8", name_count, start := start + rows.nbytes)
    ends = np.frombuffer(segment, "<u4", name_count, start := start + hashes.nbytes)
    text, named = segment[start + ends.nbytes :].decode(), np.concatenate([rows["source"], rows["target"]])
    sound = (
        ends[-1:].tolist() == [len(text)]
        and ((named >= 0) & (named < name_count)).all()
        and ((rows["kind"] > EventKind.EMPTY) & (rows["kind"] < len(EventKind)) & (rows["key"] != 0)).all()
        and np.isfinite(rows["time"]).all()
    )
    if not sound:
        raise ValueError("the segment is damaged")
    if version == 1:
        rows = upgraded_rows(rows, written_at)
    return Events(rows, _PackedNames(text, ends), hashes.copy())


def _packed(events: Events, ends: NDArray[Any]) -> bytes:
    arrays = events.rows, events.hashes.astype("<u8"), ends.astype("<u4")
    header = _HEADER.pack(_MARK, FORMAT, len(events), len(ends))
    return b"".join([header, *(each.tobytes() for each in arrays), "".join(events.names).encode()])


def _cut_to_fit(event: Events, limit: int) -> bytes:
    def packed(rows: NDArray[Any], names: list[str]) -> bytes:
        return _packed(Events(rows, names, hashes_of(names)), np.cumsum(list(map(len, names))))

    rows, segment = event.rows.copy(), packed(as_deletions(event.rows), [""])
    if rows["kind"][0] == EventKind.POST:
        author, target = event.names[rows["source"][0]], event.names[rows["target"][0]]
        rows["source"], rows["target"] = 0, 1
        subjects = sorted(subjects_in(target).items(), key=lambda item: len(item[0]))
        for count in range(1, len(subjects) + 1):
            if len(longer := packed(rows, [author, subject_list(dict(subjects[:count]))])) > limit:
                break
            segment = longer
    return segment


class _PackedNames(Sequence[str]):
    """A table knows most of a segment's names by their hashes, so only the others are ever cut out."""

    def __init__(self, text: str, ends: NDArray[np.uint32]) -> None:
        self._text, self._ends = text, ends.data

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, place: Any) -> str:
        return self._text[self._ends[place - 1] if place else 0 : self._ends[place]]
