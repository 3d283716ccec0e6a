"""The input of the file commands: files as batches of native messages."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.decoding import decoded
from moodwire.ingest.definition import KINDS, LINKING_FIELDS, PRESETS, InputKind, Source
from moodwire.ingest.mapping import field_names
from moodwire.ingest.reading import Entry, Reader, Stamper
from moodwire.ingest.translator import Translator
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.fields import InputRecord
from moodwire.progress import Progress, silent
from stream_app.files.columns import Layout
from stream_app.files.opening import Chunk, UnreadableFileError, opened
from stream_app.files.problems import ProblemReport
from stream_app.files.processes import in_order
from stream_app.files.rewriting import rewritten
from stream_app.files.types import FileType, chunks_of
from stream_app.terminal import say

R = TypeVar("R", bound=InputRecord)
T = TypeVar("T")

_KINDS: dict[str, InputKind] = {"Post": "posts", "Link": "links", "Pair": "qa"}
_UNREADABLE = (OSError, EOFError, zlib.error, UnicodeError)


@dataclass(frozen=True)
class FileOptions:
    """How to read files. `columns` has the fields that flags name, for whichever kind of record has them."""

    source: Source = field(default_factory=Source)
    columns: dict[str, str] = field(default_factory=dict)
    type: FileType | None = None
    encoding: str | None = None
    time_format: str | None = None
    label_map: dict[str, str] = field(default_factory=dict)
    sheet: str | None = None

    def source_for(self, kind: InputKind) -> Source:
        """The source of files of that kind, with the flags' fields over its own."""
        flagged = {name: place for name, place in self.columns.items() if name in field_names(kind)}
        fields = self.source.fields if self.source.topic else {kind: self.source.fields.get(kind, {})}
        return msgspec.structs.replace(self.source, fields=fields | {kind: fields.get(kind, {}) | flagged})

    @property
    def beside_posts(self) -> list[InputKind]:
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

    A record's timestamp is the time of reading, a microsecond later for each line, so the later line wins.
    With `mixed`, the command reads several kinds of file, and a column that a flag names may be in only some.
    With `again`, it reads these files once for each kind of record that they give.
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
        self._problems = ProblemReport(options.label_map, once=self._again)
        self._stamp = Stamper()
        self._settle: Callable[[], None] = lambda: None
        for file in self.files:
            if file != "-" and (Path(file).is_dir() or not Path(file).exists()):
                raise UsageError(f"{file}: no such file")

    def batches(
        self, kind: InputKind = "posts", of: InputKind | None = None, originals: bool = True
    ) -> Iterator[FileBatch]:
        """The records of one kind, in files `of` that kind or of posts.

        Without `originals`, the fields to keep are lost in translation.
        """
        of = of or kind
        source = self.options.source_for(of)
        # A table's columns are mapped as it is read, so its messages have each field under our name for it.
        linking = {name: name for name in LINKING_FIELDS if source.fields[of].get(name)}
        as_table = Source(id_prefix=source.id_prefix, fields={of: linking if kind != of else {}})

        # Each is made only once a file needs it, since a column's name may be no valid path into JSON.
        made: dict[bool, Translator] = {}

        def translator(of_a_table: bool) -> Translator | None:
            each = as_table if of_a_table else source
            if of_a_table not in made and each.translates(kind):
                made[of_a_table] = Translator(each, kind, None, originals)
            return made.get(of_a_table)

        if source.joins(kind):
            for _, chunk, batch in self._chunks(of, again=True, quietly=True):
                if translate := translator(bool(chunk.header)):
                    translate.learn_ahead(batch)
        for name, chunk, batch in self._chunks(of, self._again):
            origins: Sequence[int] = range(len(batch.values))
            if chunk.header and not as_table.gives(kind):
                continue
            if translate := translator(bool(chunk.header)):
                batch = translated = translate(batch)
                origins, self.skipped = translated.origins, self.skipped + translated.skipped
            values, label_map = batch.values, self.options.label_map if kind == "labels" else {}
            if label_map or self.options.time_format:
                values = [rewritten(value, self.options.time_format, label_map) for value in values]
            self.records += len(values)
            yield FileBatch(values, batch.keys, batch.timestamps, name, chunk, origins)
        self._settle()
        self._problems.advise()
        if unjoined := sum(each.join.unjoined for each in made.values() if each.join):
            say(f"{unjoined:,} of the replies give no link, since their parents are not in the files.")

    def refuse(self, batch: FileBatch, refusals: Sequence[Refusal]) -> None:
        """Report bad records, and remember that there were some."""
        lines, origins = batch.chunk.lines, batch.origins
        bad = [(lines[origins[source]], cause, batch.values[source]) for source, cause in refusals]
        self.refused += self._problems.report_records(batch.file, bad, len(batch.values))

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

    def _chunks(
        self, kind: InputKind, again: bool, quietly: bool = False
    ) -> Iterator[tuple[str, Chunk, Batch]]:
        for file in self.files:
            name = "<stdin>" if file == "-" else file
            try:
                for chunk in self._chunks_of(file, name, kind, again):
                    yield name, *_decoded(chunk, self._stamp(chunk.values))
            except (UnreadableFileError, *_UNREADABLE) as error:
                if not quietly:
                    self._settle()
                    start = "cannot be read to its end: " if isinstance(error, _UNREADABLE) else ""
                    self.refused += self._problems.report(f"{name}: {start}{error}")

    def _chunks_of(self, file: str, name: str, kind: InputKind, again: bool) -> Iterator[Chunk]:
        options, note = self.options, partial(self._problems.note, name)
        source = options.source_for(kind)
        layout = Layout(kind, source.fields[kind], options.time_format, note, self._mixed)
        has_preset = kind in PRESETS[source.format].kinds
        size = Path(file).stat().st_size if file != "-" and Path(file).is_file() else 0
        with opened(file, again) as raw:
            chunks = chunks_of(raw, name, layout, options.type, options.encoding, options.sheet, has_preset)
            for chunk in chunks:
                if has_preset and chunk.header:
                    note(f"this is not JSON, so it is read without the preset {source.format}")
                yield chunk
                self._progress(file, raw.tell() if size else 0, size)


def _decoded(chunk: Chunk, raw: Batch) -> tuple[Chunk, Batch]:
    """Both as plain JSON. The chunk keeps a record that cannot be decoded, so that a table can show it."""
    if (batch := decoded(raw)) is raw:
        return chunk, batch
    values = [value or given for value, given in zip(batch.values, chunk.values, strict=True)]
    return chunk._replace(values=values), batch
