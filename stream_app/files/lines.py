"""Files with a record a line: JSON Lines, and plain text."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from moodwire.ingest.reading import TOO_LARGE
from moodwire.messages.batch import Refused
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.files.chunk import WRONG_ENCODING, Chunk
from stream_app.files.opening import lines_of


def json_lines(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    first = 1
    for lines in lines_of(blocks):
        numbers: Sequence[int] = range(first, first + len(lines))
        values = lines
        if not all(lines) or any(map(bytes.isspace, lines)):
            numbers = [number for number, line in enumerate(lines, first) if line and not line.isspace()]
            values = [lines[number - first] for number in numbers]
        first += len(lines)
        if values:
            yield Chunk(values, numbers)


def text_lines(blocks: Iterable[bytes], field: str) -> Iterator[Chunk]:
    """Each line that is not blank, as the `field` of a record."""

    def record(line: bytes) -> bytes:
        try:
            return Refused(TOO_LARGE) if len(line) > MAX_MESSAGE_BYTES else encode({field: line.decode()})
        except UnicodeDecodeError:
            return Refused(WRONG_ENCODING)

    encode = msgspec.json.Encoder().encode
    for lines, numbers, *_ in json_lines(blocks):
        yield Chunk(
            list(map(record, lines)), numbers, [field], [[line.decode(errors="replace")] for line in lines]
        )
