"""A file's bytes as blocks of UTF-8, unzipped and without a byte-order mark, and those blocks as lines."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.chunk import UnreadableFileError

# About a thousand posts, whose working arrays stay in the processor's cache.
_BLOCK_BYTES = 192 * 1024

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_OTHER_FILES = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; pipe it through zstd -dc",
    b"PAR1\x15": "Parquet; export it as JSON Lines or CSV",
    b"Obj\x01": "Avro; export it as JSON Lines",
}

# Bytes that do not fit become a lone surrogate, for which their record alone is refused.
codecs.register_error("moodwire.mark", lambda error: ("\udcff", error.end))

_copies_of_pipes: dict[str, Any] = {}


@contextmanager
def opened(file: str, again: bool = False) -> Iterator[io.BufferedReader]:
    """`-` is standard input. With `again`, a pipe is copied, so that it can be read more than once."""
    if file not in _copies_of_pipes:
        stream: Any = nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb")  # noqa: SIM115
        with stream as raw:
            if not again or (file != "-" and raw.seekable()):
                yield raw
                return
            _copies_of_pipes[file] = tempfile.TemporaryFile()  # noqa: SIM115 - It lasts as long as the process.
            shutil.copyfileobj(raw, _copies_of_pipes[file])
    _copies_of_pipes[file].seek(0)
    yield _copies_of_pipes[file]


def blocks_of(file: io.BufferedReader, encoding: str | None) -> Iterator[bytes]:
    """The bytes as they arrive, so that a pipe's lines are answered without delay."""
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    block = stream.read1(_BLOCK_BYTES)
    for start, what in _OTHER_FILES.items():
        if block.startswith(start):
            raise UnreadableFileError(f"this is {what}")
    for mark, marked in _MARKS.items():
        if block.startswith(mark) and not (encoding or "").startswith("utf-32"):
            block, encoding = block.removeprefix(mark) or stream.read1(_BLOCK_BYTES), marked
    if encoding in (None, "utf-8") and block[:8].count(0) > 2 and not block.startswith(b"\0\0\0"):
        raise UnreadableFileError("this is not UTF-8; name its encoding, as in --encoding utf-16-le")
    decoder = None if encoding in (None, "utf-8") else codecs.getincrementaldecoder(encoding or "")
    decode = decoder and decoder("moodwire.mark").decode
    while block:
        yield decode(block).encode(errors="surrogatepass") if decode else block
        block = stream.read1(_BLOCK_BYTES)
    if decode:
        yield decode(b"", True).encode(errors="surrogatepass")


def lines_of(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Whole lines, without their ends. Of one that is past the limit only the start is held."""
    rest, after_return = b"", False
    for block in blocks:
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = block.split(b"\n")
        lines[0] = rest + lines[0]
        rest = lines.pop()[: MAX_MESSAGE_BYTES + 8]
        if lines:
            yield lines
    if rest:
        yield [rest]
