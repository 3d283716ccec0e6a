"""Tokens for a whole batch of texts, as flat arrays, each known by a hash of its plain spelling.

>>> tokenize(["I don’t LOOOVE it:-( #WorstEver @ada https://example.com/a"]).words()
['i', 'dont', 'loove', 'it', ':(', '#worstever', 'worst', 'ever', '@', '://']
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moodwire.numerics.kernels import Bytes, CodePoints, Hashes, Ints, inline, kernel
from moodwire.text.alphabet import CAPITAL, LETTER, code_points, fold, unfolded
from moodwire.text.scanner import EMOTICON, HANDLE, HASHTAG, LINK, NUMBER, WORD, scan

# How a token was written: Capitalised, SHOUTED, as #part of a hashtag, or streeetched.
CAPITALISED, SHOUTED, TAGGED, STRETCHED = 1, 2, 4, 8

SEED, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x9E3779B97F4A7C15)
_GRAM_SEED = np.uint64(0x2545F4914F6CDD1D)
_SHORTEST_GRAM, _LONGEST_GRAM = 3, 5
# Longer strings are ids and key mashing, whose parts say no more than their first ones.
_LONGEST_SPELLING = 32
_LINK_SPELLING, _HANDLE_SPELLING = code_points("://"), code_points("@")


class Spellings(NamedTuple):
    """Words end to end: word `i` is `letters[bounds[i]:bounds[i + 1]]`."""

    bounds: Ints
    letters: CodePoints

    @classmethod
    def of(cls, words: Sequence[str]) -> "Spellings":
        bounds = np.cumsum([0, *map(len, words)], dtype=np.int32)
        return cls(bounds, code_points("".join(words)).copy())

    def words(self, which: ArrayLike | slice = slice(None)) -> list[str]:
        text = self.letters.tobytes().decode("utf-32-le", "surrogatepass")
        starts, ends = self.bounds[:-1][which].tolist(), self.bounds[1:][which].tolist()  # type: ignore[index]
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def hashes(self) -> Hashes:
        return spelled_hashes(self)

    def grams(self, which: Ints) -> tuple[Ints, Hashes]:
        """The chosen words' character 3- to 5-grams, edges included: each word's bounds, and hashes."""
        return grams(self, which)


class Tokens(NamedTuple):
    """Text `i` has the tokens `bounds[i]:bounds[i + 1]`. `starts` and `ends` count code points in that text.

    All links are spelled alike, and so are all handles, so the words in them count for nothing.
    """

    bounds: Ints
    kinds: Bytes
    flags: Bytes
    hashes: Hashes
    starts: Ints
    ends: Ints
    spellings: Spellings

    def words(self) -> list[str]:
        return self.spellings.words()

    def texts(self) -> Ints:
        """The text that each token is in."""
        return np.repeat(np.arange(len(self.bounds) - 1, dtype=np.int32), np.diff(self.bounds))


def tokenize(texts: Sequence[str]) -> Tokens:
    return _tokenize(*unfolded(texts))


@inline
def hashed(state: np.uint64, value: np.uint64 | np.uint32 | int) -> np.uint64:
    """One step of the hash. Stored models are keyed by it, so it can never change."""
    state = (state ^ np.uint64(value)) * _PRIME
    return state ^ (state >> np.uint64(32))


@inline
def paired(first: np.uint64, second: np.uint64) -> np.uint64:
    """The hash of an ordered pair, such as a word and the next, or a word and a mark."""
    return hashed(hashed(SEED, first), second)


@inline
def word_at(words: Hashes, at: int, end: int) -> np.uint64:
    """A word's hash, or 0 outside the text."""
    return np.uint64(words[np.uint64(at)] if 0 <= at < end else np.uint64(0))


def hash_of(spelling: str) -> np.uint64:
    """A spelling's hash, worked out in Python, so that a kernel's constants need nothing compiled."""
    with np.errstate(over="ignore"):
        return reduce(hashed.py_func, map(ord, spelling), SEED)  # type: ignore[attr-defined]


@kernel
def combine(first: Hashes, second: Hashes) -> Hashes:
    pairs = np.empty(len(first), np.uint64)
    for at in range(len(first)):
        pairs[at] = paired(first[at], second[at])
    return pairs


@kernel
def _tokenize(
    source: CodePoints, lengths: Ints, fold_bounds: Ints, fold_codes: CodePoints, fold_sorts: Bytes
) -> Tokens:
    letter_bounds, codes, sorts, places = fold(source, lengths, fold_bounds, fold_codes, fold_sorts)
    bounds, kinds, firsts, afters = scan(letter_bounds, codes, sorts)
    flags, hashes, starts, ends, spellings = _spell(kinds, firsts, afters, codes, sorts, places)
    return Tokens(bounds, kinds, flags, hashes, starts, ends, spellings)


@kernel
def _spell(
    kinds: Bytes, firsts: Ints, afters: Ints, codes: CodePoints, sorts: Bytes, places: Ints
) -> tuple[Bytes, Hashes, Ints, Ints, Spellings]:
    flags, hashes = np.empty(len(kinds), np.uint8), np.empty(len(kinds), np.uint64)
    starts, ends = np.empty(len(kinds), np.int32), np.empty(len(kinds), np.int32)
    # A hashtag's letters are spelled twice, whole and as words.
    bounds, letters = np.zeros(len(kinds) + 1, np.int32), np.empty(2 * len(codes), np.uint32)
    written = hashtag_end = 0
    for token, kind in enumerate(kinds):
        first, after = firsts[token], afters[token]
        state, capitals, stretched = SEED, 0, False
        if kind >= LINK:
            for code in _HANDLE_SPELLING if kind == HANDLE else _LINK_SPELLING:
                letters[written], state = code, hashed(state, code)
                written += 1
        else:
            last = before_last = 0
            for at in range(np.uint32(first), np.uint32(min(after, first + _LONGEST_SPELLING))):
                code = codes[at]
                capitals += sorts[at] == CAPITAL
                if (
                    code == last
                    and kind != NUMBER
                    and (code == before_last or (kind == EMOTICON and at > first + 1))
                ):
                    stretched = True
                elif code > ord("-") or not _is_silent(kind, codes, first, at):
                    letters[np.uint64(written)], state = code, hashed(state, code)
                    written += 1
                    last, before_last = code, last
        shouted = (capitals >= 2) & (sorts[after - 1] != LETTER)
        flags[token] = (sorts[first] == CAPITAL) * CAPITALISED | shouted * SHOUTED | stretched * STRETCHED
        flags[token] |= (first < hashtag_end) * TAGGED
        hashtag_end = after if kind == HASHTAG else hashtag_end
        hashes[token], bounds[token + 1] = state, written
        starts[token], ends[token] = places[first], places[after - 1] + 1
    return flags, hashes, starts, ends, Spellings(bounds, letters[:written])


@inline
def _is_silent(kind: int, codes: CodePoints, first: int, at: int) -> bool:
    """Apostrophes and noses are not spelled, except where the word would become another: he'll, I'll."""
    if kind == WORD and codes[at] == ord("'"):
        return not (codes[at + 1] == ord("l") and codes[at - 1] in (ord("e"), ord("i")))
    return bool(kind == EMOTICON and codes[at] == ord("-") and at == first + 1 and codes[first] != ord("^"))


@kernel
def spelled_hashes(spellings: Spellings) -> Hashes:
    bounds, letters = spellings
    hashes = np.full(len(bounds) - 1, SEED)
    for word in range(len(hashes)):
        for at in range(bounds[word], bounds[word + 1]):
            hashes[word] = hashed(hashes[word], letters[at])
    return hashes


@kernel
def grams(spellings: Spellings, which: Ints) -> tuple[Ints, Hashes]:
    bounds, letters = spellings
    size = 0
    for word in which:
        size += (bounds[word + 1] - bounds[word]) * (_LONGEST_GRAM - _SHORTEST_GRAM + 1)
    gram_bounds, hashes = np.zeros(len(which) + 1, np.int32), np.empty(size, np.uint64)
    count = 0
    for place, word in enumerate(which):
        start, end = bounds[word], bounds[word + 1]
        for first in range(start - 1, end):
            state = _GRAM_SEED
            for at in range(first, min(first + _LONGEST_GRAM, end + 1)):
                state = hashed(state, letters[at] if start <= at < end else ord(" "))
                if at - first + 1 >= _SHORTEST_GRAM:
                    hashes[count] = state
                    count += 1
        gram_bounds[place + 1] = count
    return gram_bounds, hashes[:count]
