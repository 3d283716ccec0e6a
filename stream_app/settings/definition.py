"""What a setting is, and how a value given for it is checked."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar, cast, get_args, get_origin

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
    def flags(self) -> tuple[str, ...]:
        """Every spelling of the flag, ending with the usual one."""
        return (self.flag,)

    @property
    def repeats(self) -> bool:
        """Whether its flag may be given several times."""
        return self.is_list

    def joined(self, values: tuple[str, ...]) -> object:
        """The values of a repeated flag, as one."""
        return ",".join(values)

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
            elif isinstance(given, str) and get_origin(self.kind) is Literal:
                given = {choice.lower(): choice for choice in get_args(self.kind)}.get(given.lower(), given)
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

    given: Mapping[Setting[Any], Any] = field(default_factory=dict, repr=False)  # It may hold secrets.

    def __getitem__(self, setting: Setting[T]) -> T:
        if setting in self.given:
            return cast(T, self.given[setting])
        return setting.default(self) if callable(setting.default) else setting.default

    def replace(self, changes: Mapping[Setting[Any], Any]) -> "Settings":
        return Settings({**self.given, **changes})


class Secret(Setting[str | None]):
    """A setting that no message repeats. It has no flag, which `ps` would show, and may come from `file`."""

    file: Setting[Path | None]

    def __init__(self, name: str, help: str) -> None:
        super().__init__(name, str, None, help)
        self.file = Setting(f"{name}_file", Path, None, f"A file that holds {name}.", "FILE")

    def reveal(self, settings: Settings) -> str | None:
        path = settings[self.file]
        if path is None:
            return settings[self]
        if settings[self] is not None:
            raise UsageError(f"{self.name} and {self.file.name} are both set; keep one")
        try:
            return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise UsageError(f"cannot read {self.file.name} {path}: {cause}") from None

    def required(self, settings: Settings, by: str) -> str:
        if not (value := self.reveal(settings)):
            raise UsageError(f"{by} needs the setting {self.name}, or {self.file.name} with it inside")
        return value

    def _explain(self, problem: str, given: object) -> str:
        return problem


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
