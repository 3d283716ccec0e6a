"""Results as a table that is safe to open in a spreadsheet, with the input's own columns before them."""

import codecs
import csv
import io
import marshal
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import IO, Any, NamedTuple

import msgspec

from moodwire.ingest.framing import unwrapped
from stream_app.files.chunk import Chunk

Row = dict[str, Any]
Columns = dict[str, list[Any]]

# JSON may bring ever new fields, and each would widen every row.
_MOST_COLUMNS = 1000
_WITHOUT_REFERENCES = 2  # The version of marshal that does not look for repeated objects.
_ORDER = (
    *("id", "user", "subject", "status", "sentiment", "score", "negative", "neutral", "positive"),
    *("subjective", "confidence", "keywords", "emotion", "emotion_", "topics", "subjects"),
    *("basis", "posts", "links", "influence", "model", "error"),
)
_LEFT_OUT = "time", "updated", "kept", "sentences", "answer"
_needs_care = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|^\\s*[-=+@－＝＋＠]|^\t"
).search
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_is_number = re.compile(r"[-+]?\d+([.,]\d+)?").fullmatch
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def safe(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula, and no terminal obeys.

    >>> safe("=1+1"), safe("-5"), safe("@ada hi")
    ("'=1+1", '-5', "'@ada hi")
    """
    if (cell[:1].isalnum() and cell.isprintable()) or not _needs_care(cell) or _is_number(cell):
        return cell
    shown = _CONTROLS.sub("\ufffd", cell)
    return "'" + shown if _needs_care(shown) else shown


def input_rows(chunk: Chunk) -> list[Row]:
    """Each record's columns: a table's cells, or the fields of its JSON."""
    if not chunk.header:
        return list(map(_json_cells, chunk.values))
    names = _distinct(chunk.header)
    rows = [dict(zip(names, cells, strict=False)) for cells in chunk.cells]
    for row, cells in zip(rows, chunk.cells, strict=True):
        if any(cells[len(names) :]):
            row["(other cells)"] = ",".join(cells[len(names) :])
    return rows


class Page(NamedTuple):
    """Some rows: as text under their own columns, and as cells, in case other pages bring more columns."""

    inputs: list[str]
    results: list[str]
    text: bytes
    cells: bytes

    @classmethod
    def of(cls, inputs: Sequence[Row], results: Sequence[Row], delimiter: str) -> "Page":
        """Each input's fields beside those of a result, as JSON gives them."""
        given, made = _safe_columns(_columns(inputs)), _safe_columns(_flattened(_columns(results)))
        names = list(given), _shown(given, made)
        return cls(
            *names, _text(given, made, *names, delimiter), marshal.dumps((given, made), _WITHOUT_REFERENCES)
        )


class CsvWriter:
    """Pages wait in a temporary file, since the columns are not all known until the last one."""

    def __init__(self, output: IO[bytes], delimiter: str) -> None:
        self._output, self.delimiter = output, delimiter
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._pages: list[tuple[list[list[str]], int, int]] = []
        self._inputs: dict[str, None] = {}
        self._results: dict[str, None] = {}

    def add(self, page: Page) -> None:
        if len(self._inputs) < _MOST_COLUMNS:
            self._inputs |= dict.fromkeys(page.inputs)
        self._results |= dict.fromkeys(page.results)
        names = [page.inputs, page.results]
        if self._pages and names == self._pages[-1][0]:
            names = self._pages[-1][0]
        self._pages.append((names, self._spool.write(page.text), self._spool.write(page.cells)))

    def close(self) -> None:
        inputs = list(self._inputs)[:_MOST_COLUMNS]
        results, taken = _shown(inputs, self._results), {name.lower() for name in inputs}
        header = inputs + [f"moodwire_{name}" if name in taken else name for name in results]
        # Excel takes a file for UTF-8 only if it has the byte-order mark.
        self._output.write(codecs.BOM_UTF8 + _written([map(safe, header)], self.delimiter))
        with self._spool:
            self._spool.seek(0)
            for names, *sizes in self._pages:
                text, cells = map(self._spool.read, sizes)
                if names != [inputs, results]:
                    given, made = marshal.loads(cells)
                    text = _text(given, made, inputs, results, self.delimiter)
                self._output.write(text)


def _columns(rows: Sequence[Row]) -> Columns:
    names = islice(dict.fromkeys(chain.from_iterable(rows)), _MOST_COLUMNS)
    return {name: list(map(dict.get, rows, repeat(name))) for name in names}


def _flattened(results: Columns) -> Columns:
    """Sentences and the weights of topics are left to the JSON."""
    for name, prefix in (("polarity", ""), ("emotions", "emotion_")):
        shares = _columns([each or {} for each in results.pop(name, ())])
        results |= {prefix + key: column for key, column in shares.items()}
    for name, part in (("topics", itemgetter("name")), ("keywords", itemgetter("text")), ("subjects", str)):
        if name in results:
            results[name] = ["; ".join(map(part, each or ())) for each in results[name]]
    return {name: column for name, column in results.items() if name not in _LEFT_OUT}


def _safe_columns(columns: Columns) -> Columns:
    """Cells repeat, and few need a change."""
    for name, column in columns.items():
        changes = {cell: shown for cell in set(column) if type(cell) is str and (shown := safe(cell)) != cell}
        if changes:
            columns[name] = [changes.get(cell, cell) for cell in column]
    return columns


def _shown(inputs: Iterable[str], results: Collection[str]) -> list[str]:
    """The results' columns in order, without an id or a user that the input shows already."""
    repeated = {name.lower() for name in inputs} & {"id", "user"}
    names = dict.fromkeys([*results, "error"] if "status" in results else results)
    return sorted((name for name in names if name not in repeated), key=_rank)


def _text(given: Columns, made: Columns, inputs: list[str], results: list[str], delimiter: str) -> bytes:
    blank = [None] * max(map(len, made.values()), default=0)
    columns = [given.get(name, blank) for name in inputs] + [made.get(name, blank) for name in results]
    return _written(zip(*columns, strict=True), delimiter)


def _written(rows: Iterable[Iterable[Any]], delimiter: str) -> bytes:
    text = io.StringIO()
    # Quoted, or a spreadsheet that splits at semicolons too would find formulas within cells.
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def _rank(name: str) -> int:
    return _ORDER.index(name if name in _ORDER else "emotion_")


def _distinct(header: Sequence[str]) -> list[str]:
    seen: defaultdict[str, int] = defaultdict(int)
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _json_cells(value: bytes) -> Row:
    try:
        return {name: _json_cell(bytes(raw)) for name, raw in _decode_fields(unwrapped(value) or b"").items()}
    except (ValueError, RecursionError):
        return {"(not read)": value[:1000].decode(errors="replace")}


def _json_cell(raw: bytes) -> str:
    return msgspec.json.decode(raw, type=str) if raw[:1] == b'"' else "" if raw == b"null" else raw.decode()
