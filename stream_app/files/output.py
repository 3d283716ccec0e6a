"""Where a command's results go: stdout, a file of JSON Lines, or a table."""

import gzip
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import msgspec

from moodwire.errors import UsageError
from stream_app.files.result_table import CsvWriter, Page

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def write_results(results: Iterable[object], path: Path | None, inputs: Sequence[str] = ()) -> None:
    """Write structs or dictionaries to `path`, or to stdout if it is None. No input file is overwritten."""
    remaining, encode = iter(results), msgspec.json.Encoder().encode_lines
    with opened_output(path, inputs) as output:
        while lines := encode(islice(remaining, 4096)):
            if isinstance(output, CsvWriter):
                output.add(Page.of([], msgspec.json.Decoder().decode_lines(lines), output.delimiter))
            else:
                output.write(lines)


@contextmanager
def opened_output(path: Path | None, inputs: Sequence[str]) -> Iterator[IO[bytes] | CsvWriter]:
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    name = path.name.lower()
    suffix, zipped = Path(name.removesuffix(".gz")).suffix, name.endswith(".gz")
    if suffix in (".xlsx", ".xls", ".ods", ".parquet"):
        raise UsageError(f"--output: {suffix} is not written; a spreadsheet opens .csv")
    if path.exists() and any(file != "-" and path.samefile(file) for file in inputs):
        raise UsageError(f"--output: {path} is also an input, which would be lost")
    stream: Any
    with _replacing(path) as file, gzip.GzipFile(path.name, "wb", 4, file) if zipped else file as stream:
        if suffix in _DELIMITERS:
            yield (sheet := CsvWriter(stream, _DELIMITERS[suffix]))
            sheet.close()
        else:
            yield stream


@contextmanager
def _replacing(path: Path) -> Iterator[Any]:
    """A file that is there stays until the new one, NAME.part, is whole."""
    old = (
        path.resolve() if path.is_file() and path.stat().st_size and not path.is_relative_to("/dev") else None
    )
    new = old.with_name(old.name + ".part") if old else path
    try:
        file = new.open("wb")
    except OSError as error:
        raise UsageError(f"--output: cannot write {new}: {error.strerror}") from None
    try:
        with file:
            if old:
                shutil.copymode(old, new)
            yield file
    except BaseException:
        if old and not new.stat().st_size:
            new.unlink()
        raise
    if old:
        new.replace(old)
