"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec
from click.core import ParameterSource
from msgspec import inspect

from moodwire.errors import UsageError

Command = TypeVar("Command", bound=Callable[..., Any])


model_option = click.option("--model", metavar="starter|fast|DIR", help="The model. By default, the starter.")
out_option = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    metavar="DIR",
    help="The folder to write the model to.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")


def refuse_flags(reason: str, *flags: str) -> None:
    """Raise an error if the user gave one of these flags, which the running command would ignore."""
    context = click.get_current_context()
    for option in context.command.params:
        given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if given and option.opts[-1] in flags:
            raise UsageError(f"{option.opts[-1]} {reason}")


def options_of(struct: type[msgspec.Struct]) -> Callable[[Command], Command]:
    """An option for each field of a struct whose fields are described numbers, choices or switches."""

    def decorate(command: Command) -> Command:
        described = inspect.type_info(struct)
        assert isinstance(described, inspect.StructType)
        for field in reversed(described.fields):
            assert isinstance(field.type, inspect.Metadata)
            help = (field.type.extra_json_schema or {})["description"]
            flag = f"--{field.name.replace('_', '-')}"
            is_flag = isinstance(field.type.type, inspect.BoolType)
            kind = {"is_flag": True} if is_flag else {"type": _click_type(field.type.type)}
            command = click.option(flag, default=field.default, help=help, **kind)(command)
        return command

    return decorate


def _click_type(kind: inspect.Type) -> Any:
    match kind:
        case inspect.UnionType(types=(first, inspect.NoneType())):
            return _click_type(first)
        case inspect.LiteralType(values=values):
            return click.Choice(values)
        case inspect.IntType(ge=least, le=most):
            return click.IntRange(least, most)
        case inspect.FloatType():
            return float
    raise TypeError(f"no option for {kind}")
