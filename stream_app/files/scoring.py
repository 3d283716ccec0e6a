"""Running files through a pipeline and writing its results, which is all that `score` and `qa` do."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from moodwire.ingest.definition import InputKind
from moodwire.messages.batch import Pipeline, Refusal, Results
from stream_app.files.inputs import FileBatch, FileOptions, Inputs
from stream_app.files.opening import Chunk, valid_text
from stream_app.files.output import ResultWriter, opened_output
from stream_app.files.problems import for_files
from stream_app.files.result_columns import MAX_JSON_COLUMNS, InputRows
from stream_app.terminal import announce_compiling, progress_bars, say

_encode = msgspec.json.Encoder().encode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def run_pipeline(
    kind: InputKind,
    build: Callable[[], Pipeline],
    files: Sequence[str],
    options: FileOptions,
    path: Path | None,
    keeps: bool,
) -> None:
    """The pipeline is built once the files are found. `keeps` says whether it copies any input fields."""
    announce_compiling()
    # A bar would be torn by results on the same screen, and would hide what someone types.
    with progress_bars(wanted=bool(files) and bool(path or not sys.stdout.isatty())) as progress:
        inputs = Inputs(files, options, progress)
        pipeline, batches = build(), inputs.batches(kind, originals=keeps)
        with opened_output(path, inputs.files) as writer:
            inputs.process(batches, partial(_page, pipeline, writer), writer.add, writer.shows_inputs)
            if not inputs.records:
                inputs.finish()  # A run that could read nothing replaces no earlier results.
    if inputs.skipped:
        say(f"Skipped {inputs.skipped:,} of the messages, which are of other kinds.")
    inputs.finish()


def _page(pipeline: Pipeline, writer: ResultWriter, batch: FileBatch) -> tuple[Sequence[Refusal], Any]:
    results = pipeline(batch)
    deleted = {"status": "deleted"} if writer.shows_inputs else {"deleted": True}
    lines = [
        value or _encode({"id": key} | deleted)
        for key, value in zip(results.keys, results.values, strict=True)
    ]
    if not writer.shows_inputs:
        return results.refusals, writer.page(lines)
    header, cells = _table_cells(batch.chunk) if batch.chunk.header else _json_cells(batch.chunk.values)
    places, lines = _rows(batch, results, lines, len(cells))
    typed = {name: [column[place] for place in places] for name, column in batch.chunk.typed.items()}
    return results.refusals, writer.page(lines, InputRows(header, [cells[at] for at in places], typed))


def _rows(
    batch: FileBatch, results: Results, lines: list[bytes], count: int
) -> tuple[list[int], list[bytes]]:
    """A row for each result or refusal, and one for a record with neither. Each has its record's place."""
    places = list(map(batch.origins.__getitem__, results.sources))
    if not results.refusals and places == list(range(count)):
        return places, lines
    rows = list(zip(places, lines, strict=True))
    for source, cause in results.refusals:
        rows.append((batch.origins[source], _encode({"status": "error", "error": for_files(cause)})))
    rows += [(place, b'{"status":"skipped"}') for place in set(range(count)) - {row[0] for row in rows}]
    rows.sort(key=itemgetter(0))
    return [row[0] for row in rows], [row[1] for row in rows]


def _table_cells(chunk: Chunk) -> tuple[list[str], Sequence[Sequence[str]]]:
    """A table's rows, all as wide as its header and in valid Unicode, under names that are distinct."""
    header, seen, width, rows = [], Counter[str](), len(chunk.header), chunk.cells
    for name in chunk.header:
        seen[name] += 1
        header.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    if set(map(len, rows)) != {width}:
        if overflows := any(any(row[width:]) for row in rows):
            header.append("(other cells)")
        rows = [[*[*row, *[""] * width][:width], *[",".join(row[width:])] * overflows] for row in rows]
    try:
        _encode(rows)
    except UnicodeError:
        rows = [[valid_text(cell) for cell in row] for row in rows]
    return header, rows


def _json_cells(values: Sequence[bytes]) -> tuple[list[str], Sequence[Sequence[str]]]:
    """A column for each field that any of the records has."""
    records = list(map(_fields_as_text, values))
    # One more than the limit is taken, so that the writer can tell that there were too many.
    header = list(islice(dict.fromkeys(chain.from_iterable(records)), MAX_JSON_COLUMNS + 1))
    return header, [[record.get(name, "") for name in header] for record in records]


def _fields_as_text(value: bytes) -> dict[str, str]:
    try:
        return {name: _as_cell(bytes(raw)) for name, raw in _decode_fields(value).items()}
    except (ValueError, RecursionError):
        return {"(not read)": value[:1000].decode(errors="replace")}


def _as_cell(raw: bytes) -> str:
    return msgspec.json.decode(raw, type=str) if raw[:1] == b'"' else "" if raw == b"null" else raw.decode()
