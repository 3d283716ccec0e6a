"""Which of a table's columns hold which fields, and its rows as native messages."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import LINKING_FIELDS, InputKind
from moodwire.ingest.events import EVENTS
from moodwire.messages.batch import Refused
from stream_app.files.cells import Convert, converter, needs_no_converting
from stream_app.files.opening import WRONG_ENCODING, Chunk, UnreadableFileError

# A header has at least one of these.
_KEY_FIELDS = {
    "posts": ("text",),
    "links": ("source",),
    "qa": ("answer",),
    "labels": ("text", "answer", "user"),
}
# Gephi's column Type says whether an edge goes both ways, and not what kind of link it is.
_GOES_BOTH_WAYS = {"directed": False, "undirected": True, "mutual": True}
_cannot_be_kept = re.compile(r'["\\\x00-\x1f]').search


@dataclass(frozen=True)
class Layout:
    """What to look for in a table. If `lenient`, a column that `fields` names may be absent."""

    kind: InputKind
    fields: Mapping[str, str] = field(default_factory=dict)
    time_format: str | None = None
    note: Callable[[str], None] = lambda remark: None
    lenient: bool = False

    @property
    def key_fields(self) -> tuple[str, ...]:
        return _KEY_FIELDS[self.kind]

    @property
    def key_names(self) -> list[str]:
        return [name for key in self.key_fields if (name := plain_name(self.fields.get(key, key)))]


def plain_name(name: str) -> str:
    """A column's name without its case and its outer spaces. A line break counts as a space."""
    return " ".join(name.split()).strip("\ufeff").lower()


class ColumnMapping:
    """Turns rows into messages. These have our fields, and the other columns under their own names.

    `comments` is what stands above the table, where an edge list says whether it is undirected.
    """

    def __init__(self, header: Sequence[str], layout: Layout, comments: str = "") -> None:
        self._header, self._names = header, [plain_name(name) for name in header]
        self._has_links, self._undirected = layout.kind == "links", "undirected" in comments.lower()
        if layout.fields.get("when") or (layout.kind == "qa" and "parent" in layout.fields):
            raise UnreadableFileError("when, and an answer's parent, are for JSON and not for a table")
        own = [name for name in EVENTS[layout.kind].__struct_fields__ if name != "parent"]
        own += [name for name in LINKING_FIELDS if name in layout.fields]
        # Each field's column, or the text that every row has for it.
        self._sources = {name: found for name in own if (found := self._find(name, layout)) is not None}
        self._converters = {name: converter(layout.kind, name, layout.time_format) for name in self._sources}
        self._others = {
            name: place
            for place, name in enumerate(header)
            if name and name not in own and not _cannot_be_kept(name)
        }
        if layout.kind == "qa" and len(header) > 1 and "question" not in {*self._sources, *layout.fields}:
            layout.note("no column is named question, so answers are read alone; see --question-column")
        if self._has_links and "type" not in self._sources:
            layout.note("no column is named type, so every link is a follow; see --type-column")
            self._sources["type"], self._converters["type"] = "follow", None
        places = [self._sources.get(key) for key in layout.key_fields]
        self._fewest_cells = 1 + min((place for place in places if isinstance(place, int)), default=0)
        rename = {f"column{place}": name for place, name in enumerate([*self._sources, *self._others])}
        self._record = msgspec.defstruct("Row", list(rename), rename=rename, gc=False)
        self._encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode

    def chunk(
        self,
        rows: Sequence[Sequence[str]],
        lines: Sequence[int],
        causes: dict[int, str],
        typed: Mapping[str, Sequence[Any]] | None = None,
    ) -> Chunk:
        """A message for each row. `causes` says, by place, why some rows are refused already."""
        width, typed = len(self._header), typed or {}
        fitted = [row if len(row) == width else self._fitted(row, at, causes) for at, row in enumerate(rows)]
        cells = list(zip(*fitted, strict=True))
        fields = {}
        for name, source in self._sources.items():
            column = cells[source] if isinstance(source, int) else [source] * len(rows)
            fields[name] = _converted(name, column, self._converters[name], causes)
        fields |= {name: typed.get(name, cells[place]) for name, place in self._others.items()}
        both_ways = self._read_directions(fields, cells) if self._has_links else []
        values = self._messages(fields, causes)
        if not any(both_ways):
            return Chunk(values, lines, self._header, rows, typed)
        turned = fields | {"source": fields.get("target", ()), "target": fields["source"]}
        backwards = self._messages(turned, causes) if "target" in fields else values
        places = [at for at, both in enumerate(both_ways) if both and at not in causes]
        values += [backwards[at] for at in places]
        return Chunk(values, [*lines, *(lines[at] for at in places)], self._header)

    def _find(self, name: str, layout: Layout) -> int | str | None:
        wanted = layout.fields.get(name, name)
        if name not in layout.fields and name not in self._names:
            wanted = {"emotions": "emotion", "categories": "category"}.get(name, name)
        if wanted.startswith("=") or not wanted:
            return wanted[1:] if wanted else None
        if self._names.count(plain_name(wanted)) > 1:
            raise UnreadableFileError(f"two columns are named {wanted}; rename one")
        if plain_name(wanted) in self._names:
            return self._names.index(plain_name(wanted))
        if name in layout.fields:
            problem = f"no column is named {wanted}; there are {', '.join(filter(None, self._header))}"
            if not layout.lenient:
                raise UnreadableFileError(problem)
            if (layout.kind, name) != ("links", "user"):
                layout.note(problem)
        return None

    def _read_directions(
        self, fields: dict[str, Sequence[Any]], cells: Sequence[Sequence[str]]
    ) -> list[bool]:
        """Say which edges go both ways. Gephi's edges become follows, and lose their running numbers."""
        types = cells[self._names.index("type")] if "type" in self._names else ()
        directions = [_GOES_BOTH_WAYS.get(cell.strip().lower()) for cell in types]
        if directions.count(None) == len(directions):
            return [self._undirected and "id" not in fields] * len(cells[0])
        fields["type"] = ["follow" if str(it).lower() in _GOES_BOTH_WAYS else it for it in fields["type"]]
        if "id" in fields:
            fields["id"] = [None] * len(types)
        return list(map(bool, directions))

    def _fitted(self, row: Sequence[str], place: int, causes: dict[int, str]) -> list[str]:
        """Spreadsheets leave out a row's last cells if they are empty, and some add empty ones."""
        width = len(self._header)
        if len(row) < self._fewest_cells or any(map(str.strip, row[width:])):
            hint = "; a cell that holds the delimiter needs quotes" if len(row) > width else ""
            causes.setdefault(place, f"the header has {width} cells, and this row {len(row)}{hint}")
        return [*row, *[""] * (width - len(row))][:width]

    def _messages(self, fields: dict[str, Sequence[Any]], causes: dict[int, str]) -> list[bytes]:
        records = list(map(self._record, *fields.values()))
        try:
            values = list(map(self._encode, records))
        except (UnicodeError, RecursionError):
            values = list(map(self._encoded, records))
        for place, cause in causes.items():
            values[place] = Refused(cause)
        return values

    def _encoded(self, record: object) -> bytes:
        try:
            return self._encode(record)
        except UnicodeError:
            return Refused(WRONG_ENCODING)
        except RecursionError:
            return Refused("a cell's JSON is nested too deeply")


def _converted(
    name: str, cells: Sequence[str], convert: Convert | None, causes: dict[int, str]
) -> Sequence[Any]:
    if convert is None or needs_no_converting(cells, convert):
        return cells
    values = []
    for cell in cells:
        try:
            values.append(convert(cell))
        except BadRecordError as error:
            causes.setdefault(len(values), f"{name}: {error}")
            values.append(None)
    return values
