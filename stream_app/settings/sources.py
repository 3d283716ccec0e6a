"""Reading settings from flags, variables and the TOML file."""

import functools
import importlib
import os
import pkgutil
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from moodwire.errors import UsageError
from moodwire.numerics.cores import use_cores
from stream_app.settings.cores import CORES
from stream_app.settings.definition import Secret, Setting, Settings, nearest

CONFIG_VARIABLE = "MOODWIRE_CONFIG"

# Kubernetes gives every pod such variables for a Service whose name starts with "moodwire".
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT\w*)=|_PORT_\d+_(TCP|UDP)\w*=|_PORT=(tcp|udp)://")

# librdkafka has two names for this one.
_OTHER_NAMES = {"sasl_mechanisms": "sasl_mechanism"}
_DOTTED = (
    "bootstrap",
    "compression",
    "connections",
    "enable",
    "https",
    "request",
    "sasl",
    "security",
    "session",
    "ssl",
)

Command = Callable[..., Any]


@functools.cache
def all_settings() -> dict[str, Setting[Any]]:
    """Every setting that a module of this package defines, by name."""
    found: dict[str, Setting[Any]] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        for value in vars(importlib.import_module(f"{__package__}.{module.name}")).values():
            if isinstance(value, Setting) and found.setdefault(value.name, value) is not value:
                raise TypeError(f"the setting {value.name} is defined twice")
    return found


def load_settings(
    flags: Mapping[Setting[Any], object], environment: Mapping[str, str], config: Path | None = None
) -> Settings:
    """The settings from all three sources, each value checked."""
    if config is None and environment.get(CONFIG_VARIABLE):
        config = Path(environment[CONFIG_VARIABLE])
    from_flags = {setting: setting.check(value, setting.flag) for setting, value in flags.items()}
    from_file = _from_file(config) if config else {}
    return Settings(from_file | _from_environment(environment) | from_flags)


def with_settings(*flagged: Setting[Any], own_flags: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a click command `--config` and a flag for each of `flagged`, and pass it `settings`.

    Settings that get no flag, as secrets never do, are still read from the variables and the file.
    `own_flags` are the spellings that the command keeps for itself.
    """
    flagged = tuple(setting for setting in flagged if not isinstance(setting, Secret))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*, config: Path | None, **arguments: Any) -> Any:
            flags = {}
            for setting in flagged:
                value = arguments.pop(setting.name)
                if value not in (None, ()):
                    flags[setting] = setting.joined(value) if setting.repeats else value
            settings = load_settings(flags, os.environ, config)
            use_cores(settings[CORES])
            return command(settings=settings, **arguments)

        click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="Settings, in TOML.")(
            run
        )
        for setting in reversed(flagged):
            _option(setting, own_flags)(run)
        return run

    return decorate


def _option(setting: Setting[Any], taken: tuple[str, ...]) -> Callable[[Command], Command]:
    words = f"{setting.help}  [default: {setting.shown_default}]"
    if setting.kind is bool:
        return click.option(f"{setting.flag}/--no{setting.flag[1:]}", default=None, help=words)
    flags = [flag for flag in setting.flags if flag not in taken]
    return click.option(setting.name, *flags, metavar=setting.metavar, multiple=setting.repeats, help=words)


def _by_any_name() -> dict[str, Setting[Any]]:
    return all_settings() | {other: all_settings()[name] for other, name in _OTHER_NAMES.items()}


def _from_environment(environment: Mapping[str, str]) -> dict[Setting[Any], object]:
    known = {f"MOODWIRE_{name.upper()}": setting for name, setting in _by_any_name().items()}
    values = {}
    for variable, text in environment.items():
        # An empty variable counts as unset, since that is what Compose and Helm pass for one.
        if not variable.startswith("MOODWIRE_") or variable == CONFIG_VARIABLE or not text:
            continue
        if _SERVICE_LINK.search(f"{variable}={text}"):
            continue
        if variable not in known:
            hint = nearest(variable, [*known, CONFIG_VARIABLE])
            raise UsageError(f"{variable} is not a setting. {hint}")
        values[known[variable]] = known[variable].check(text, variable)
    return values


def _from_file(path: Path) -> dict[Setting[Any], object]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the settings in {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path} is not TOML: {error}") from None
    known = _by_any_name()
    table = dict(_flattened(table))
    for name in table.keys() - known:
        raise UsageError(f"{path}: {name!r} is not a setting. {nearest(name.lower(), known)}")
    return {known[name]: known[name].check(table[name], f"{path}: {name}") for name in table}


def _flattened(table: Mapping[str, object], start: str = "") -> Iterator[tuple[str, object]]:
    """Takes librdkafka's `sasl.username`, which to TOML is a key of the table sasl, for `sasl_username`."""
    for key, value in table.items():
        name = start + key.replace(".", "_")
        if isinstance(value, dict) and name.partition("_")[0] in _DOTTED:
            yield from _flattened(value, f"{name}_")
        else:
            yield name, value
