"""The file commands' input: files as batches, with bad records reported by file and line."""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import msgspec

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.definition import KINDS, LINKING_FIELDS, Kind, Source
from moodwire.ingest.mapping import field_names
from moodwire.ingest.reading import Entry, Reader, Stamper
from moodwire.ingest.translator import Translator
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.fields import Record
from moodwire.progress import Progress, silent
from stream_app.files.chunk import WRONG_ENCODING, Chunk, UnreadableFileError
from stream_app.files.columns import Layout
from stream_app.files.opening import blocks_of, opened
from stream_app.files.processes import in_order
from stream_app.files.types import FileType, chunks_of
from stream_app.terminal import say

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_KINDS: dict[str, Kind] = {"Post": "posts", "Link": "links", "Pair": "qa"}
_UNREADABLE = (OSError, EOFError, zlib.error, UnicodeError)
# What may mend a file, by the start of a cause. Each is said once.
_HINTS = {
    "not JSON in": "A file that is not JSON needs --format csv or --format text.",
    "text is missing": "Name the text's field with --text-column, or the source with --format.",
    "answer is missing": "Name the answer's field with --answer-column, or the source with --format.",
    "type is missing": "Name the types' column with --type-column, or give all one: --type-column =follow.",
    "a time is neither": "A table's times may need --time-format '%d/%m/%Y'. --time-column '' ignores them.",
    "format: not one": "format is text, html or markdown. --format-column '' ignores another.",
    "a post's label needs": "Name the labels' columns with --sentiment-column and --emotions-column.",
}


@dataclass(frozen=True)
class FileOptions:
    """`columns` are the fields that flags name, for whichever kind of record has them."""

    source: Source = field(default_factory=Source)
    columns: dict[str, str] = field(default_factory=dict)
    type: FileType | None = None
    encoding: str | None = None
    time_format: str | None = None

    def source_for(self, kind: Kind) -> Source:
        """The source of files of that kind, with the flags' fields over its own."""
        flagged = {name: place for name, place in self.columns.items() if name in field_names(kind)}
        fields = self.source.fields if self.source.topic else {kind: self.source.fields.get(kind, {})}
        return msgspec.structs.replace(self.source, fields=fields | {kind: fields.get(kind, {}) | flagged})

    @property
    def beside_posts(self) -> list[Kind]:
        """The other kinds of record that files of posts give."""
        return [kind for kind in KINDS if kind != "posts" and self.source_for("posts").gives(kind)]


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
        self,
        files: Sequence[str],
        options: FileOptions,
        progress: Progress = silent,
        mixed: bool = False,
        again: bool = False,
    ) -> None:
        self.files = list(files) or ["-"]
        self.options = options
        self.records = self.refused = self.skipped = 0
        """`refused` counts records, and files that could not be read."""
        self._progress, self._mixed = progress, mixed
        self._again = again and bool(self.options.beside_posts)
        self._said: set[str] = set()
        self._stamp = Stamper()
        self._settle: Callable[[], None] = lambda: None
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

        @cache
        def translator(of_a_table: bool) -> Translator | None:
            each = as_table if of_a_table else source
            return Translator(each, kind, None, originals) if each.translates(kind) else None

        if source.joins(kind):
            for _, chunk, batch in self._chunks(of, again=True, quietly=True):
                if (translate := translator(bool(chunk.header))) and translate.join:
                    translate.survey(batch)
        for name, chunk, batch in self._chunks(of, self._again):
            origins: Sequence[int] = range(len(batch.values))
            if chunk.header and not as_table.gives(kind):
                continue
            if translate := translator(bool(chunk.header)):
                batch = translated = translate(batch)
                origins, self.skipped = translated.origins, self.skipped + translated.skipped
            self.records += len(batch.values)
            yield FileBatch(batch.values, batch.keys, batch.timestamps, name, chunk, origins)

    def refuse(self, batch: FileBatch, refusals: Sequence[Refusal]) -> None:
        """Report bad records, and remember that there were some."""
        for source, cause in refusals:
            shown = for_files(cause)
            self._report(f"{batch.file}:{batch.chunk.lines[batch.origins[source]]}: {shown}")
            # Where other records are fine, the fault is in this one and not in how the file is read.
            if len(refusals) == len(batch.values) or cause.startswith("a time"):
                for start in [start for start in self._hints if shown.startswith(start)]:
                    say(self._hints.pop(start))

    def entries(
        self, record_type: type[R], see: Callable[[FileBatch, Entry[R]], object] = lambda batch, entry: None
    ) -> list[Entry[R]]:
        """All the usable records at once. `see` is shown each one, with its batch."""
        from stream_app.files.repeats import Repeats

        repeats, usable = Repeats(), []
        for batch, entries in self.read(record_type):
            usable += entries
            for entry in entries:
                repeats.add(batch.file, entry)
                see(batch, entry)
        repeats.report()
        return usable

    def read(self, record_type: type[R]) -> Iterator[tuple[FileBatch, list[Entry[R]]]]:
        """Each batch with its usable records. The others are reported."""
        read = Reader(record_type)
        for batch in self.batches(_KINDS.get(record_type.__name__, "labels")):
            entries, refusals = read(batch)
            self.refuse(batch, refusals)
            yield batch, entries

    def process(
        self,
        batches: Iterable[FileBatch],
        work: Callable[[FileBatch], tuple[Sequence[Refusal], T]],
        take: Callable[[T], object],
        with_chunks: bool = False,
    ) -> None:
        """Do `work` on every core, report what it refuses, and `take` the rest in the batches' order."""

        def finish(batch: FileBatch, outcome: tuple[Sequence[Refusal], T]) -> None:
            self.refuse(batch, outcome[0])
            take(outcome[1])

        with in_order(work) as queue:
            self._settle = queue.settle
            for batch in batches:
                queue.submit(
                    batch if with_chunks else replace(batch, chunk=Chunk([], ())), partial(finish, batch)
                )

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
            layout = Layout(
                kind,
                options.source_for(kind).fields[kind],
                options.time_format,
                partial(_note, name),
                self._mixed,
            )
            try:
                with opened(file, again) as raw:
                    for chunk in chunks_of(self._blocks(file, raw), name, options.type, layout):
                        yield name, chunk, self._stamp(chunk.values)
            except (UnreadableFileError, *_UNREADABLE) as error:
                if not quietly:
                    self._settle()
                    self._report(
                        f"{name}: {'cannot be read to its end: ' * isinstance(error, _UNREADABLE)}{error}"
                    )

    def _blocks(self, file: str, raw: io.BufferedReader) -> Iterator[bytes]:
        size = Path(file).stat().st_size if file != "-" and Path(file).is_file() else 0
        for block in blocks_of(raw, self.options.encoding):
            yield block
            self._progress(file, raw.tell() if size else 0, size)


def _note(file: str, remark: str) -> None:
    say(f"{file}: {remark}")


def for_files(cause: str) -> str:
    # msgspec words this in either way, by its version.
    return WRONG_ENCODING if "Invalid UTF-8" in cause or "codec can't decode" in cause else cause
