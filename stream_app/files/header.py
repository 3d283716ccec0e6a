"""Finding the header among a table's first rows, by rules that do not take a row of data for it."""

from collections.abc import Sequence
from typing import NamedTuple

from stream_app.files.columns import Layout, plain_name
from stream_app.files.opening import WRONG_ENCODING, UnreadableFileError, valid_text

TITLE_ROWS = 20
"""How many rows that are not empty may stand above the header."""

Row = Sequence[str]


class Header(NamedTuple):
    """The columns' names, the rows of title or comment above the table, and the place of the first record.

    Where the table has no header, `numbered` is true and its columns are named by their numbers.
    """

    names: list[str]
    above: Sequence[Row]
    first_record: int
    numbered: bool = False


def find_header(rows: Sequence[Row], layout: Layout) -> Header | None:
    """The header is the first row that has the name of the main column and only a title above it.

    >>> find_header([["Reviews of May"], [], ["id", " Text"], ["1", "Fine"]], Layout("posts")).names
    ['id', 'Text']
    >>> find_header([["id", "type", "body"], ["1", "text", "Fine"]], Layout("posts")) is None
    True
    """
    filled = [place for place, row in enumerate(rows) if _width(row)][: TITLE_ROWS + 1]
    if not filled:
        return None
    wanted = layout.key_names
    if numbers := [int(name) for name in wanted if name.isascii() and name.isdigit()]:
        first = filled[0] if layout.kind != "links" else _after_comments(rows, filled)
        if 1 <= max(numbers) <= len(rows[first]):
            return Header([str(number + 1) for number in range(len(rows[first]))], rows[:first], first, True)
    elif layout.kind == "links" and wanted == ["source"]:
        first = _after_comments(rows, filled)
        if _width(rows[first]) == 2 and all(cell.strip().isdigit() for cell in rows[first][:2]):
            return Header(["source", "target"], rows[:first], first)  # An edge list, as SNAP writes them.
    for place in filled:
        if any(plain_name(cell) in wanted for cell in rows[place]) and _is_under_a_title(rows, place):
            return Header([cell.strip() for cell in rows[place]], rows[:place], place + 1)
    return None


def check_header(header: Header, layout: Layout) -> None:
    """Refuse names in the wrong encoding, and tell the user of any rows that are passed over."""
    _check_encoding("".join(header.names))
    if count := sum(bool(_width(row)) for row in header.above):
        layout.note(f"passed over the title or comments above the table, which fill {count} of its rows")
    if header.numbered:
        layout.note("columns are given by number, so the first row is read as a record and not as a header")


def missing_header(rows: Sequence[Row], layout: Layout) -> UnreadableFileError:
    """The error for a table that has no usable header. It quotes the first row that is not a title."""
    first = next((row for row in rows[: TITLE_ROWS + 1] if _width(row) > 1), None)
    cells = first or next(row for row in rows if _width(row))
    shown = ", ".join(" ".join(cell.split())[:60] for cell in cells[:30] if cell.strip())
    _check_encoding(shown)
    has_name = any(plain_name(cell) in layout.key_names for row in rows for cell in row)
    hint = ". If a later row is the header, delete the rows above it" if has_name else ""
    return UnreadableFileError(
        f"no column is named {' or '.join(layout.key_names)}; the first row has {shown}. Name the right one "
        f"with --{layout.key_fields[0]}-column, or give its number there if the table has no header" + hint
    )


def _is_under_a_title(rows: Sequence[Row], place: int) -> bool:
    """Whether every row above this one is a title, and so cannot be the real header or a record.

    A title is narrower than the table, and has one cell or is a comment. Other narrow rows count as a title
    only if an empty row sets them apart from the table. A row that starts with a number is no header.
    """
    above, width = [row for row in rows[:place] if _width(row)], _width(rows[place])
    if not above:
        return True
    if rows[place][0].strip().isdigit():
        return False
    below = rows[place + 1] if place + 1 < len(rows) else rows[place]
    if not _width(rows[place - 1]) and _width(below):
        return all(_width(row) < max(width, 2) for row in above)
    # A lone column of texts has rows with commas too, but not the same number in one after another.
    is_table = len(below) >= width or not _width(below)
    return is_table and all(_width(row) < width and (_width(row) == 1 or _is_comment(row)) for row in above)


def _after_comments(rows: Sequence[Row], filled: list[int]) -> int:
    return next((place for place in filled if not _is_comment(rows[place])), filled[0])


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "%"))


def _width(row: Row) -> int:
    """The number of cells up to the last that is not empty."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def _check_encoding(text: str) -> None:
    if valid_text(text) != text:
        raise UnreadableFileError(f"in the header, {WRONG_ENCODING}")
