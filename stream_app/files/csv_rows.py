"""CSV and TSV, read a block at a time. A row that cannot be read costs none of the rows after it."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from moodwire.ingest.reading import TOO_LARGE
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.columns import ColumnMapping, Layout
from stream_app.files.header import TITLE_ROWS, Header, check_header, find_header, missing_header
from stream_app.files.opening import Chunk, UnreadableFileError, lines_of

_DELIMITERS = "\t,;|"
# A table of one column has no delimiter, and a spreadsheet may leave the commas in its cells unquoted.
_NO_DELIMITER = "\x1f"
_MOST_LINES_TO_HEADER = 1000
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


class _Start(NamedTuple):
    """A table's first rows as one delimiter splits them, and the number of lines before each."""

    delimiter: str
    rows: list[list[str]]
    lines_before: list[int]

    @classmethod
    def of(cls, lines: Sequence[str], delimiter: str) -> "_Start":
        reader = csv.reader(lines[:_MOST_LINES_TO_HEADER], delimiter=delimiter, skipinitialspace=True)
        start = cls(delimiter, [], [0])
        with suppress(csv.Error):
            for row in islice(reader, 5 * TITLE_ROWS):
                start.rows.append(row)
                start.lines_before.append(reader.line_num)
        return start

    def fit(self) -> tuple[bool, int]:
        """Whether most rows are split into the same number of cells, and that number."""
        widths = [len(row) for row in self.rows if row and not row[0].startswith(("#", "%"))] or [0]
        usual = max(set(widths), key=lambda width: (widths.count(width), width))
        return usual > 1 and 2 * widths.count(usual) > len(widths), usual


def csv_rows(blocks: Iterable[bytes], layout: Layout) -> Iterator[Chunk]:
    parts, first_lines = map(_text_of, lines_of(blocks)), list[str]()
    for lines in parts:
        first_lines += lines
        start, header = _find_table(first_lines, layout)
        is_enough = sum(not line.isspace() for line in first_lines) > TITLE_ROWS
        if header or is_enough or len(first_lines) > _MOST_LINES_TO_HEADER:
            break
    if not any(map(str.strip, first_lines)):
        if any(any(map(str.strip, lines)) for lines in parts):
            raise UnreadableFileError(f"the first {_MOST_LINES_TO_HEADER:,} lines are empty")
        return
    if header is None:
        raise missing_header(start.rows, layout)
    check_header(header, layout)
    mapping = ColumnMapping(header.names, layout, " ".join(chain.from_iterable(header.above)))
    end = start.lines_before[header.first_record]
    parser = _RowParser(header.names, start.delimiter, _is_spaced(first_lines, start, header), end + 1)
    for part in chain([first_lines[end:]], parts, [None]):
        cells, numbers, causes = parser.rows(part)
        if cells:
            yield mapping.chunk(cells, numbers, causes)


def starts_with_header(block: bytes, layout: Layout, may_be_prose: bool) -> bool:
    """Whether a file whose name does not say what it is has a header on its first line, or needs none."""
    lines = _text_of(block.lstrip().splitlines()[:TITLE_ROWS])
    start, header = _find_table(lines, layout)
    if header is None or (header.above and layout.kind != "links"):
        return False
    # Prose may have the word "text" between two commas, or alone on a line, but hardly between two tabs.
    like_prose = start.delimiter != "\t" and (len(header.names) == 1 or _is_spaced(lines, start, header))
    return header.numbered or not (may_be_prose and like_prose)


def _find_table(lines: Sequence[str], layout: Layout) -> tuple[_Start, Header | None]:
    """Find the header, with the delimiter that fits the first rows best."""
    delimiters = _DELIMITERS + " " * (layout.kind == "links")
    starts = sorted((_Start.of(lines, each) for each in delimiters), key=_Start.fit, reverse=True)
    found = [(start, header) for start in starts if (header := find_header(start.rows, layout))]
    if not found:
        return starts[0], None
    start, header = min(
        found, key=lambda each: (each[1].first_record, not each[1].numbered and -len(each[1].names))
    )
    if len(header.names) == 1 or (header.numbered and layout.key_names == ["1"] and not start.fit()[0]):
        return start._replace(delimiter=_NO_DELIMITER), header._replace(names=header.names[:1])
    return start, header


def _is_spaced(lines: Sequence[str], start: _Start, header: Header) -> bool:
    """Whether a space follows each delimiter in the table's first row."""
    line = lines[start.lines_before[len(header.above) + 1] - 1]
    return start.delimiter == " " or line.count(start.delimiter + " ") >= max(1, len(header.names) - 1)


def _text_of(lines: Sequence[bytes]) -> list[str]:
    """Lines as the csv module takes them. Bytes that are not UTF-8 are marked, and refuse their row."""
    return [line.decode("utf-8", "surrogateescape") + "\n" for line in lines]


class _RowParser:
    """Parses lines into rows, and holds the lines of a row that has not ended yet."""

    def __init__(self, names: list[str], delimiter: str, spaced: bool, first_line: int) -> None:
        self._names, self._delimiter, self._spaced = names, delimiter, spaced
        self._held: list[str] = []
        self._first_line = first_line
        self._reread = 0

    def rows(self, lines: list[str] | None) -> _Rows:
        """The rows that these lines complete. None is the end of the file."""
        pending, rows = self._held + (lines or []), _Rows([], [], {})
        at = len(pending) if all(map(str.isspace, pending)) else 0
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
        lines = map(pending.__getitem__, range(start, len(pending)))
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=self._spaced, strict=True)
        at, first_name = start, self._names[0]
        try:
            for cells in reader:
                end = start + reader.line_num
                if end > at + 1 and self._is_bare_row(pending[at]) and self._is_bare_row(pending[at + 1]):
                    return at, end, False
                first = cells[0].strip() if cells else ""
                # Files that were joined end to end repeat their header.
                if (first or "".join(cells).strip()) and not (first_name in first and self._is_header(cells)):
                    rows.cells.append(cells)
                    rows.lines.append(self._first_line + at)
                at = end
        except csv.Error as error:
            return at, start + reader.line_num, "end of data" in str(error)
        return at, at, False

    def _is_header(self, cells: list[str]) -> bool:
        if self._names[0] == "1":  # These are the numbers of the columns.
            return False
        return len(cells) > 1 and [cell.lstrip("\ufeff").strip() for cell in cells] == self._names

    def _is_bare_row(self, line: str) -> bool:
        """Whether it is a whole row of TSV as it stands. Much TSV is written with no quoting at all."""
        return self._delimiter == "\t" and line.count("\t") == len(self._names) - 1

    def _take_alone(self, line: str, at: int, rows: _Rows) -> None:
        if not self._is_bare_row(line):
            rows.causes[len(rows.cells)] = TOO_LARGE if len(line) > MAX_MESSAGE_BYTES // 4 else _BAD_QUOTES
        rows.cells.append(line[:-1].split(self._delimiter))
        rows.lines.append(self._first_line + at)
