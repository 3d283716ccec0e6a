"""JSON whose records span lines: an array, or indented objects one after another.

The records are only cut apart here, so that one which is not JSON is the only one refused.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from moodwire.messages.fields import MAX_MESSAGE_BYTES
from moodwire.numerics.kernels import Bytes, Longs, kernel
from stream_app.files.chunk import Chunk, UnreadableFileError

# The places in the scanner's state, which lasts from block to block.
_LINE, _IN_ARRAY, _FIRST_LINE, _DEPTH, _IN_STRING, _ESCAPED = range(6)


def json_values(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    state = np.array([1, 0, 0, 0, 0, 0], np.int64)
    held = b""
    for block in blocks:
        spans = np.empty((len(block) + 1, 3), np.int64)
        count, open_at = _scan(np.frombuffer(block, np.uint8), state, spans)
        starts, ends, lines = spans[:count].T.tolist()
        values = [block[start:end] for start, end in zip(starts, ends, strict=True)]
        if values:
            values[0], held = held + values[0], b""
            yield Chunk(values, lines)
        # One that is past the limit will be refused, so only its start is held.
        held = (held + block[open_at:])[: MAX_MESSAGE_BYTES + 8]
    if held:
        yield Chunk([held], [int(state[_FIRST_LINE])])
    if state[_IN_ARRAY] or state[_DEPTH]:
        raise UnreadableFileError("the JSON ends before all its brackets are closed")


@kernel
def _scan(block: Bytes, state: Longs, spans: Longs) -> tuple[int, int]:
    """Note the start, end and line of each record that ends in the block.

    Give their count, and where the record that is still open starts.
    """
    line, in_array, first_line, depth, in_string, escaped = state
    count = start = 0
    for at, byte in enumerate(block):
        if byte == ord("\n"):
            line += 1
            in_string = escaped = 0  # No string spans lines, so a stray quote harms no later one.
        if in_string:
            in_string = escaped or byte != ord('"')
            escaped = not escaped and byte == ord("\\")
            continue
        opens, closes = byte == ord("{") or byte == ord("["), byte == ord("}") or byte == ord("]")
        if not depth and (byte <= ord(" ") or byte == ord(",") or (in_array and byte == ord("]"))):
            if first_line and byte != ord(" "):  # What is no object or array has ended.
                spans[count, 0], spans[count, 1], spans[count, 2] = start, at, first_line
                count, first_line = count + 1, 0
            in_array = in_array and byte != ord("]")
        elif not first_line and not in_array and byte == ord("["):
            in_array = 1
        else:
            if not first_line:
                start, first_line = at, line
            in_string = byte == ord('"')
            depth = max(0, depth + opens - closes)
            if closes and not depth:
                spans[count, 0], spans[count, 1], spans[count, 2] = start, at + 1, first_line
                count, first_line = count + 1, 0
    state[_LINE], state[_IN_ARRAY], state[_FIRST_LINE] = line, in_array, first_line
    state[_DEPTH], state[_IN_STRING], state[_ESCAPED] = depth, in_string, escaped
    return count, start if first_line else len(block)
