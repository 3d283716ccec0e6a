"""The file commands' driver: files in as batches, results out, and bad records reported by file and line."""

import codecs
import gzip
import io
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from moodwire.errors import MoodwireError, UsageError
from moodwire.messages.batch import Batch, Pipeline, Refusal
from moodwire.messages.fields import MAX_MESSAGE_BYTES, Record
from moodwire.messages.reading import TICK, Entry, Reader
from moodwire.progress import Progress, silent
from stream_app.cli.terminal import say

R = TypeVar("R", bound=Record)

# About a thousand posts, whose working arrays stay in the processor's cache.
_BLOCK_BYTES = 192 * 1024

files_argument = click.argument("files", nargs=-1, metavar="[FILE]...")


@dataclass(frozen=True)
class FileBatch(Batch):
    """Records of one file, with the line that each stood on."""

    file: str
    lines: Sequence[int]


class Inputs:
    """JSON Lines files, plain or gzipped. No file, or `-`, is standard input.

    A record's timestamp is the time of reading, a tick later for each line, so the later line wins.
    """

    def __init__(self, files: Sequence[str], progress: Progress = silent) -> None:
        self.files = list(files) or ["-"]
        self.refused = 0
        self._progress = progress
        self._clock = time.time()
        for file in self.files:
            if file != "-" and (Path(file).is_dir() or not Path(file).exists()):
                raise UsageError(f"{file}: no such file")

    def batches(self) -> Iterator[FileBatch]:
        for file in self.files:
            name = "<stdin>" if file == "-" else file
            try:
                yield from self._batches(name, self._blocks(file))
            except (OSError, EOFError, zlib.error) as error:
                self.refused += 1
                say(f"{name}: cannot be read to its end: {error}")

    def refuse(self, batch: FileBatch, refusals: Sequence[Refusal]) -> None:
        """Report bad records, and remember that there were some."""
        self.refused += len(refusals)
        for source, cause in refusals:
            say(f"{batch.file}:{batch.lines[source]}: {cause}")

    def entries(self, record_type: type[R]) -> list[Entry[R]]:
        """All the usable records at once."""
        return [entry for _, entries in self.read(record_type) for entry in entries]

    def read(self, record_type: type[R]) -> Iterator[tuple[FileBatch, list[Entry[R]]]]:
        """Each batch with its usable records. The others are reported."""
        read = Reader(record_type)
        for batch in self.batches():
            entries, refusals = read(batch)
            self.refuse(batch, refusals)
            yield batch, entries

    def print_results(self, pipeline: Pipeline) -> None:
        """Stream the records through a pipeline to stdout. A tombstone is printed as a deletion."""
        for batch in self.batches():
            results = pipeline(batch)
            self.refuse(batch, results.refusals)
            lines = [
                value or msgspec.json.encode({"id": key, "deleted": True})
                for key, value in zip(results.keys, results.values, strict=True)
            ]
            sys.stdout.buffer.write(b"\n".join([*lines, b""]))
            sys.stdout.buffer.flush()

    def finish(self) -> None:
        """End with exit status 1 if any record was refused."""
        if self.refused:
            raise MoodwireError(f"{self.refused:,} of the records could not be used")

    def _blocks(self, file: str) -> Iterator[bytes]:
        """The file's bytes as they arrive, so that a pipe's lines are answered without delay."""
        with ExitStack() as stack:
            raw = stack.enter_context(click.open_file(file, "rb"))
            size = 0 if file == "-" else Path(file).stat().st_size
            stream: io.BufferedIOBase = gzip.GzipFile(fileobj=raw) if file.endswith(".gz") else raw  # type: ignore[assignment]
            while block := stream.read1(_BLOCK_BYTES):
                yield block
                self._progress(file, raw.tell() if size else 0, size)

    def _batches(self, name: str, blocks: Iterator[bytes]) -> Iterator[FileBatch]:
        first = 1
        for lines in _lines(blocks):
            if first == 1:
                lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
            numbers = [number for number, line in enumerate(lines, first) if line and not line.isspace()]
            values = lines if len(numbers) == len(lines) else [lines[number - first] for number in numbers]
            first += len(lines)
            if values:
                start = max(self._clock, time.time())
                self._clock = start + len(values) * TICK
                timestamps = [start + place * TICK for place in range(len(values))]
                yield FileBatch(values, [None] * len(values), timestamps, name, numbers)


def _lines(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Whole lines. One that is past the limit will be refused, so only its start is held."""
    rest = b""
    for block in blocks:
        lines = block.split(b"\n")
        lines[0] = rest + lines[0]
        rest = lines.pop()[: MAX_MESSAGE_BYTES + 8]
        if lines:
            yield lines
    yield [rest]
