"""Finding tokens in a vocabulary, also those that are streeetched, or run together as in #bestdayever."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.hash_table import MISSING, find_row, find_rows
from moodwire.numerics.kernels import CodePoints, Floats, Hashes, Ints, Longs, inline, kernel
from moodwire.text.scanner import WORD
from moodwire.text.tokens import SEED, STRETCHED, TAGGED, Spellings, Tokens, hashed

_LONGEST_PART = 13
# Any string can be made of rare scraps, so the parts must be this likely: the log probability per letter.
_LEAST_LIKELY = -2.6


class VocabularyArrays(NamedTuple):
    """A vocabulary in the form that kernels take."""

    slots: Hashes
    counts: Longs
    log_shares: Floats


@kernel
def word_rows(words: VocabularyArrays, tokens: Tokens) -> Ints:
    """Each token's row, or MISSING.

    A stretched word that is unknown as it stands ("loove") is taken for its commonest shortening
    ("love"), and its entry in `tokens.hashes` is changed to match.
    """
    rows, (bounds, letters) = find_rows(words.slots, tokens.hashes), tokens.spellings
    for token in range(len(rows)):
        if tokens.flags[token] & STRETCHED and rows[token] == MISSING:
            most = 0
            for choice in range(8):
                shortened = _shortened(letters[bounds[token] : bounds[token + 1]], choice)
                row = find_row(words.slots, shortened)
                if row != MISSING and words.counts[row] > most:
                    most, rows[token], tokens.hashes[token] = words.counts[row], row, shortened
    return rows


@inline
def _shortened(word: CodePoints, choice: int) -> np.uint64:
    """The word's hash, with those of its double letters made single whose bits are set in `choice`."""
    state, doubles = SEED, 0
    for at in range(len(word)):
        doubled = at > 0 and word[at] == word[at - 1]
        if not (doubled and choice >> doubles & 1):
            state = hashed(state, word[at])
        doubles += doubled
    return state


@kernel
def rows_with_hashtags(words: VocabularyArrays, tokens: Tokens) -> tuple[Tokens, Ints]:
    """The tokens with run-on hashtags split, and their rows. The parts share the span of the whole."""
    rows, (letter_bounds, letters) = word_rows(words, tokens), tokens.spellings
    size = len(rows)
    for token in range(len(rows)):
        size += _runs_on(tokens, rows, token) * (letter_bounds[token + 1] - letter_bounds[token])
    if size == len(rows):
        return tokens, rows

    bounds, firsts = np.zeros(len(tokens.bounds), np.int32), np.empty(size + 1, np.int32)
    sources, new_rows, hashes = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.uint64)
    count = 0
    for text in range(len(bounds) - 1):
        for token in range(tokens.bounds[text], tokens.bounds[text + 1]):
            first, end = letter_bounds[token], letter_bounds[token + 1]
            if _runs_on(tokens, rows, token):
                likely, lengths, parts = _likeliest_parts(words, letters[first:end])
                if likely:
                    at = 0
                    while at < len(lengths):
                        sources[count], firsts[count], hashes[count] = token, first + at, parts[at]
                        new_rows[count] = find_row(words.slots, parts[at])
                        count, at = count + 1, at + lengths[at]
                    continue
            sources[count], firsts[count], hashes[count] = token, first, tokens.hashes[token]
            new_rows[count], count = rows[token], count + 1
        bounds[text + 1] = count
    firsts[count], sources = letter_bounds[-1], sources[:count]
    kinds, flags = _taken(tokens.kinds, sources), _taken(tokens.flags, sources)
    starts, ends = _taken(tokens.starts, sources), _taken(tokens.ends, sources)
    spellings = Spellings(firsts[: count + 1], letters)
    return Tokens(bounds, kinds, flags, hashes[:count], starts, ends, spellings), new_rows[:count]


@inline
def _runs_on(tokens: Tokens, rows: Ints, token: int) -> bool:
    return bool(
        (tokens.flags[token] & TAGGED != 0) & (rows[token] == MISSING) & (tokens.kinds[token] == WORD)
    )


@kernel
def _likeliest_parts(words: VocabularyArrays, letters: CodePoints) -> tuple[bool, Ints, Hashes]:
    """Viterbi from the right: whether any split will do, and the best word to begin at each letter."""
    lengths, parts = np.empty(len(letters), np.int32), np.empty(len(letters), np.uint64)
    best = np.zeros(len(letters) + 1, np.float64)
    for at in range(len(letters) - 1, -1, -1):
        best[at], state = -np.inf, SEED
        for length in range(1, min(_LONGEST_PART, len(letters) - at) + 1):
            state = hashed(state, letters[at + length - 1])
            row = find_row(words.slots, state)
            if row != MISSING and words.log_shares[row] + best[at + length] > best[at]:
                best[at], lengths[at], parts[at] = words.log_shares[row] + best[at + length], length, state
    return best[0] >= _LEAST_LIKELY * len(letters), lengths, parts


@kernel
def _taken(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """`values[places]`, which numba takes far longer to compile when it is written that way."""
    taken = np.empty(len(places), values.dtype)
    for at, place in enumerate(places):
        taken[at] = values[np.uint32(place)]
    return taken
