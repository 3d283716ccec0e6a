"""Folds the many ways to write a character into one, and says what sort of character it is.

Styled and full-width letters, capitals, curly quotes and composed accents become their plain forms
(NFKD and case folding). Zero-width characters, variation selectors and skin tones vanish. Folding goes
one code point at a time, so each letter still knows where it stood in the text.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bytes, CodePoints, Ints, kernel

# The sorts of character. Those up to MARK can be part of a word.
LETTER, CAPITAL, DIGIT, MARK, IDEOGRAPH, PICTURE, SIGN, SPACE = range(8)

_SORT_OF_CATEGORY = {"L": LETTER, "N": DIGIT, "M": MARK, "Z": SPACE, "C": SPACE, "P": SIGN, "S": SIGN}
# Scripts that put no spaces between words: Thai and Lao, Myanmar, Khmer, kana, and Han.
_UNSPACED = (0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3005, 0x3130), (0x3400, 0xA000)
_PICTURES = (0x2300, 0x2400), (0x2600, 0x27C0), (0x2B00, 0x2B60), (0x1F000, 0x1FB00)
_SILENT = (0xFE00, 0xFE10), (0x1F3FB, 0x1F400), (0x20E3, 0x20E4)
_PLAIN = {"'": "‘’‚‛ʼ`´′＇", '"': "“”„«»「」″", "-": "‐‑‒–—―−", ".": "。", ",": "、", "®": "™"}
_LONGEST_FOLD = 4
# The table covers two planes. Above them lie rare Han characters, and then tags and private use.
_TABLE_SIZE = 0x20000
_HAN_END = 0x40000

_ENTITY = re.compile(r"&(?:amp;)?(#?\w{2,8};)")


class FoldedTexts(NamedTuple):
    """Folded texts end to end. Text `i` is `bounds[i]:bounds[i + 1]`, and its last letter is a space.

    `places` gives each letter's code point index in its own text.
    """

    bounds: Ints
    codes: CodePoints
    sorts: Bytes
    places: Ints


def unfolded(texts: Sequence[str]) -> tuple[CodePoints, Ints, Ints, CodePoints, Bytes]:
    """The arguments of `fold`. HTML entities count as their characters, since many sources escape them."""
    joined = "".join(texts)
    if "&" in joined:
        texts = [_ENTITY.sub(_unescape, text) if "&" in text else text for text in texts]
        joined = "".join(texts)
    return code_points(joined), np.array(list(map(len, texts)), np.int32), *_table()


def code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _unescape(entity: re.Match[str]) -> str:
    # Padding that folds to nothing keeps every later character in its place.
    return html.unescape(f"&{entity[1]}").ljust(len(entity[0]), "\N{ZERO WIDTH SPACE}")


@cache
def _table() -> tuple[Ints, CodePoints, Bytes]:
    """For each code point, the bounds of its folded letters in two arrays: their codes and their sorts."""
    characters = list(map(chr, range(_TABLE_SIZE)))
    categories = np.array(list(map(unicodedata.category, characters)))
    sorts = np.zeros(_TABLE_SIZE, np.uint8)
    for major, sort in _SORT_OF_CATEGORY.items():
        sorts[categories.astype("U1") == major] = sort
    for start, end in _UNSPACED:
        sorts[start:end][sorts[start:end] == LETTER] = IDEOGRAPH
    for start, end in _PICTURES:
        sorts[start:end] = PICTURE

    folds = [unicodedata.normalize("NFKD", character).casefold() for character in characters]
    for plain, variants in _PLAIN.items():
        for variant in variants:
            folds[ord(variant)] = plain
    for code in np.flatnonzero(categories == "Cf"):
        folds[code] = ""
    for start, end in _SILENT:
        folds[start:end] = [""] * (end - start)
    folds = [folded if len(folded) <= _LONGEST_FOLD else " " for folded in folds]

    lengths = np.fromiter(map(len, folds), np.int32, _TABLE_SIZE)
    codes = code_points("".join(folds))
    folded_sorts = np.where(codes < _TABLE_SIZE, sorts[codes % _TABLE_SIZE], IDEOGRAPH).astype(np.uint8)
    folded_sorts[np.repeat(categories == "Lu", lengths) & (folded_sorts == LETTER)] = CAPITAL
    return np.concatenate([[0], lengths.cumsum()]).astype(np.int32), codes, folded_sorts


@kernel
def fold(
    source: CodePoints, lengths: Ints, fold_bounds: Ints, fold_codes: CodePoints, fold_sorts: Bytes
) -> FoldedTexts:
    size = len(lengths)
    for code in source:
        size += 1 if code < 128 else _LONGEST_FOLD
    bounds = np.zeros(len(lengths) + 1, np.int32)
    codes, sorts, places = np.empty(size, np.uint32), np.empty(size, np.uint8), np.empty(size, np.int32)
    # Unsigned indices spare numba's test for a negative one, in the loop that sees every character.
    one = np.uint64(1)
    read = written = np.uint64(0)
    for text, length in enumerate(lengths):
        for place in range(length):
            code = source[read]
            read += one
            if code < 128:
                codes[written], sorts[written], places[written] = fold_codes[code], fold_sorts[code], place
                written += one
            elif code < _TABLE_SIZE:
                for part in range(fold_bounds[code], fold_bounds[code + 1]):
                    codes[written], sorts[written], places[written] = (
                        fold_codes[part],
                        fold_sorts[part],
                        place,
                    )
                    written += one
            elif code < _HAN_END:
                codes[written], sorts[written], places[written] = code, IDEOGRAPH, place
                written += one
        codes[written], sorts[written], places[written] = ord(" "), SPACE, length
        written += one
        bounds[text + 1] = written
    return FoldedTexts(bounds, codes[:written], sorts[:written], places[:written])
