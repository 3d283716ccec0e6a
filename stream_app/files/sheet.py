"""Results as a table that is safe to open in a spreadsheet, with the input's own columns before them."""

import csv
import marshal
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import IO, Any

import msgspec

from moodwire.messages.framing import unwrapped
from stream_app.files.chunk import Chunk

Row = dict[str, Any]

# JSON may bring ever new fields, and each would widen every row.
_MOST_COLUMNS = 1000
_ORDER = (
    *("id", "user", "subject", "status", "sentiment", "score", "negative", "neutral", "positive"),
    *("subjective", "confidence", "keywords", "emotion", "emotion_", "topics", "subjects"),
    *("basis", "posts", "links", "influence", "model", "error"),
)
_needs_care = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]|^\\s*[-=+@－＝＋＠]|^\t").search
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_is_number = re.compile(r"[-+]?\d+([.,]\d+)?").fullmatch
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def safe(cell: Any) -> Any:
    """A cell that no spreadsheet runs as a formula, and no terminal obeys.

    >>> safe("=1+1"), safe("-5"), safe("@ada hi")
    ("'=1+1", '-5', "'@ada hi")
    """
    if type(cell) is not str or not _needs_care(cell) or _is_number(cell):
        return cell
    shown = _CONTROLS.sub("\ufffd", cell)
    return "'" + shown if _needs_care(shown) else shown


def result_cells(result: bytes) -> Row:
    """A result's fields, flat. Sentences and the weights of topics are left to the JSON."""
    fields: Row = msgspec.json.decode(result)
    fields |= fields.pop("polarity", None) or {}
    fields |= {f"emotion_{name}": share for name, share in (fields.pop("emotions", None) or {}).items()}
    for name, part in (("topics", "name"), ("keywords", "text"), ("subjects", None)):
        if name in fields:
            fields[name] = "; ".join([each[part] for each in fields[name]] if part else fields[name])
    for name in ("time", "kept", "sentences", "answer"):
        fields.pop(name, None)
    return fields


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


class Sheet:
    """Rows wait in a temporary file, since the columns are not all known until the last one."""

    def __init__(self, output: IO[str], delimiter: str) -> None:
        self._output, self._delimiter = output, delimiter
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._sizes: list[int] = []
        self._inputs: dict[str, Any] = {}
        self._results: dict[str, Any] = {}

    def add(self, inputs: Sequence[Row], outcomes: Mapping[int, Sequence[Row]]) -> None:
        """A row for each result of each input, and one that says "skipped" for an input with none."""
        rows = [
            (given, result)
            for place, given in enumerate(inputs)
            for result in outcomes.get(place) or [{"status": "skipped"}]
        ]
        for given, result in rows:
            if len(self._inputs) < _MOST_COLUMNS:
                self._inputs |= given
            self._results |= result
        self._sizes.append(self._spool.write(marshal.dumps(rows)))

    def close(self) -> None:
        inputs = list(self._inputs)[:_MOST_COLUMNS]
        taken = {name.lower() for name in inputs}
        if "status" in self._results:
            self._results["error"] = None
        results = sorted((name for name in self._results if name not in taken & {"id", "user"}), key=_rank)
        # Quoted, or a spreadsheet that splits at semicolons too would find formulas within cells.
        writer = csv.writer(self._output, delimiter=self._delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(
            map(safe, inputs + [f"moodwire_{name}" if name in taken else name for name in results])
        )
        with self._spool:
            self._spool.seek(0)
            for rows in map(marshal.loads, map(self._spool.read, self._sizes)):
                writer.writerows(
                    map(safe, (*map(given.get, inputs), *map(result.get, results))) for given, result in rows
                )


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
