"""What a setting is, and how a value given for it is checked."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, cast, get_origin

import msgspec
import msgspec.inspect

from moodwire.errors import UsageError

T = TypeVar("T")

KafkaName = Annotated[str, msgspec.Meta(pattern=r"^[a-zA-Z0-9._-]{1,200}\Z")]


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    """One setting: its key in the TOML file, from which its variable and its flag follow.

    `kind` is any type that msgspec converts to. In a flag or a variable, the items of a tuple are
    separated by commas, and a table (a dict) is written as JSON.
    """

    name: str
    kind: Any
    default: "T | Callable[[Settings], T]"
    help: str
    metavar: str = "TEXT"
    default_in_words: str | None = None

    @property
    def variable(self) -> str:
        return f"MOODWIRE_{self.name.upper()}"

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def is_list(self) -> bool:
        return isinstance(msgspec.inspect.type_info(self.kind), msgspec.inspect.VarTupleType)

    @property
    def shown_default(self) -> str:
        if self.default_in_words:
            return self.default_in_words
        if isinstance(self.default, bool):
            return str(self.default).lower()
        if isinstance(self.default, tuple):
            return ",".join(self.default) or "none"
        return "none" if self.default in (None, {}) else str(self.default)

    def check(self, given: object, source: str) -> T:
        """The value as this setting's type, or a UsageError that names `source`."""
        try:
            if isinstance(given, str) and self.is_list:
                given = [item.strip() for item in given.split(",") if item.strip()]
            elif isinstance(given, str) and get_origin(self.kind) is dict:
                given = msgspec.json.decode(given)
            return cast(T, msgspec.convert(given, self.kind, strict=False, dec_hook=_to_path))
        except msgspec.DecodeError as error:
            raise UsageError(f"{source}: {self._explain(str(error), given)}") from None

    def _explain(self, problem: str, given: object) -> str:
        wrong = re.search(r"unknown field `(.*?)`|Invalid enum value '(.*?)'", problem)
        if wrong:
            names = list(_names_within(msgspec.inspect.type_info(self.kind)))
            return f"{problem}. {nearest(wrong[1] or wrong[2] or '', names)}"
        return f"{given!r} will not do. {problem}" if isinstance(given, str | int) else problem


@dataclass(frozen=True)
class Settings:
    """The values in force: `settings[PREFIX]`. With no arguments, the defaults."""

    given: Mapping[Setting[Any], Any] = field(default_factory=dict)

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting in self.given:
            return cast(T, self.given[setting])
        return setting.default(self) if callable(setting.default) else setting.default

    def replace(self, changes: Mapping[Setting[Any], Any]) -> "Settings":
        return Settings({**self.given, **changes})


PREFIX: Setting[str] = Setting(
    "prefix",
    KafkaName,
    "moodwire",
    "The start of each consumer group's and Kafka topic's name.",
    "NAME",
)


def prefixed(name: str, ending: str, help: str) -> Setting[str]:
    """The name of a Kafka topic or a consumer group: `PREFIX.ending`, unless it is set alone."""
    return Setting(
        name,
        KafkaName,
        lambda settings: f"{settings[PREFIX]}.{ending}",
        help,
        "NAME",
        default_in_words=f"PREFIX.{ending}",
    )


def nearest(wrong: str, names: Iterable[str]) -> str:
    """A question that offers the right name most like a wrong one."""
    return f"Did you mean {difflib.get_close_matches(wrong, list(names), n=1, cutoff=0)[0]}?"


def _to_path(kind: type, given: object) -> Path:
    if kind is not Path or not isinstance(given, str):
        raise TypeError("Expected a path")
    return Path(given).expanduser()


def _names_within(kind: msgspec.inspect.Type) -> Iterator[str]:
    """The choices and the table keys that a type accepts, at any depth."""
    match kind:
        case msgspec.inspect.LiteralType(values=values):
            yield from map(str, values)
        case msgspec.inspect.StructType(fields=fields):
            for member in fields:
                yield member.encode_name
                yield from _names_within(member.type)
        case msgspec.inspect.UnionType(types=members):
            for option in members:
                yield from _names_within(option)
        case msgspec.inspect.DictType(value_type=inner) | msgspec.inspect.CollectionType(item_type=inner):
            yield from _names_within(inner)
