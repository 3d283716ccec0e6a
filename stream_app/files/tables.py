"""CSV and TSV, read a block at a time. A row that cannot be read costs none of the rows after it."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from moodwire.ingest.reading import TOO_LARGE
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.chunk import WRONG_ENCODING, Chunk, UnreadableFileError
from stream_app.files.columns import Columns, Layout
from stream_app.files.header import TITLE_ROWS, Header, find_header, likely_header
from stream_app.files.opening import lines_of

# A row past the limit of a message is still read to its end, so that its lines are not taken for rows.
_ROW_CHARACTERS = 8 * MAX_MESSAGE_BYTES
# After a quote that never closes, what followed it is read again. This bounds the lines read twice.
_REREAD_LINES = 1_000_000
_BAD_QUOTES = 'a quote is never closed, or more follows it in its cell; write a quote within a cell as ""'

csv.field_size_limit(2 * _ROW_CHARACTERS)


class _Rows(NamedTuple):
    cells: list[list[str]]
    lines: list[int]
    causes: dict[int, str]


def table_rows(blocks: Iterable[bytes], layout: Layout) -> Iterator[Chunk]:
    parts = map(text_of, lines_of(blocks))
    start: list[str] = []
    header = None
    for lines in parts:
        start += lines
        header = find_header(start, layout.key_names)
        if header or sum(not line.isspace() for line in start) > TITLE_ROWS or len(start) > 10_000:
            break
    if header is None:
        if any(map(str.strip, start)):
            raise UnreadableFileError(_no_header(start, layout))
        return
    if not _is_encodable("".join(header.names)):
        raise UnreadableFileError(f"in the header, {WRONG_ENCODING}")
    columns, parser = Columns(header.names, layout), _Parser(header)
    for part in chain([start[header.end :]], parts, [None]):
        cells, numbers, causes = parser.rows(part)
        if cells:
            yield Chunk(columns.messages(cells, causes), numbers, header.names, cells)


def text_of(lines: Sequence[bytes]) -> list[str]:
    """Lines as the csv module takes them. Bytes that are not UTF-8 are marked, and refuse their row."""
    return [line.decode(errors="surrogateescape") + "\n" for line in lines]


class _Parser:
    """Holds the lines of a row that has not ended yet."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._held: list[str] = []
        self._first_line = header.end + 1
        self._reread = 0

    def rows(self, lines: list[str] | None) -> _Rows:
        """The rows that these lines complete. None is the end of the file."""
        pending, rows, at = self._held + (lines or []), _Rows([], [], {}), 0
        while at < len(pending):
            at, reached, ran_out = self._read(pending, at, rows)
            if at == len(pending):
                break
            if ran_out and lines is not None and sum(map(len, pending[at:])) < _ROW_CHARACTERS:
                break
            self._reread += reached - at - 1
            if self._reread > _REREAD_LINES:
                raise UnreadableFileError(f"at line {self._first_line + at}, {_BAD_QUOTES}")
            self._take_alone(pending[at], at, rows)
            at += 1
        self._held, self._first_line = pending[at:], self._first_line + at
        return rows

    def _read(self, pending: list[str], start: int, rows: _Rows) -> tuple[int, int, bool]:
        """Read rows until one fails. Give its first line, the line reached, and whether the lines ran out."""
        names, delimiter, spaced, _ = self._header
        lines = map(pending.__getitem__, range(start, len(pending)))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
        at, first_name = start, names[0]
        try:
            for cells in reader:
                end = start + reader.line_num
                if end > at + 1 and self._is_bare_row(pending[at]) and self._is_bare_row(pending[at + 1]):
                    return at, end, False
                # Files that were joined end to end repeat their header.
                repeats = cells and cells[0].lstrip("\ufeff").strip() == first_name and self._is_header(cells)
                if not repeats and "".join(cells).strip():
                    rows.cells.append(cells)
                    rows.lines.append(self._first_line + at)
                at = end
        except csv.Error as error:
            return at, start + reader.line_num, "end of data" in str(error)
        return at, at, False

    def _is_header(self, cells: list[str]) -> bool:
        return len(cells) > 1 and [cell.strip() for cell in cells[1:]] == self._header.names[1:]

    def _is_bare_row(self, line: str) -> bool:
        """Whether it is a whole row of TSV as it stands. Much TSV is written with no quoting at all."""
        return self._header.delimiter == "\t" and line.count("\t") == len(self._header.names) - 1

    def _take_alone(self, line: str, at: int, rows: _Rows) -> None:
        if not self._is_bare_row(line):
            rows.causes[len(rows.cells)] = TOO_LARGE if len(line) > MAX_MESSAGE_BYTES // 4 else _BAD_QUOTES
        rows.cells.append(line[:-1].split(self._header.delimiter))
        rows.lines.append(self._first_line + at)


def _is_encodable(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _no_header(lines: Sequence[str], layout: Layout) -> str:
    names = ", ".join(filter(None, likely_header(lines)[:30]))
    if not _is_encodable(names):
        return f"in the header, {WRONG_ENCODING}"
    return (
        f"no column is named {' or '.join(layout.key_names)}{names and f'; the first row has {names}'}. "
        f"Name the right one with --{layout.key_fields[0]}-column, or add a header"
    )
