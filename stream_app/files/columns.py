"""Which of a table's columns hold which fields, and its rows as native messages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import msgspec

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import LINKING_FIELDS, Kind
from moodwire.ingest.events import EVENTS
from moodwire.messages.batch import Refused
from stream_app.files.cells import Convert, converter
from stream_app.files.chunk import WRONG_ENCODING, UnreadableFileError
from stream_app.files.header import plain_name

# A header has at least one of these.
_KEY_FIELDS = {
    "posts": ("text",),
    "links": ("source",),
    "qa": ("answer",),
    "labels": ("text", "answer", "user"),
}


@dataclass(frozen=True)
class Layout:
    """What to look for in a table. If `lenient`, a column that `fields` names may be absent."""

    kind: Kind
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


class Columns:
    """A row's message has our fields, and the other columns under their own names, for `--keep`."""

    def __init__(self, header: Sequence[str], layout: Layout) -> None:
        self._width = len(header)
        names = [plain_name(name) for name in header]
        own = [name for name in EVENTS[layout.kind].__struct_fields__ if name != "parent"]
        own += [name for name in LINKING_FIELDS if name in layout.fields]
        if layout.fields.get("when") or (layout.kind == "qa" and "parent" in layout.fields):
            raise UnreadableFileError("when, and an answer's parent, are for JSON and not for a table")
        self._sources: dict[str, tuple[int | str, Convert | None]] = {}
        for name in own:
            wanted = layout.fields.get(name, "emotion" if name == "emotions" and name not in names else name)
            convert = converter(layout.kind, name, layout.time_format)
            if wanted.startswith("="):
                self._sources[name] = wanted[1:], convert
            elif wanted and names.count(plain_name(wanted)) > 1:
                raise UnreadableFileError(f"two columns are named {wanted}; rename one")
            elif wanted and plain_name(wanted) in names:
                self._sources[name] = names.index(plain_name(wanted)), convert
            elif wanted and name in layout.fields:
                problem = f"no column is named {wanted}; there are {', '.join(filter(None, header))}"
                if not layout.lenient:
                    raise UnreadableFileError(problem)
                if (layout.kind, name) != ("links", "user"):
                    layout.note(problem)
        if layout.kind == "qa" and len(header) > 1 and not {"question"} & {*self._sources, *layout.fields}:
            layout.note("no column is named question, so answers are read alone; see --question-column")
        places = [self._sources[key][0] for key in layout.key_fields if key in self._sources]
        self._least = 1 + min((place for place in places if isinstance(place, int)), default=0)
        others = {name: (place, None) for place, name in enumerate(header) if name and name not in own}
        self._sources |= others
        self._encode = msgspec.json.Encoder().encode

    def messages(self, rows: Sequence[Sequence[str]], causes: dict[int, str]) -> list[bytes]:
        """A message for each row. `causes` holds those that are refused already, by place."""
        fitted = [
            row if len(row) == self._width else self._fitted(row, at, causes) for at, row in enumerate(rows)
        ]
        cells = list(zip(*fitted, strict=True))
        columns = [
            _converted(
                name, cells[source] if isinstance(source, int) else [source] * len(rows), convert, causes
            )
            for name, (source, convert) in self._sources.items()
        ]
        records = list(map(dict, map(zip, repeat(list(self._sources)), zip(*columns, strict=True))))
        try:
            values = list(map(self._encode, records))
        except (UnicodeError, RecursionError):
            values = list(map(self._encoded, records))
        for place, cause in causes.items():
            values[place] = Refused(cause)
        return values

    def _fitted(self, row: Sequence[str], place: int, causes: dict[int, str]) -> list[str]:
        """Spreadsheets leave out a row's last cells if they are empty, and some add empty ones."""
        if len(row) < self._least or any(map(str.strip, row[self._width :])):
            hint = "; a cell that holds the delimiter needs quotes" if len(row) > self._width else ""
            causes.setdefault(place, f"the header has {self._width} cells, and this row {len(row)}{hint}")
        return [*row, *[""] * (self._width - len(row))][: self._width]

    def _encoded(self, record: dict[str, Any]) -> bytes:
        try:
            return self._encode(record)
        except UnicodeError:
            return Refused(WRONG_ENCODING)
        except RecursionError:
            return Refused("a cell's JSON is nested too deeply")


def _converted(
    name: str, cells: Sequence[str], convert: Convert | None, causes: dict[int, str]
) -> Sequence[Any]:
    if convert is None:
        return cells
    values = []
    for cell in cells:
        try:
            values.append(convert(cell))
        except BadRecordError as error:
            causes.setdefault(len(values), f"{name}: {error}")
            values.append(None)
    return values
