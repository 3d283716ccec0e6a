"""The types of file, and which reader a file gets."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath
from typing import Literal

from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.columns import Layout
from stream_app.files.csv_rows import csv_rows, starts_with_header
from stream_app.files.json_records import json_lines, json_values, text_lines
from stream_app.files.opening import (
    MAX_UNUSABLE_BYTES,
    Chunk,
    UnreadableFileError,
    blocks_of,
    is_gzip,
    temporary_copy,
)

FileType = Literal["json", "jsonl", "csv", "tsv", "text"]

_SUFFIXES: dict[str, FileType] = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".txt": "text"}
_is_json = re.compile(rb'\s*(\{\s*("|\}|$)|\[\s*([{\]]|$))').match
# An array, or an object whose first line ends before it does.
_spans_lines = re.compile(rb"\s*(\[\s*([{\]]|$)|\{[ \t]*[\r\n])").match
# X's archives put this before their JSON.
_ASSIGNMENT = re.compile(rb"\Awindow\.YTD\.[\w.]+ *= *")
# Messages saved from Kafka may start with a Schema Registry's frame, whose first three bytes are zero.
_is_binary = re.compile(rb"(?!\0\0\0[^\0]?.?.?[{\[]).{0,15}[\0-\x08\x0e-\x1a]", re.DOTALL).match


def chunks_of(
    file: io.BufferedReader,
    name: str,
    layout: Layout,
    given: FileType | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    has_preset: bool = False,
) -> Iterator[Chunk]:
    """Read a file as the `given` type, or else as its name and its first bytes say."""
    magic = file.peek(5)[:5]
    if magic.startswith(b"PK\x03\x04"):
        from stream_app.files.workbooks import workbook_rows

        return workbook_rows(file if file.seekable() else temporary_copy(file), layout, sheet)
    if sheet:
        layout.note("this is not a workbook, so --sheet does not apply to it")
    if magic == b"PAR1\x15":
        from stream_app.files.parquet import parquet_rows

        return parquet_rows(file if file.seekable() else temporary_copy(file), layout, has_preset)
    if is_gzip(file):
        return _within_limit(blocks_of(file, encoding), name, layout, given)
    return _text_chunks(blocks_of(file, encoding), name, layout, given)


def _within_limit(
    blocks: Iterator[bytes], name: str, layout: Layout, given: FileType | None
) -> Iterator[Chunk]:
    """Read a compressed file, but not one whose few bytes unpack to endless lines or spaces."""
    unusable = 0

    def counted() -> Iterator[bytes]:
        nonlocal unusable
        for block in blocks:
            if (unusable := unusable + len(block)) > MAX_UNUSABLE_BYTES:
                raise UnreadableFileError(
                    f"it unpacks to over {MAX_UNUSABLE_BYTES >> 20} MiB with no record in the limit of 1 MiB"
                )
            yield block

    for chunk in _text_chunks(counted(), name, layout, given):
        if any(0 < len(value) <= MAX_MESSAGE_BYTES for value in chunk.values):
            unusable = 0
        yield chunk


def _text_chunks(
    blocks: Iterator[bytes], name: str, layout: Layout, given: FileType | None
) -> Iterator[Chunk]:
    start = b""
    for block in blocks:
        start += block
        if len(start.strip()) > 1 or len(start) > MAX_MESSAGE_BYTES:
            break
    if not start.startswith(b"{") and _is_binary(start):
        raise UnreadableFileError(
            "this is not JSON, CSV, text, xlsx or Parquet. Save it as CSV, unpack it, "
            "or name its encoding, as in --encoding utf-16-le"
        )
    start = _ASSIGNMENT.sub(b"", start)
    blocks = chain([start], blocks)
    match given or _type_of(name, start, layout):
        case "text" if layout.kind in ("posts", "qa"):
            return text_lines(blocks, layout.key_fields[0])
        case "csv" | "tsv" | "text":
            return csv_rows(blocks, layout)
        case "json" if _spans_lines(start):
            return json_values(blocks)
    return json_lines(blocks)


def _type_of(name: str, start: bytes, layout: Layout) -> FileType:
    named = _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix)
    if named in ("csv", "tsv"):
        return named
    if _is_json(start):
        return "json"
    return "csv" if starts_with_header(start, layout, may_be_prose=named == "text") else named or "json"
