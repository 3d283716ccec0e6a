"""What `score` and `qa` share: files through a pipeline, and its results as JSON Lines or as a table."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import IO

import msgspec

from moodwire.ingest.definition import Kind
from moodwire.messages.batch import Pipeline, Refusal
from stream_app.files.inputs import FileBatch, FileOptions, Inputs, for_files
from stream_app.files.output import opened_output
from stream_app.files.result_table import CsvWriter, Page, Row, input_rows
from stream_app.printable import printable_json
from stream_app.terminal import announce_compiling, progress_bars, say


def run_pipeline(
    kind: Kind,
    build: Callable[[], Pipeline],
    files: Sequence[str],
    options: FileOptions,
    path: Path | None,
    keeps: bool,
) -> None:
    """A whole command. The pipeline, which `keeps` fields or not, is built once the files are found."""
    announce_compiling()
    # A bar would be torn by results on the same screen, and would hide what someone types.
    with progress_bars(wanted=bool(files) and bool(path or not sys.stdout.isatty())) as progress:
        inputs = Inputs(files, options, progress)
        pipeline, batches = build(), inputs.batches(kind, originals=keeps)
        with opened_output(path, inputs.files) as output:
            if isinstance(output, CsvWriter):
                inputs.process(
                    batches, partial(_page, pipeline, output.delimiter), output.add, with_chunks=True
                )
            else:
                inputs.process(batches, partial(_lines, pipeline), partial(_write, output))
            if not inputs.records:
                inputs.finish()  # A run that could read nothing replaces no earlier results.
    if inputs.skipped:
        say(f"Skipped {inputs.skipped:,} of the messages, which are of other kinds.")
    inputs.finish()


def _lines(pipeline: Pipeline, batch: FileBatch) -> tuple[Sequence[Refusal], bytes]:
    results = pipeline(batch)
    lines = [
        value or msgspec.json.encode({"id": key, "deleted": True})
        for key, value in zip(results.keys, results.values, strict=True)
    ]
    return results.refusals, printable_json(b"\n".join([*lines, b""]))


def _write(output: IO[bytes], lines: bytes) -> None:
    output.write(lines)
    output.flush()


def _page(pipeline: Pipeline, delimiter: str, batch: FileBatch) -> tuple[Sequence[Refusal], Page]:
    """A row for each result or refusal of each of the chunk's records, and one for a record with neither."""
    results, inputs = pipeline(batch), input_rows(batch.chunk)
    outcomes: list[tuple[int, Row]] = [
        (batch.origins[source], msgspec.json.decode(value) if value else {"id": key, "status": "deleted"})
        for key, value, source in zip(results.keys, results.values, results.sources, strict=True)
    ]
    for source, cause in results.refusals:
        outcomes.append((batch.origins[source], {"status": "error", "error": for_files(cause)}))
    skipped = set(range(len(inputs))).difference(map(itemgetter(0), outcomes))
    outcomes += [(place, {"status": "skipped"}) for place in skipped]
    outcomes.sort(key=itemgetter(0))
    given = [inputs[place] for place, _ in outcomes]
    return results.refusals, Page.of(given, [outcome for _, outcome in outcomes], delimiter)
