"""Kernels that copy the values in lines of JSON into rows of CSV that are safe to open in a spreadsheet.

No value becomes a Python object on the way, which would cost more than scoring a post does. The JSON must
be valid, and the values that are shown must be as msgspec writes them, with no needless space or escape.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bytes, Hashes, Ints, inline, kernel

# A spreadsheet runs a cell that starts with a sign, even after spaces. A terminal obeys a control character.
_PLAIN, _SPACE, _SIGN, _CONTROL = range(4)
_QUOTE, _BACKSLASH, _NEWLINE = b'"\\\n'
_PRIME = np.uint64(0x9E3779B97F4A7C15)


class JsonValues(NamedTuple):
    """The strings, numbers and constants in lines of JSON. Line `i` has those in `bounds[i]:bounds[i + 1]`.

    A value's path is its key in the line's object, and its nearest key within that. `paths` has a hash of
    each path, and `outer` and `inner` say where those keys start, or -1. The items of an array that stands
    at the top of a line have no key, and their `outer` counts down from -1.
    """

    bounds: Ints
    starts: Ints
    ends: Ints
    paths: Hashes
    outer: Ints
    inner: Ints


@kernel
def find_values(json: Bytes, lines: int) -> JsonValues:
    size = len(json) // 2 + 1
    bounds, paths = np.zeros(lines + 1, np.int32), np.empty(size, np.uint64)
    starts, ends = np.empty(size, np.int32), np.empty(size, np.int32)
    outers, inners = np.empty(size, np.int32), np.empty(size, np.int32)
    at = count = line = depth = outer = 0
    inner, outer_hash, inner_hash = -1, np.uint64(0), np.uint64(0)
    while at < len(json):
        byte, start = json[np.uint64(at)], at
        at += 1
        if byte == _QUOTE:
            while json[np.uint64(at)] != _QUOTE:
                at += 2 if json[np.uint64(at)] == _BACKSLASH else 1
            at += 1
            if json[np.uint64(at)] == ord(":"):
                if depth == 1:
                    outer, outer_hash = start, _hash(json, start, at)
                    inner, inner_hash = -1, np.uint64(0)
                else:
                    inner, inner_hash = start, _hash(json, start, at)
                at += 1
                continue
        elif byte == ord(",") or byte == ord(":") or (byte <= ord(" ") and byte != _NEWLINE):
            continue
        elif byte == ord("{") or byte == ord("["):
            depth += 1
            if depth == 1:
                outer, inner, inner_hash = 0, -1, np.uint64(0)
            if depth == 1 or byte == ord("{"):
                continue
            start = at  # An empty value, so that an empty list has its column too.
        elif byte == ord("}") or byte == ord("]"):
            depth -= 1
            continue
        elif byte == _NEWLINE:
            line += 1
            bounds[line] = count
            continue
        else:
            while json[np.uint64(at)] != ord(",") and json[np.uint64(at)] | 32 != ord("}"):  # Or "]".
                at += 1
            start = at if byte == ord("n") else start
        if outer <= 0:
            outer -= 1
            outer_hash = np.uint64(-outer) * _PRIME
        place = np.uint64(count)
        starts[place], ends[place], outers[place], inners[place] = start, at, outer, inner
        paths[place] = outer_hash + inner_hash * _PRIME
        count += 1
    return JsonValues(bounds, starts[:count], ends[:count], paths[:count], outers[:count], inners[:count])


@inline
def _hash(json: Bytes, start: int, end: int) -> np.uint64:
    state = np.uint64(0)
    for at in range(np.uint32(start), np.uint32(end)):
        state = (state ^ json[at]) * _PRIME
    return state ^ (state >> np.uint64(32))


@cache
def character_classes() -> Bytes:
    """The class of each code point. All those from the last entry on are plain."""
    classes = np.zeros(0x10000, np.uint8)
    classes[[code for code in range(0x3001) if chr(code).isspace()]] = _SPACE
    classes[list(map(ord, "-=+@－＝＋＠"))] = _SIGN
    for start, end in (0, 9), (0xB, 0x20), (0x7F, 0xA0), (0x2028, 0x202F), (0x2066, 0x206A):
        classes[start:end] = _CONTROL
    return classes


@kernel
def csv_rows(
    json: Bytes, values: JsonValues, columns: Ints, width: int, delimiter: int, classes: Bytes
) -> Bytes:
    """A row for each line. `columns` gives each value's column, or -1. Values that share one are joined.

    Every text is quoted, or a spreadsheet that splits at semicolons too would find formulas within cells.
    """
    bounds, starts, ends = values.bounds, values.starts, values.ends
    csv = np.empty(3 * len(json) + (len(bounds) - 1) * (4 * width + 2), np.uint8)
    firsts, following = np.empty(width, np.int32), np.empty(len(starts), np.int32)
    size = 0
    for row in range(len(bounds) - 1):
        firsts[:] = -1
        for value in range(bounds[row + 1] - 1, bounds[row] - 1, -1):
            if columns[value] >= 0 and starts[value] < ends[value]:
                following[value], firsts[columns[value]] = firsts[columns[value]], value
        for column in range(width):
            value = firsts[column]
            if value >= 0 and json[starts[value]] != _QUOTE and following[value] < 0:
                size = _put_number(json, starts[value], ends[value], csv, size)
            else:
                csv[size], cell = _QUOTE, size + 1
                size = cell
                while value >= 0:
                    quoted = json[starts[value]] == _QUOTE
                    size = _put_text(json, starts[value] + quoted, ends[value] - quoted, csv, size, classes)
                    value = following[value]
                    if value >= 0:
                        csv[size], csv[size + 1] = ord(";"), ord(" ")
                        size += 2
                if _is_formula(csv, cell, size, classes):
                    for at in range(np.uint32(size - cell)):
                        csv[np.uint32(size - at)] = csv[np.uint32(size - at - 1)]
                    csv[cell], size = ord("'"), size + 1
                csv[size], size = _QUOTE, size + 1
            csv[size], size = delimiter, size + 1
        size -= width > 0
        csv[size], csv[size + 1] = ord("\r"), _NEWLINE
        size += 2
    return csv[:size]


@inline
def _put_number(json: Bytes, start: int, end: int, csv: Bytes, size: int) -> int:
    """Copy a number without the zeros that end its fraction, or True or False. Give the new size."""
    first, in_fraction = size, False
    for at in range(np.uint32(start), np.uint32(end)):
        csv[np.uint64(size)] = json[at]
        in_fraction = (in_fraction | (json[at] == ord("."))) & (json[at] <= ord("9"))
        size += 1
    while in_fraction and csv[size - 1] == ord("0") and csv[size - 2] != ord("."):
        size -= 1
    if csv[first] >= ord("a"):
        csv[first] -= ord("a") - ord("A")
    return size


@inline
def _put_text(json: Bytes, at: int, end: int, csv: Bytes, size: int, classes: Bytes) -> int:
    """Copy a string's content, with quotes doubled and U+FFFD for control characters. Give the new size."""
    while at < end:
        byte = json[np.uint64(at)]
        if byte < 0x7F and byte != _BACKSLASH:
            csv[np.uint64(size)] = byte
            at, size = at + 1, size + 1
            continue
        if byte == _BACKSLASH:
            letter = json[at + 1]
            code = 10 if letter == ord("n") else 9 if letter == ord("t") else 0 if letter > 96 else letter
            length = 6 if letter == ord("u") else 2
        else:
            code, length = _character(json, at)
        if classes[code] == _CONTROL:
            csv[size], csv[size + 1], csv[size + 2] = 0xEF, 0xBF, 0xBD
            size += 3
        elif byte == _BACKSLASH:
            csv[size] = csv[size + 1] = code
            size += 2 if code == _QUOTE else 1
        else:
            for part in range(length):
                csv[size + part] = json[at + part]
            size += length
        at += length
    return size


@inline
def _character(text: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts here in UTF-8, up to 0xFFFF, and its length in bytes."""
    first = np.int64(text[at])
    if first < 0x80:
        return int(first), 1
    if first < 0xE0:
        return (first & 31) << 6 | text[at + 1] & 63, 2
    if first < 0xF0:
        return (first & 15) << 12 | (text[at + 1] & 63) << 6 | text[at + 2] & 63, 3
    return 0xFFFF, 4


@inline
def _is_formula(csv: Bytes, start: int, end: int, classes: Bytes) -> bool:
    """Whether a cell starts with a tab, or with a sign after any spaces. A number such as -1.5 does not."""
    if start < end and csv[start] == ord("\t"):
        return True
    at, found = start, _SPACE
    while at < end and found == _SPACE:
        code, length = _character(csv, at)
        at, found = at + length, classes[code]
    if found != _SIGN:
        return False
    points = 0
    for place in range(at, end):
        if csv[place] in (ord("."), ord(",")) and at < place < end - 1:
            points += 1
        elif not ord("0") <= csv[place] <= ord("9"):
            return True
    return bool(points > 1 or at == end or csv[start] not in (ord("-"), ord("+")))
