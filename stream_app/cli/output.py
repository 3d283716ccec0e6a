"""Where a command's results go: stdout, a file of JSON Lines, or a table."""

import gzip
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from moodwire.errors import UsageError
from stream_app.files.sheet import Sheet

_DELIMITERS = {".csv": ",", ".tsv": "\t"}

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write here, not to stdout. A .csv or .tsv file gets a table, and any other JSON Lines.",
)


@contextmanager
def opened_output(path: Path | None, inputs: Sequence[str]) -> Iterator[IO[bytes] | Sheet]:
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".parquet"):
        raise UsageError(f"--output: {suffix} is not written; a spreadsheet opens .csv")
    if path.exists() and any(file != "-" and path.samefile(file) for file in inputs):
        raise UsageError(f"--output: {path} is also an input, which would be lost")
    try:
        stream: Any = gzip.open(path, "wb", 4) if name.endswith(".gz") else path.open("wb")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"--output: cannot write {path}: {error.strerror}") from None
    with stream:
        if suffix in _DELIMITERS:
            yield (sheet := Sheet(stream, _DELIMITERS[suffix]))
            sheet.close()
        else:
            yield stream
