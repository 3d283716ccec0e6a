"""The types of file, and telling which one a file is."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath
from typing import Literal

from stream_app.files.chunk import Chunk, UnreadableFileError
from stream_app.files.columns import Layout
from stream_app.files.header import find_header
from stream_app.files.lines import json_lines, text_lines
from stream_app.files.tables import table_rows, text_of

FileType = Literal["json", "jsonl", "csv", "tsv", "text"]

_SUFFIXES: dict[str, FileType] = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".txt": "text"}
_is_json = re.compile(rb'\s*(\{\s*("|\}|$)|\[\s*([{\]]|$))').match
# An array, or an object whose first line ends before it does.
_spans_lines = re.compile(rb"\s*(\[\s*([{\]]|$)|\{[ \t]*[\r\n])").match


def chunks_of(blocks: Iterator[bytes], name: str, given: FileType | None, layout: Layout) -> Iterator[Chunk]:
    """Read a file as the `given` type, or else as its name and its first line say."""
    start = b""
    for block in blocks:
        start += block
        if len(start.strip()) > 1 or len(start) > 2**20:
            break
    blocks = chain([start], blocks)
    match given or _type_of(name, start, layout):
        case "csv" | "tsv":
            return table_rows(blocks, layout)
        case "text" if layout.kind in ("posts", "qa"):
            return text_lines(blocks, layout.key_fields[0])
        case "text":
            raise UnreadableFileError(
                f"plain text cannot hold {layout.kind}; use JSON, or a table with a header"
            )
        case "json" if _spans_lines(start):
            from stream_app.files.arrays import json_values  # It needs numba, which `send` can do without.

            return json_values(blocks)
    return json_lines(blocks)


def _type_of(name: str, start: bytes, layout: Layout) -> FileType:
    named = _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix)
    if named in ("csv", "tsv"):
        return named
    if _is_json(start):
        return "json"
    header = find_header(text_of(start.lstrip().splitlines()[:1]), layout.key_names)
    # A line of prose may have the word "text" between two commas, but hardly between two tabs.
    if header and (
        named is None or header.delimiter == "\t" or not (header.spaced or len(header.names) == 1)
    ):
        return "csv"
    return named or "json"
