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
from stream_app.printable import printable_json

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def write_results(results: Iterable[object], path: Path | None, inputs: Sequence[str] = ()) -> None:
    """Write structs or dictionaries to `path`, or to stdout if it is None. No input file is overwritten."""
    remaining, encode = iter(results), msgspec.json.Encoder().encode_lines
    with opened_output(path, inputs) as output:
        while lines := encode(islice(remaining, 4096)):
            if isinstance(output, CsvWriter):
                output.add(Page.of([], msgspec.json.Decoder().decode_lines(lines), output.delimiter))
            else:
                output.write(printable_json(lines))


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
    """Write to NAME.part, which takes the name once it is whole. A device or a pipe is written directly."""
    direct = path.is_relative_to("/dev") and not path.is_relative_to("/dev/shm")
    direct = direct or (path.exists() and not path.is_file())
    final = path.resolve()
    part = path if direct else final.with_name(final.name + ".part")
    try:
        file = part.open("wb")
    except OSError as error:
        raise UsageError(f"--output: cannot write {part}: {error.strerror}") from None
    if direct:
        with file:
            yield file
        return
    try:
        with file:
            if final.exists():
                shutil.copymode(final, part)
            yield file
        part.replace(final)
    finally:
        part.unlink(missing_ok=True)
