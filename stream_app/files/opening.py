"""Opening a file, and reading its bytes as blocks of UTF-8 or as lines. Every reader gives `Chunk`s."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from moodwire.errors import MoodwireError
from moodwire.messages.fields import MAX_MESSAGE_BYTES

WRONG_ENCODING = "these bytes do not fit the encoding; name the right one, as in --encoding cp1252"

BLOCK_BYTES = 192 * 1024
"""About a thousand posts, whose working arrays stay in the processor's cache."""

MAX_UNUSABLE_BYTES = 16 * MAX_MESSAGE_BYTES
"""A compressed file is refused once it has unpacked to this much without one record that fits the limit."""

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}

# Bytes that do not fit the encoding become a lone surrogate, so that only their own record is refused.
codecs.register_error("moodwire.mark", lambda error: ("\udcff", error.end))

_copies_of_pipes: dict[str, Any] = {}


class Chunk(NamedTuple):
    """Some of a file's records as JSON, with the line on which each starts.

    A table's chunk also has its header and each row's cells as text. `typed` holds the values of the columns
    that the file stores as numbers, times or lists.
    """

    values: list[bytes]
    lines: Sequence[int]
    header: Sequence[str] = ()
    cells: Sequence[Sequence[str]] = ()
    typed: Mapping[str, Sequence[Any]] = {}


class UnreadableFileError(MoodwireError):
    """The rest of a file cannot be read. Other files are not affected."""


@contextmanager
def opened(file: str, again: bool = False) -> Iterator[io.BufferedReader]:
    """Open a file, or standard input for `-`. With `again`, a pipe is copied so that it can be reread."""
    if file not in _copies_of_pipes:
        stream: Any = nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb")  # noqa: SIM115
        with stream as raw:
            if not again or (file != "-" and raw.seekable()):
                yield raw
                return
            _copies_of_pipes[file] = temporary_copy(raw)
    _copies_of_pipes[file].seek(0)
    yield _copies_of_pipes[file]


def temporary_copy(pipe: io.BufferedReader) -> Any:
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - It is closed when its last reader lets go of it.
    shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return copy


def valid_text(text: str) -> str:
    """The text with U+FFFD for each lone surrogate."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_gzip(file: io.BufferedReader) -> bool:
    return file.peek(2).startswith(b"\x1f\x8b")


def blocks_of(file: io.BufferedReader, encoding: str | None) -> Iterator[bytes]:
    """The bytes as they arrive, unzipped and without a byte-order mark. A pipe's lines are not held back."""
    stream = gzip.GzipFile(fileobj=file) if is_gzip(file) else file
    block = stream.read1(BLOCK_BYTES)
    for mark, marked in _MARKS.items():
        if block.startswith(mark) and not (encoding or "").startswith("utf-32"):
            block, encoding = block.removeprefix(mark) or stream.read1(BLOCK_BYTES), marked
    decoder = None if encoding in (None, "utf-8") else codecs.getincrementaldecoder(encoding or "")
    decode = decoder and decoder("moodwire.mark").decode
    while block:
        yield decode(block).encode(errors="surrogatepass") if decode else block
        block = stream.read1(BLOCK_BYTES)
    if decode:
        yield decode(b"", True).encode(errors="surrogatepass")


def lines_of(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Whole lines, without their ends. Only the start of a line that is past the limit is kept."""
    rest, after_return = b"", False
    for block in blocks:
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        if not block:
            continue
        lines = block.splitlines()
        lines[0] = rest + lines[0]
        rest = b"" if block.endswith((b"\n", b"\r")) else lines.pop()[: MAX_MESSAGE_BYTES + 8]
        if lines:
            yield lines
    if rest:
        yield [rest]
