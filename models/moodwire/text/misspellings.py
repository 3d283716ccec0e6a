"""Adds the likely misspellings of common words to a lexicon, so that they need no look-up of their own."""

from collections.abc import Iterator

import numpy as np

from moodwire.numerics.hash_table import MISSING, Table
from moodwire.text.lexicon import PLAIN, Lexicon
from moodwire.text.tokens import Spellings
from moodwire.text.vocabulary import Vocabulary

# One typo in a shorter word too often makes another word.
_SHORTEST = 7
_COMMON, _RARE_SHARE = 10, 0.1


def with_misspellings(lexicon: Lexicon, vocabulary: Vocabulary) -> Lexicon:
    """The lexicon, and the typos of its words that are not themselves words of the vocabulary."""
    entries = Table(lexicon.keys).find(vocabulary.table.keys)
    typos, sources = [], []
    for row in np.flatnonzero((entries != MISSING) & (vocabulary.counts >= _COMMON)).tolist():
        if len(vocabulary.words[row]) >= _SHORTEST and lexicon.roles[entries[row]] == PLAIN:
            typos += (found := list(_typos(vocabulary.words[row])))
            sources += [row] * len(found)
    keys, meant = Spellings.of(typos).hashes(), np.array(sources, np.int64)
    rows = vocabulary.table.find(keys)
    rare = (rows == MISSING) | (vocabulary.counts[rows] <= _RARE_SHARE * vocabulary.counts[meant])
    # Of equal keys the first counts, so the lexicon's own words keep their entries.
    keys, first = np.unique(np.concatenate([lexicon.keys, keys[rare]]), return_index=True)
    taken = np.concatenate([np.arange(len(lexicon.keys)), entries[meant[rare]]])[first]
    return Lexicon(keys, lexicon.valences[taken], lexicon.roles[taken])


def _typos(word: str) -> Iterator[str]:
    """The word with an inner letter dropped, doubled or swapped with the next, or one vowel for another."""
    for at in range(1, len(word) - 1):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        yield from (head + tail, head + 2 * letter + tail, head + tail[0] + letter + tail[1:])
        if letter in "aei":
            yield from (head + vowel + tail for vowel in "aei")
