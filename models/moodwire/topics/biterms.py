"""The words that topics are made of, and the pairs of them that stand near each other in a text."""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bools, Ints, Longs, kernel
from moodwire.text.scanner import CHARACTER, WORD
from moodwire.text.tokens import Tokens
from moodwire.text.vocabulary import Vocabulary
from moodwire.topics.stop_words import STOP_WORDS

MOST_WORDS = 16_000
# In any language, a word that is over one in two hundred of a large corpus is a stop word.
_STOP_SHARE, _STOP_COUNT = 0.005, 5_000


class Contents(NamedTuple):
    """The topic words of each text, in order: text `i` has `words[bounds[i]:bounds[i + 1]]`."""

    bounds: Ints
    words: Ints


def topic_words(vocabulary: Vocabulary, tokens: Tokens, rows: Ints) -> Ints:
    """The vocabulary's rows for the words in these texts that can name a topic, commonest first."""
    wordy: Bools = (rows >= 0) & ((tokens.kinds == WORD) | (tokens.kinds == CHARACTER))
    counts = np.bincount(rows[wordy], minlength=len(vocabulary))
    least = np.clip(len(tokens.bounds) // 2_000, 1, 5)
    usual = np.flatnonzero((counts >= least) & (counts <= max(_STOP_SHARE * wordy.sum(), _STOP_COUNT)))
    chosen = np.array([row for row in usual.tolist() if _can_name(vocabulary.words[row])], np.int32)
    return chosen[np.argsort(-counts[chosen], kind="stable")][:MOST_WORDS]


def _can_name(word: str) -> bool:
    trivial = word.isascii() and (len(word) < 3 or not word[0].isalpha() or "*" in word)
    return not trivial and word not in STOP_WORDS


@kernel
def contents(token_bounds: Ints, rows: Ints, word_of_row: Ints) -> Contents:
    """Keep each text's topic words. `word_of_row` is -1 for the other rows, and at its end for row -1."""
    bounds, words = np.zeros(len(token_bounds), np.int32), np.empty(len(rows) + 1, np.int32)
    count = 0
    for text in range(len(token_bounds) - 1):
        for token in range(token_bounds[text], token_bounds[text + 1]):
            words[count] = word_of_row[rows[token]]
            count += words[count] >= 0
        bounds[text + 1] = count
    return Contents(bounds, words[:count])


def biterms(texts: Contents, window: int) -> Ints:
    """Each pair of different words that fit in a window of one text, as rows of two.

    >>> biterms(Contents(np.array([0, 4]), np.array([1, 2, 3, 4])), window=3).tolist()
    [[1, 2], [1, 3], [2, 3], [2, 4], [3, 4]]
    """
    ends = np.repeat(texts.bounds[1:], np.diff(texts.bounds))
    seconds: Longs = np.add.outer(np.arange(len(texts.words)), np.arange(1, window))
    first, gap = np.nonzero(seconds < ends[:, None])
    pairs = np.column_stack([texts.words[first], texts.words[seconds[first, gap]]])
    return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]], np.int32)


def above_chance(pairs: Ints, rng: np.random.Generator) -> Ints:
    """Thin out each biterm to the number of times that it occurs beyond chance, less one.

    Where all texts are on one theme, most biterms only say that both words are common, and blur every topic.
    """
    word_counts = np.bincount(pairs.ravel())
    keys = pairs.min(axis=1).astype(np.int64) * len(word_counts) + pairs.max(axis=1)
    _, key_of, key_counts = np.unique(keys, return_inverse=True, return_counts=True)
    expected = word_counts[pairs[:, 0]] * word_counts[pairs[:, 1]] / max(pairs.size, 1)
    observed = key_counts[key_of]
    return np.asarray(pairs[rng.random(len(pairs)) * observed < observed - expected - 1])
