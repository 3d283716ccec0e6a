"""The options that name files, and those that say how to read them."""

import codecs
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args

import click
from msgspec.structs import replace

from moodwire.errors import UsageError
from moodwire.ingest.definition import KINDS, LINKING_FIELDS, PRESETS, Source
from moodwire.ingest.mapping import check_names, field_names
from moodwire.messages.fields import InputRecord
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.messages.qa import Pair
from moodwire.messages.users import UserLabel
from stream_app.cli.options import Command, refuse_flags
from stream_app.files.inputs import FileOptions
from stream_app.files.rewriting import label_key
from stream_app.files.types import FileType
from stream_app.settings import load_settings
from stream_app.settings.formats import FIELDS, FORMAT, SOURCES

_SHOWN_COLUMNS = ("text", "id", "user", "time")


output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write here, not to stdout. A .csv, .tsv or .parquet file gets a table, and any other JSON Lines.",
)


def files_argument(*records: type[InputRecord]) -> Callable[[Command], Command]:
    """Pass a command its FILEs as `files`, and how to read these types of record from them as `reading`."""
    argument = click.argument("files", nargs=-1, metavar="[FILE]...")
    return lambda command: argument(reading_options(*records)(command))


def user_file_options(command: Command) -> Command:
    """Pass a command `posts`, `links`, `labels` and `reading`."""
    command = reading_options(Post, Link, UserLabel)(command)
    for kind, what in (
        ("labels", "Users' known sentiments"),
        ("links", "Links between users"),
        ("posts", "Posts"),
    ):
        words = f"{what}. May be repeated; - is standard input."
        command = click.option(f"--{kind}", multiple=True, metavar="FILE", help=words)(command)
    return command


def reading_options(*records: type[InputRecord]) -> Callable[[Command], Command]:
    """Add the options that say how to read these types of record, and pass them on as `reading`.

    Put this above `with_settings`, since the options are laid over the settings that `--config` names.
    """
    fields = _fields_of(*records)
    options: dict[str, dict[str, Any]] = {
        "format": _FORMAT,
        "source": {"metavar": "NAME", "help": "Read the files as this source of the settings."},
        "encoding": {"metavar": "NAME", "help": "The files' encoding, if it is not UTF-8."},
        **{f"{name}_column": _column(name) for name in fields},
        "field": {"metavar": "FIELD=PATH", "multiple": True, "help": "The same, for any field."},
        "time_format": {"metavar": "FORMAT", "help": "The times' format, if not ISO 8601: '%d/%m/%Y %H:%M'."},
        "sheet": {"metavar": "NAME", "help": "A workbook's sheet, if not the first that has the columns."},
    }
    if "sentiment" in fields:
        options["label_map"] = _LABEL_MAP

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            flags = {name: value for name in options if (value := arguments.pop(name)) is not None}
            reading = _file_options(flags, arguments.get("config"))
            refuse_other_fields(reading, *records)
            return command(reading=reading, **arguments)

        for name, details in reversed(options.items()):
            click.option(f"--{name.replace('_', '-')}", cls=_ReadingOption, **details)(run)
        return cast(Command, run)

    return decorate


class _ReadingOption(click.Option):
    """An option that says how to read files."""


def refuse_reading_options(reason: str) -> None:
    """Raise an error if the user said how to read files, in a run that reads none."""
    options = click.get_current_context().command.params
    refuse_flags(reason, *(option.opts[-1] for option in options if isinstance(option, _ReadingOption)))


def refuse_other_fields(reading: FileOptions, *records: type[InputRecord]) -> None:
    """Raise an error if a flag names a field that none of these records has."""
    fields = [*_fields_of(*records), "when"]
    for name in reading.columns.keys() - fields:
        raise UsageError(f"these records have no field {name}; they have {', '.join(fields)}")


def _fields_of(*records: type[InputRecord]) -> list[str]:
    """The fields that flags can name: the records' own, and those that tie a post or an answer to another."""
    names = [name for record in records for name in record.__struct_fields__]
    names += LINKING_FIELDS if Post in records and Link in records else ()
    return list(dict.fromkeys([*names, "parent"] if Pair in records else names))


def _file_options(flags: dict[str, Any], config: Path | None) -> FileOptions:
    settings = load_settings({}, os.environ, config)
    source = Source(format=settings[FORMAT], fields=settings[FIELDS])
    if (name := flags.get("source")) is not None:
        if name not in settings[SOURCES]:
            raise UsageError(f"--source: the settings have {', '.join(settings[SOURCES]) or 'no sources'}")
        source = replace(settings[SOURCES][name], topic=name)
    format = flags.get("format")
    source = replace(source, format=format) if format in PRESETS else source
    for kind, fields in source.fields.items():
        check_names(kind, fields)
    columns = dict(map(_field, flags["field"]))
    columns |= {name.removesuffix("_column"): flags[name] for name in flags if name.endswith("_column")}
    type = None if format in PRESETS else format
    return FileOptions(
        source,
        columns,
        type,
        _encoding(flags.get("encoding")),
        flags.get("time_format"),
        flags.get("label_map", {}),
        flags.get("sheet"),
    )


def _label_map(context: click.Context, option: click.Parameter, given: str | None) -> dict[str, str]:
    pairs = [pair.rpartition("=") for pair in given.split(",")] if given else []
    if not all(label.strip() and name.strip(" ?") for label, _, name in pairs):
        raise UsageError("--label-map takes each value with its name, as in 1=negative,5=positive")
    return {label_key(label): name.strip().lower() for label, _, name in pairs}


_LABEL_MAP: dict[str, Any] = {
    "metavar": "VALUE=NAME,...",
    "callback": _label_map,
    "help": "What the labels mean, as in 1=negative,3=neutral,5=positive.",
}
label_map_option = click.option("--label-map", **_LABEL_MAP)
"""Passes a dictionary. Look a label up in it by `label_key(label)`."""

_FORMAT = {
    "type": click.Choice([*get_args(FileType), *PRESETS], case_sensitive=False),
    "metavar": "NAME",
    "help": f"The type of file, where its name does not say ({', '.join(get_args(FileType))}), "
    f"or the shape of its messages ({', '.join(PRESETS)}).",
}


def _column(name: str) -> dict[str, Any]:
    words = f"The column that holds the {name}: its name, its number, or a dotted path in JSON."
    more = " Every other field has such an option too." if name == _SHOWN_COLUMNS[-1] else ""
    return {"metavar": "NAME", "help": words + more, "hidden": name not in _SHOWN_COLUMNS}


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
