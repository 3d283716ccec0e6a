"""The file commands' driver: files in as batches, results out, and bad records reported by file and line."""

import io
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from moodwire.errors import MoodwireError, UsageError
from moodwire.messages.batch import Batch, Pipeline, Refusal, Results
from moodwire.messages.fields import Record
from moodwire.messages.reading import TICK, Entry, Reader
from moodwire.progress import Progress, silent
from moodwire.sources.definition import LINKING_FIELDS, Kind, Source
from moodwire.sources.translator import Translator
from stream_app.cli.file_options import Command, FileOptions, reading_options
from stream_app.cli.output import opened_output
from stream_app.cli.terminal import announce_compiling, progress_bars, say
from stream_app.files.chunk import WRONG_ENCODING, Chunk, UnreadableFileError
from stream_app.files.columns import Layout
from stream_app.files.opening import blocks_of, opened
from stream_app.files.sheet import Row, Sheet, input_rows, result_cells
from stream_app.files.types import chunks_of

R = TypeVar("R", bound=Record)

_KINDS: dict[str, Kind] = {"Post": "posts", "Link": "links", "Pair": "qa"}
_UNREADABLE = (OSError, EOFError, zlib.error, UnicodeError)
# What may mend a file, by the start of a cause. Each is said once.
_HINTS = {
    "not JSON in": "A file that is not JSON needs --format csv or --format text.",
    "text is missing": "Name the text's field with --text-column, or the source with --format.",
    "answer is missing": "Name the answer's field with --answer-column, or the source with --format.",
    "a time is neither": "A table's times may need --time-format '%d/%m/%Y'. --time-column '' ignores them.",
    "format: not one": "format is text, html or markdown. --format-column '' ignores another.",
    "a post's label needs": "Name the labels' columns with --sentiment-column and --emotions-column.",
}


def files_argument(command: Command) -> Command:
    """The FILEs, and the options that say how to read them."""
    return click.argument("files", nargs=-1, metavar="[FILE]...")(reading_options(command))


@dataclass(frozen=True)
class FileBatch(Batch):
    """Native messages from one file. `origins` gives the place in `chunk` of the record behind each."""

    file: str
    chunk: Chunk
    origins: Sequence[int]


class Inputs:
    """Files of any type that we read, plain or gzipped. No file, or `-`, is standard input.

    A record's timestamp is the time of reading, a tick later for each line, so the later line wins.
    With `mixed`, the command reads several kinds of file, and a column that a flag names may be in only some.
    With `again`, it reads these files once for each kind that they give.
    """

    def __init__(
        self, files: Sequence[str], progress: Progress = silent, mixed: bool = False, again: bool = False
    ) -> None:
        self.files = list(files) or ["-"]
        self.options = FileOptions.current()
        self.refused = self.skipped = 0
        """`refused` counts records, and files that could not be read."""
        self._progress, self._mixed = progress, mixed
        self._again = again and bool(self.options.beside_posts)
        self._said: set[str] = set()
        self._clock = time.time()
        self._hints = dict(_HINTS)
        for file in self.files:
            if file != "-" and (Path(file).is_dir() or not Path(file).exists()):
                raise UsageError(f"{file}: no such file")

    def batches(
        self, kind: Kind = "posts", of: Kind | None = None, originals: bool = True
    ) -> Iterator[FileBatch]:
        """The records of one kind, in files `of` that kind or of posts.

        Without `originals`, the fields to keep are lost in translation.
        """
        of = of or kind
        source = self.options.source_for(of)
        # A table's columns are mapped as it is read, so its messages have each field under our name for it.
        linking = {name: name for name in LINKING_FIELDS if source.fields[of].get(name)}
        as_table = Source(id_prefix=source.id_prefix, fields={of: linking if kind != of else {}})
        translators = [
            Translator(each, kind, None, originals) if each.translates(kind) else None
            for each in (source, as_table)
        ]
        if source.joins(kind):
            for _, chunk, batch in self._chunks(of, again=True, quietly=True):
                if (translate := translators[bool(chunk.header)]) and translate.join:
                    translate.survey(batch)
        for name, chunk, batch in self._chunks(of, self._again):
            origins: Sequence[int] = range(len(batch.values))
            if chunk.header and not as_table.gives(kind):
                continue
            if translate := translators[bool(chunk.header)]:
                batch = translated = translate(batch)
                origins, self.skipped = translated.origins, self.skipped + translated.skipped
            yield FileBatch(batch.values, batch.keys, batch.timestamps, name, chunk, origins)

    def refuse(self, batch: FileBatch, refusals: Sequence[Refusal]) -> None:
        """Report bad records, and remember that there were some."""
        for source, cause in refusals:
            self._report(f"{batch.file}:{batch.chunk.lines[batch.origins[source]]}: {_for_files(cause)}")
            # Where other records are fine, the fault is in this one and not in how the file is read.
            if len(refusals) == len(batch.values) or cause.startswith("a time"):
                for start in [start for start in self._hints if _for_files(cause).startswith(start)]:
                    say(self._hints.pop(start))

    def entries(self, record_type: type[R]) -> list[Entry[R]]:
        """All the usable records at once."""
        return [entry for _, entries in self.read(record_type) for entry in entries]

    def read(self, record_type: type[R]) -> Iterator[tuple[FileBatch, list[Entry[R]]]]:
        """Each batch with its usable records. The others are reported."""
        read = Reader(record_type)
        for batch in self.batches(_KINDS.get(record_type.__name__, "labels")):
            entries, refusals = read(batch)
            self.refuse(batch, refusals)
            yield batch, entries

    def write_results(self, kind: Kind, pipeline: Pipeline, path: Path | None, keeps: bool) -> None:
        """Stream the records through a pipeline, which `keeps` fields or not, to a file or to stdout."""
        with opened_output(path, self.files) as output:
            for batch in self.batches(kind, originals=keeps):
                results = pipeline(batch)
                self.refuse(batch, results.refusals)
                if isinstance(output, Sheet):
                    output.add(input_rows(batch.chunk), _outcomes(batch, results))
                    continue
                lines = [
                    value or msgspec.json.encode({"id": key, "deleted": True})
                    for key, value in zip(results.keys, results.values, strict=True)
                ]
                output.write(b"\n".join([*lines, b""]))
                output.flush()
        if self.skipped:
            say(f"Skipped {self.skipped:,} of the messages, which are of other kinds.")

    def finish(self) -> None:
        """End with exit status 1 if any record was refused, or any file could not be read."""
        if self.refused:
            raise MoodwireError(f"{self.refused:,} of the records or files could not be used")

    def _report(self, problem: str) -> None:
        if problem not in self._said:
            self.refused += 1
            say(problem)
        if self._again:
            self._said.add(problem)

    def _chunks(self, kind: Kind, again: bool, quietly: bool = False) -> Iterator[tuple[str, Chunk, Batch]]:
        options = self.options
        for file in self.files:
            name = "<stdin>" if file == "-" else file
            lacks = (lambda problem, name=name: say(f"{name}: {problem}")) if self._mixed else None
            layout = Layout(kind, options.source_for(kind).fields[kind], options.time_format, lacks)
            try:
                with opened(file, again) as raw:
                    for chunk in chunks_of(self._blocks(file, raw), name, options.type, layout):
                        yield name, chunk, self._stamped(chunk.values)
            except (UnreadableFileError, *_UNREADABLE) as error:
                if not quietly:
                    self._report(
                        f"{name}: {'cannot be read to its end: ' * isinstance(error, _UNREADABLE)}{error}"
                    )

    def _blocks(self, file: str, raw: io.BufferedReader) -> Iterator[bytes]:
        size = Path(file).stat().st_size if file != "-" and Path(file).is_file() else 0
        for block in blocks_of(raw, self.options.encoding):
            yield block
            self._progress(file, raw.tell() if size else 0, size)

    def _stamped(self, values: list[bytes]) -> Batch:
        start = max(self._clock, time.time())
        self._clock = start + len(values) * TICK
        return Batch(values, [None] * len(values), [start + place * TICK for place in range(len(values))])


def run_pipeline(
    kind: Kind, build: Callable[[], Pipeline], files: Sequence[str], output: Path | None, keeps: bool
) -> None:
    """A whole command from files to results. The pipeline is built once the files are known to exist."""
    announce_compiling()
    # A bar would be torn by results on the same screen, and would hide what someone types.
    with progress_bars(wanted=bool(files) and bool(output or not sys.stdout.isatty())) as progress:
        inputs = Inputs(files, progress)
        inputs.write_results(kind, build(), output, keeps)
    inputs.finish()


def _for_files(cause: str) -> str:
    # msgspec words this in either way, by its version.
    return WRONG_ENCODING if "Invalid UTF-8" in cause or "codec can't decode" in cause else cause


def _outcomes(batch: FileBatch, results: Results) -> dict[int, list[Row]]:
    """The cells of what became of each record of the chunk."""
    outcomes = defaultdict(list)
    for key, value, source in zip(results.keys, results.values, results.sources, strict=True):
        outcomes[batch.origins[source]].append(
            result_cells(value) if value else {"id": key, "status": "deleted"}
        )
    for source, cause in results.refusals:
        outcomes[batch.origins[source]].append({"status": "error", "error": _for_files(cause)})
    return outcomes
