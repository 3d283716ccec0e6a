"""The options that say how files are to be read. They reach `Inputs` without passing through a command."""

import codecs
import os
from dataclasses import dataclass, field
from typing import Any, get_args

import click
from msgspec.structs import replace

from moodwire.errors import UsageError
from moodwire.ingest.definition import KINDS, PRESETS, Kind, Source
from moodwire.ingest.mapping import check_names, field_names
from stream_app.cli.options import Command
from stream_app.files.types import FileType
from stream_app.settings import load_settings
from stream_app.settings.formats import FIELDS, FORMAT, SOURCES

_GIVEN = "moodwire.file_options"
_SHOWN_COLUMNS = ("text", "id", "user", "time")


@dataclass(frozen=True)
class FileOptions:
    """`columns` are the fields that flags name, for whichever kind of record has them."""

    source: Source = field(default_factory=Source)
    columns: dict[str, str] = field(default_factory=dict)
    type: FileType | None = None
    encoding: str | None = None
    time_format: str | None = None

    @classmethod
    def current(cls) -> "FileOptions":
        """Those of the command that is running: its flags, and under them its settings."""
        context = click.get_current_context(silent=True)
        if context is None or _GIVEN not in context.meta:
            return cls()
        given = context.meta[_GIVEN]
        settings = load_settings({}, os.environ, context.params.get("config"))
        source = Source(format=settings[FORMAT], fields=settings[FIELDS])
        if (name := given.get("source")) is not None:
            if name not in settings[SOURCES]:
                raise UsageError(
                    f"--source: the settings have {', '.join(settings[SOURCES]) or 'no sources'}"
                )
            source = replace(settings[SOURCES][name], topic=name)
        format = given.get("format")
        source = replace(source, format=format) if format in PRESETS else source
        for kind, fields in source.fields.items():
            check_names(kind, fields)
        columns = dict(map(_field, given.get("field", ())))
        columns |= {name.removesuffix("_column"): given[name] for name in given if name.endswith("_column")}
        type = None if format in PRESETS else format
        return cls(source, columns, type, _encoding(given.get("encoding")), given.get("time_format"))

    def source_for(self, kind: Kind) -> Source:
        """The source of files of that kind, with the flags' fields over its own."""
        flagged = {name: place for name, place in self.columns.items() if name in field_names(kind)}
        fields = self.source.fields if self.source.topic else {kind: self.source.fields.get(kind, {})}
        return replace(self.source, fields=fields | {kind: fields.get(kind, {}) | flagged})

    @property
    def beside_posts(self) -> list[Kind]:
        """The other kinds of record that files of posts give."""
        return [kind for kind in KINDS if kind != "posts" and self.source_for("posts").gives(kind)]


def reading_options(command: Command) -> Command:
    """Add the options that `FileOptions.current` finds."""
    columns = dict.fromkeys(name for kind in KINDS for name in field_names(kind) if name != "when")
    options: list[tuple[str, dict[str, Any]]] = [
        ("format", _FORMAT),
        ("source", {"metavar": "NAME", "help": "Read the files as this source of the settings."}),
        ("encoding", {"metavar": "NAME", "help": "The files' encoding, if it is not UTF-8."}),
        *((f"{name.replace('_', '-')}-column", _column(name)) for name in columns),
        ("field", {"metavar": "FIELD=PATH", "multiple": True, "help": "The same, for any field."}),
        ("time-format", {"metavar": "FORMAT", "help": "A table's times, if not ISO 8601: '%d/%m/%Y %H:%M'."}),
    ]
    for name, details in reversed(options):
        command = click.option(f"--{name}", expose_value=False, callback=_remember, **details)(command)
    return command


_FORMAT = {
    "type": click.Choice([*get_args(FileType), *PRESETS], case_sensitive=False),
    "metavar": "NAME",
    "help": f"The type of file, where its name does not say ({', '.join(get_args(FileType))}), "
    f"or the shape of its messages ({', '.join(PRESETS)}).",
}


def _column(name: str) -> dict[str, Any]:
    words = f"The column, or the dotted path in JSON, that holds the {name}."
    more = " Likewise --question-column, --answer-column and so on." if name == _SHOWN_COLUMNS[-1] else ""
    return {"metavar": "NAME", "help": words + more, "hidden": name not in _SHOWN_COLUMNS}


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    given = context.meta.setdefault(_GIVEN, {})
    if isinstance(value, str | tuple):
        given[option.name] = value


def _field(given: str) -> tuple[str, str]:
    name, equals, place = given.partition("=")
    if not equals or not any(name in field_names(kind) for kind in KINDS):
        raise UsageError(
            f"--field: {given!r} is not one of our fields and its place, such as text=review.body"
        )
    return name, place


def _encoding(name: str | None) -> str | None:
    try:
        return name and "".encode(name).decode(name) + codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, UnicodeError):
        raise UsageError(
            f"--encoding: {name} is no encoding; some are cp1252, latin-1, utf-16 and gbk"
        ) from None
