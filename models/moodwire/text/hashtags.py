"""Splits a hashtag that runs its words together, such as #bestdayever, into words that a vocabulary knows."""

import numpy as np

from moodwire.kernels import Floats, Ints, Longs, kernel
from moodwire.text.scanner import WORD
from moodwire.text.table import MISSING
from moodwire.text.tokens import LONGEST_PART, TAGGED, Spellings, Tokens
from moodwire.text.vocabulary import Vocabulary

# Any string can be made of rare scraps, so the parts must be this likely: the log probability per letter.
_LEAST_LIKELY = -2.6


def find_with_hashtags(vocabulary: Vocabulary, tokens: Tokens) -> tuple[Tokens, Ints]:
    """The tokens with such hashtags split, and their rows. The parts share the span of the whole."""
    rows = vocabulary.find(tokens)
    tagged = np.flatnonzero(tokens.flags & TAGGED != 0)
    run_on = tagged[(rows[tagged] == MISSING) & (tokens.kinds[tagged] == WORD)].astype(np.int32)
    if not len(run_on):
        return tokens, rows
    parts = tokens.spellings.parts(run_on)
    part_rows = vocabulary.table.find(parts.ravel()).reshape(parts.shape)
    source, letter_bounds, places, chosen = _split(
        tokens.spellings.bounds, run_on, part_rows, vocabulary.log_shares
    )
    hashes, rows = tokens.hashes[source], rows[source]
    hashes[places], rows[places] = parts.ravel()[chosen], part_rows.ravel()[chosen]
    bounds = np.searchsorted(source, tokens.bounds).astype(np.int32)
    spans, spellings = (
        (tokens.starts[source], tokens.ends[source]),
        Spellings(letter_bounds, tokens.spellings.letters),
    )
    return Tokens(bounds, tokens.kinds[source], tokens.flags[source], hashes, *spans, spellings), rows


@kernel
def _split(
    letter_bounds: Ints, run_on: Ints, part_rows: Ints, log_shares: Floats
) -> tuple[Longs, Ints, Longs, Longs]:
    """For each new token the old one that it comes from, and its letters; and which parts went where."""
    most = len(letter_bounds) + len(part_rows)
    source, bounds = np.empty(most, np.int64), np.empty(most, np.int32)
    places, chosen = np.empty(len(part_rows), np.int64), np.empty(len(part_rows), np.int64)
    best, lengths = np.empty(len(part_rows) + 1), np.empty(len(part_rows), np.int64)
    count = parts = word = first = 0
    for token in range(len(letter_bounds) - 1):
        source[count], bounds[count] = token, letter_bounds[token]
        count += 1
        if word == len(run_on) or token != run_on[word]:
            continue
        # Viterbi from the right: `best` is the log probability of the likeliest words from a letter on.
        end = first + letter_bounds[token + 1] - letter_bounds[token]
        best[end] = 0
        for at in range(end - 1, first - 1, -1):
            best[at] = -np.inf
            for length in range(1, min(LONGEST_PART, end - at) + 1):
                row = part_rows[at, length - 1]
                if row >= 0 and log_shares[row] + best[at + length] > best[at]:
                    best[at], lengths[at] = log_shares[row] + best[at + length], length
        if best[first] >= _LEAST_LIKELY * (end - first):
            count, at = count - 1, first
            while at < end:
                source[count], bounds[count] = token, letter_bounds[token] + at - first
                places[parts], chosen[parts] = count, at * LONGEST_PART + lengths[at] - 1
                count, parts, at = count + 1, parts + 1, at + lengths[at]
        word, first = word + 1, end
    bounds[count] = letter_bounds[-1]
    return source[:count], bounds[: count + 1], places[:parts], chosen[:parts]
