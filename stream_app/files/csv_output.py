"""Results as CSV or TSV, with the input's own columns before them."""

import codecs
import re
import tempfile
from collections.abc import Collection, Sequence
from itertools import chain, repeat
from typing import IO, NamedTuple

import msgspec
import numpy as np

from moodwire.frames import BY_SUBJECT, column_name
from moodwire.messages.posts import TargetScore
from moodwire.numerics.hash_table import first_places
from moodwire.numerics.kernels import Ints
from stream_app.files.csv_cells import JsonValues, character_classes, csv_rows, find_values
from stream_app.files.result_columns import MAX_JSON_COLUMNS, TOO_MANY_COLUMNS, InputRows, result_name
from stream_app.terminal import say

# The columns of a result come in this order, and then any others. An ending of _ stands for a group.
_ORDER = (
    *("id", "user", "subject", "status", "sentiment", "score", "negative", "neutral", "positive"),
    *("subjective", "confidence", "keywords", "emotion", "emotion_", "category", "category_", "topics"),
    *("subjects", "targets", "target_", "language", "basis", "posts", "links", "influence", "model", "error"),
)

# With more subjects than this, none has a column of its own.
_MOST_SUBJECTS = 100

_KEY = re.compile(rb'"(?:[^"\\]|\\.)*"')
_CELL = re.compile(rb'((?:"[^"]*")+|[^,\t\r\n]+)')
_encode = msgspec.json.Encoder().encode


class _Targets(msgspec.Struct, gc=False):
    targets: list[TargetScore] | None = None


_decode_targets = msgspec.json.Decoder(_Targets).decode


class CsvPage(NamedTuple):
    """Some rows, the names of their columns, and their subjects, up to one more than the limit."""

    inputs: Sequence[str]
    results: Sequence[str]
    text: bytes
    subjects: Sequence[str] = ()


class CsvWriter:
    """Pages wait in a temporary file, since the columns are not all known until the last one."""

    shows_inputs = True

    def __init__(self, file: IO[bytes], delimiter: bytes) -> None:
        self._file, self._delimiter = file, delimiter
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._pages: list[tuple[tuple[Sequence[str], Sequence[str]], int]] = []
        self._inputs: dict[str, None] = {}
        self._results: dict[str, None] = {}
        self._subjects: set[str] = set()

    def page(self, results: Sequence[bytes], inputs: InputRows | None = None) -> CsvPage:
        header = list(inputs.header) if inputs else []
        results, subjects = _with_a_field_by_subject(results)
        given = map(_encode, inputs.cells) if inputs else repeat(b"")
        json = b"".join(chain.from_iterable(zip(given, results, repeat(b"\n"), strict=False)))
        values = find_values(np.frombuffer(json, np.uint8), len(results))
        # The first value of each path stands for the others.
        firsts = first_places(values.paths)
        examples = np.flatnonzero(firsts == np.arange(len(firsts), dtype=np.int32))
        names = {at: _column_of(json, values, at) for at in examples.tolist() if values.outer[at] > 0}
        shown = _in_order([name for name in names.values() if name], header)
        columns = np.full(len(firsts), -1, np.int32)
        columns[examples] = -1 - values.outer[examples]
        for at, name in names.items():
            columns[at] = len(header) + shown.index(name) if name in shown else -1
        return CsvPage(
            header, shown, self._rows(json, values, columns[firsts], len(header) + len(shown)), subjects
        )

    def add(self, page: CsvPage) -> None:
        if len(self._inputs) <= MAX_JSON_COLUMNS:
            self._inputs |= dict.fromkeys(page.inputs)
        if len(self._subjects) <= _MOST_SUBJECTS:
            self._subjects.update(page.subjects)
        self._results |= dict.fromkeys(name for name in page.results if self._is_shown(name))
        names = page.inputs, page.results
        if self._pages and names == self._pages[-1][0]:
            names = self._pages[-1][0]  # One copy serves them all.
        self._pages.append((names, self._spool.write(page.text)))

    def close(self) -> None:
        inputs = list(self._inputs)
        results = _in_order(list(filter(self._is_shown, self._results)), inputs)
        if len(self._subjects) > _MOST_SUBJECTS:
            say(f"With over {_MOST_SUBJECTS} subjects, none has its own column. See the column targets.")
        if len(inputs) > MAX_JSON_COLUMNS:
            say(TOO_MANY_COLUMNS)
        header = _encode(inputs + [result_name(name, inputs) for name in results]) + b"\n"
        values = find_values(np.frombuffer(header, np.uint8), 1)
        # Excel takes a file for UTF-8 only if it has the byte-order mark.
        self._file.write(codecs.BOM_UTF8 + self._rows(header, values, -1 - values.outer, len(values.outer)))
        with self._spool:
            self._spool.seek(0)
            for names, size in self._pages:
                text = self._spool.read(size)
                self._file.write(
                    text
                    if names == (inputs, results)
                    else self._widened(CsvPage(*names, text), inputs, results)
                )

    def _is_shown(self, column: str) -> bool:
        return len(self._subjects) <= _MOST_SUBJECTS or not column.startswith("target_")

    def _rows(self, json: bytes, values: JsonValues, columns: Ints, width: int) -> bytes:
        data = np.frombuffer(json, np.uint8)
        return csv_rows(data, values, columns, width, ord(self._delimiter), character_classes()).tobytes()

    def _widened(self, page: CsvPage, inputs: list[str], results: list[str]) -> bytes:
        """A page's rows under all of the table's columns."""
        cells, width = _CELL.findall(page.text), len(page.inputs) + len(page.results)
        columns = iter([cells[place::width] for place in range(width)])
        given, made = (dict(zip(names, columns, strict=False)) for names in (page.inputs, page.results))
        blank = [b'""'] * (len(cells) // max(width, 1))
        wanted = [given.get(name, blank) for name in inputs] + [made.get(name, blank) for name in results]
        return b"".join(self._delimiter.join(row) + b"\r\n" for row in zip(*wanted, strict=True))


def _with_a_field_by_subject(results: Sequence[bytes]) -> tuple[Sequence[bytes], list[str]]:
    toward = {
        row: {each.subject: each.sentiment for each in _decode_targets(result).targets or ()}
        for row, result in enumerate(results)
        if b'"targets":[{' in result
    }
    subjects = sorted({subject for each in toward.values() for subject in each})[: _MOST_SUBJECTS + 1]
    if not 0 < len(subjects) <= _MOST_SUBJECTS:
        return results, subjects
    widened = list(results)
    for row, each in toward.items():
        widened[row] = b"%b,%b:%b}" % (results[row][:-1], _encode(BY_SUBJECT), _encode(each))
    return widened, subjects


def _column_of(json: bytes, values: JsonValues, at: int) -> str | None:
    """The column for a result's value, or None if it is left to the JSON."""
    field, inner = (
        msgspec.json.decode(key[0], type=str) if start >= 0 and (key := _KEY.match(json, start)) else ""
        for start in (values.outer[at], values.inner[at])
    )
    return column_name(field, inner)


def _in_order(results: Collection[str], inputs: Sequence[str]) -> list[str]:
    names = dict.fromkeys([*results, "error"] if "status" in results else results)
    shown = [name for name in names if result_name(name, inputs)]
    return sorted(shown, key=_rank) if names.keys() & {"status", "basis"} else shown


def _rank(name: str) -> tuple[int, str]:
    group = name if name in _ORDER else name.partition("_")[0] + "_"
    return _ORDER.index(group if group in _ORDER else "influence"), name if group == "target_" else ""
