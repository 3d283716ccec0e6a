"""What tables of results share, whatever their format: the input's columns, and the names of the others."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

MAX_JSON_COLUMNS = 1000
"""JSON may bring ever new fields, and each would widen every row of a table."""
TOO_MANY_COLUMNS = f"The table has over {MAX_JSON_COLUMNS:,} columns. Those that came later may be left out."


class InputRows(NamedTuple):
    """The input's cells beside each result. `typed` has the columns that the input stores with a type."""

    header: Sequence[str]
    cells: Sequence[Sequence[str]]
    typed: Mapping[str, Sequence[Any]] = {}


def result_name(name: str, inputs: Sequence[str]) -> str | None:
    """The name of a result's column in a table, or None for an id or a user that the input shows already."""
    if name not in map(str.lower, inputs):
        return name
    return None if name in ("id", "user") else result_name(f"moodwire_{name}", inputs)
