"""Finding a table's header, under any title, and with it the delimiter."""

import csv
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

TITLE_ROWS = 20
"""How many rows that are not empty may stand above the header."""

_DELIMITERS = ",\t;|"
# A table of one column has no delimiter, and a spreadsheet may leave the commas in its cells unquoted.
_NO_DELIMITER = "\x1f"


class Header(NamedTuple):
    """`end` counts the lines up to the first row. `spaced` says that a space follows each delimiter."""

    names: list[str]
    delimiter: str
    spaced: bool
    end: int


def plain_name(name: str) -> str:
    """Case counts for nothing, nor do the spaces around a name, and a line break is a space."""
    return " ".join(name.split()).strip("\ufeff").lower()


def find_header(lines: Sequence[str], wanted: Collection[str]) -> Header | None:
    """The first row that has a wanted name, under the delimiter that gives it the most columns.

    >>> find_header(["Reviews of May\\n", "\\n", "id; Text \\n", "1; Fine\\n"], ["text"])
    Header(names=['id', 'Text'], delimiter=';', spaced=True, end=3)
    """
    found = [header for header in _rows(lines) if any(plain_name(name) in wanted for name in header.names)]
    header = min(found, key=lambda header: (header.end, -len(header.names)), default=None)
    return header._replace(delimiter=_NO_DELIMITER) if header and len(header.names) == 1 else header


def likely_header(lines: Sequence[str]) -> list[str]:
    """The widest of the first rows, to show to someone who has to name a column."""
    rows = [row for row in _rows(lines) if all(len(name) < 60 for name in row.names)]
    return min(rows, key=lambda row: (len(row.names) < 2, row.end, -len(row.names))).names if rows else []


def _rows(lines: Sequence[str]) -> list[Header]:
    rows = []
    for delimiter in _DELIMITERS:
        reader, seen = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
        with suppress(csv.Error):
            for cells in reader:
                if any(names := [cell.strip() for cell in cells]):
                    spaced = lines[reader.line_num - 1].count(delimiter + " ") >= max(1, len(cells) - 1)
                    rows.append(Header(names, delimiter, spaced, reader.line_num))
                    if (seen := seen + 1) > TITLE_ROWS:
                        break
    return rows
