"""Excel workbooks (.xlsx), read a row at a time with openpyxl."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from moodwire.errors import MoodwireError
from stream_app.files.cells import as_text
from stream_app.files.columns import ColumnMapping, Layout
from stream_app.files.header import check_header, find_header, missing_header
from stream_app.files.opening import BLOCK_BYTES, MAX_UNUSABLE_BYTES, Chunk, UnreadableFileError

_EXCEL_ROWS = 2**20
_EXCEL_DIGITS = 10**15
_FIRST_ROWS = 100
# Real sheets shrink to about a tenth. Apache POI refuses the same ratio.
_MOST_INFLATION = 100
# openpyxl streams the sheets, but holds the shared texts in memory, and the styles at many times their size.
_MOST_TEXT_BYTES, _MOST_OTHER_BYTES = 256 * 2**20, MAX_UNUSABLE_BYTES


def workbook_rows(file: IO[bytes], layout: Layout, sheet_name: str | None) -> Iterator[Chunk]:
    """The rows of the named sheet, or else of the first visible one that has a usable header."""
    warnings.filterwarnings("ignore", module="openpyxl")  # They are about features that saving would lose.
    try:
        _check_sizes(file)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            yield from _first_table(_chosen(book.worksheets, sheet_name), layout)
    except MoodwireError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes it raise.
        raise UnreadableFileError(
            f"this is a zip archive, but not a workbook that can be read: {str(error)[:200]}"
        ) from error


def _check_sizes(file: IO[bytes]) -> None:
    """zipfile never unpacks a part beyond its stated size, so these sizes can be trusted."""
    for part in zipfile.ZipFile(file).infolist():
        name = part.filename.lower()
        limit = max(MAX_UNUSABLE_BYTES, _MOST_INFLATION * part.compress_size)
        if name.endswith("sharedstrings.xml"):
            limit = min(limit, _MOST_TEXT_BYTES)
        elif name.endswith(("styles.xml", "workbook.xml", ".rels", "].xml")):
            limit = _MOST_OTHER_BYTES
        if part.file_size > limit:
            raise UnreadableFileError(
                f"{part.filename} unpacks to {part.file_size:,} bytes, past its limit of {limit:,}; "
                "save the sheet as CSV"
            )


def _chosen(sheets: list[Any], name: str | None) -> list[Any]:
    if name is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if named := [sheet for sheet in sheets if sheet.title.lower() == name.lower()]:
        return named
    raise UnreadableFileError(f"no sheet is named {name}; there are {', '.join(s.title for s in sheets)}")


def _first_table(sheets: list[Any], layout: Layout) -> Iterator[Chunk]:
    refusal = None
    for sheet in sheets:
        sheet.reset_dimensions()  # Many programs state them wrongly, which would cut rows off.
        rows = map(_cells, islice(sheet.iter_rows(values_only=True), _EXCEL_ROWS))
        start = list(islice(rows, _FIRST_ROWS))
        if header := find_header(start, layout):
            if others := [other.title for other in sheets if other is not sheet]:
                layout.note(f"read the sheet {sheet.title}, and not {', '.join(others)}; see --sheet")
            check_header(header, layout)
            numbered = islice(enumerate(chain(start, rows), 1), header.first_record, None)
            yield from _chunks(numbered, ColumnMapping(header.names, layout), len(header.names))
            return
        if any(start) and not refusal:
            refusal = missing_header(start, layout)
    if refusal:
        raise refusal


def _chunks(rows: Iterator[tuple[int, list[str]]], mapping: ColumnMapping, width: int) -> Iterator[Chunk]:
    cells, numbers, size = list[list[str]](), list[int](), 0
    for number, row in rows:
        if row:
            # A note beside the table is no sign of a broken row here, as it would be in CSV.
            cells.append((row + [""] * width)[:width])
            numbers.append(number)
            size += width + sum(map(len, row))
        if size > BLOCK_BYTES:
            yield mapping.chunk(cells, numbers, {})
            cells, numbers, size = [], [], 0
    if cells:
        yield mapping.chunk(cells, numbers, {})


def _cells(row: tuple[Any, ...]) -> list[str]:
    """A row's cells as text, without the empty ones at its end."""
    cells = list(map(_text, row))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _text(value: Any) -> str:
    if isinstance(value, str):
        return unescape(value)
    # Excel keeps 15 digits. A longer number is shown with its exponent, so that it is refused as an id.
    return f"{value:.14e}" if isinstance(value, int | float) and value >= _EXCEL_DIGITS else as_text(value)
