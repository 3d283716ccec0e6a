"""Where a command's results go: stdout, or a file of JSON Lines, CSV or Parquet."""

import gzip
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, Protocol

import msgspec

from moodwire.errors import UsageError
from stream_app.files.result_columns import InputRows
from stream_app.printable import printable_json

_DELIMITERS = {".csv": b",", ".tsv": b"\t"}
_PAGE_ROWS = 2048


class ResultWriter(Protocol):
    """Pages are made from results in JSON, in any process, and then added in order."""

    shows_inputs: bool

    def page(self, results: Sequence[bytes], inputs: InputRows | None = None) -> Any: ...
    def add(self, page: Any) -> None: ...
    def close(self) -> None: ...


class JsonLinesWriter:
    shows_inputs = False

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def page(self, results: Sequence[bytes], inputs: InputRows | None = None) -> bytes:
        return printable_json(b"\n".join([*results, b""]))

    def add(self, page: bytes) -> None:
        self._file.write(page)
        self._file.flush()

    def close(self) -> None:
        pass


def write_results(results: Iterable[object], path: Path | None, inputs: Sequence[str] = ()) -> None:
    """Write structs or dictionaries to `path`, or to stdout if it is None. No input file is overwritten."""
    lines = map(msgspec.json.Encoder().encode, results)
    with opened_output(path, inputs) as writer:
        while page := list(islice(lines, _PAGE_ROWS)):
            writer.add(writer.page(page))


@contextmanager
def opened_output(path: Path | None, inputs: Sequence[str]) -> Iterator[ResultWriter]:
    """A writer for the type of file that the name asks for."""
    if path is None or str(path) == "-":
        yield JsonLinesWriter(sys.stdout.buffer)
        return
    name = path.name.lower()
    suffix, zipped = Path(name.removesuffix(".gz")).suffix, name.endswith(".gz")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise UsageError(f"--output: {suffix} is not written; a spreadsheet opens .csv")
    if suffix == ".parquet" and zipped:
        raise UsageError("--output: Parquet is compressed already; leave out .gz")
    refuse_input_as_output(path, inputs)
    stream: Any
    with replacing(path) as file, gzip.GzipFile(path.name, "wb", 4, file) if zipped else file as stream:
        yield (writer := _writer(suffix, stream))
        writer.close()


def refuse_input_as_output(path: Path, inputs: Sequence[str]) -> None:
    if path.exists() and any(file != "-" and path.samefile(file) for file in inputs):
        raise UsageError(f"--output: {path} is also an input, which would be lost")


def _writer(suffix: str, file: IO[bytes]) -> ResultWriter:
    # These two are imported only when they are needed, since numba and pyarrow are slow to load.
    if suffix in _DELIMITERS:
        from stream_app.files.csv_output import CsvWriter

        return CsvWriter(file, _DELIMITERS[suffix])
    if suffix == ".parquet":
        from stream_app.files.parquet import ParquetWriter

        return ParquetWriter(file)
    return JsonLinesWriter(file)


@contextmanager
def replacing(path: Path) -> Iterator[Any]:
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
