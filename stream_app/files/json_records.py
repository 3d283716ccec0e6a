"""JSON Lines, JSON arrays, and plain text with a record on each line."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress

import msgspec

from moodwire.ingest.reading import TOO_LARGE
from moodwire.messages.batch import Refused
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.opening import (
    MAX_UNUSABLE_BYTES,
    WRONG_ENCODING,
    Chunk,
    UnreadableFileError,
    lines_of,
    valid_text,
)

_GAP = re.compile(r"[\s,;]*")
_HALF_A_PAIR = re.compile(rb"\\ud(?:[89ab]..(?!\\ud[c-f])|[c-f](?<!\\ud[89ab]..\\ud.))")


def json_lines(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    return (Chunk(_as_standard(lines), numbers) for lines, numbers in _filled_lines(blocks))


def text_lines(blocks: Iterable[bytes], field: str) -> Iterator[Chunk]:
    """Each line that is not blank, as the `field` of a record."""

    def record(line: bytes) -> bytes:
        try:
            return Refused(TOO_LARGE) if len(line) > MAX_MESSAGE_BYTES else encode({field: line.decode()})
        except UnicodeDecodeError:
            return Refused(WRONG_ENCODING)

    encode = msgspec.json.Encoder().encode
    for lines, numbers in _filled_lines(blocks):
        cells = [[line.decode(errors="replace")] for line in lines]
        yield Chunk(list(map(record, lines)), numbers, [field], cells)


def json_values(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    """The items of an array, or indented objects one after another."""
    decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
    splitter = _ItemSplitter()
    for block in chain(filter(None, blocks), [b""]):
        items, lines = splitter.split(decode(block, not block))
        if items:
            yield Chunk(_as_standard([item.encode(errors="surrogateescape") for item in items]), lines)
        if len(splitter.rest) > MAX_UNUSABLE_BYTES:
            break
    if splitter.rest.strip() or splitter.in_array:
        raise UnreadableFileError(
            f"from line {splitter.line:,} on, the JSON is broken, or ends before all its brackets are closed"
        )


class _ItemSplitter:
    """Finds where each item ends with the json module, which also gives its line and lets NaN through."""

    def __init__(self) -> None:
        self.rest, self.line, self.in_array = "", 1, False
        self._decode, self._wanted = json.JSONDecoder().raw_decode, 0

    def split(self, more: str) -> tuple[list[str], list[int]]:
        """The items that end in this text, and their lines. An empty text is the end of the file."""
        text, done = self.rest + more, 0
        items, lines = list[str](), list[int]()
        # A long item is tried again only when its text has doubled, which keeps the time linear.
        while not more or len(text) >= self._wanted:
            start = _GAP.match(text, done).end()  # type: ignore[union-attr]
            first = text[start : start + 1]
            if is_bracket := first == ("]" if self.in_array else "["):
                self.in_array, end = not self.in_array, start + 1
            else:
                try:
                    end = self._decode(text, start)[1]
                except (ValueError, RecursionError) as error:
                    end = _end_of_broken_item(text, done, start, getattr(error, "pos", start))
                if not end or (end == len(text) and more and first != "{"):  # A number may go on.
                    break
            line = self.line + text.count("\n", done, start)
            if not is_bracket:
                items.append(text[start:end])
                lines.append(line)
            self.line, done = line + text.count("\n", start, end), end
        self.rest = text[done:]
        if len(text) >= self._wanted:
            self._wanted = 2 * len(self.rest) if len(self.rest) > MAX_MESSAGE_BYTES else 0
        return items, lines


def _end_of_broken_item(text: str, gap: int, start: int, fault: int) -> int:
    """The start of the next line that is indented as this item is, or 0 if the text has no such line yet."""
    indent = text[gap:start].rpartition("\n")[2] if "\n" in text[gap:start] else ""
    next_item = re.compile(rf'\n{re.escape(indent)}[^\s"}}\]]|\n\]\s*\Z')
    found = next_item.search(text, max(start, text.rfind("\n", start, fault + 1)))
    return found.start() if found else 0


def _filled_lines(blocks: Iterable[bytes]) -> Iterator[tuple[list[bytes], Sequence[int]]]:
    first = 1
    for lines in lines_of(blocks):
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(filled := list(map(bytes.strip, lines))):
            lines, numbers = list(compress(lines, filled)), list(compress(numbers, filled))
        if lines:
            yield lines, numbers


def _as_standard(values: list[bytes]) -> list[bytes]:
    r"""Fix what Python's json module writes and JSON forbids: NaN, Infinity, and half of an emoji.

    >>> _as_standard([rb'{"text": "cut \ud83d", "user": NaN}'])[0].decode()
    '{"text": "cut �", "user": null}'
    """
    if not _may_be_nonstandard(b"".join(values)):
        return values
    return [_rewritten(value) if _may_be_nonstandard(value) else value for value in values]


def _may_be_nonstandard(text: bytes) -> bool:
    return b"NaN" in text or b"Infinity" in text or bool(_HALF_A_PAIR.search(text))


def _rewritten(value: bytes) -> bytes:
    with suppress(ValueError, RecursionError):
        msgspec.json.decode(value)
        return value
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(value.decode(), parse_constant=lambda _: None), ensure_ascii=False)
        return valid_text(text).encode()
    return value
