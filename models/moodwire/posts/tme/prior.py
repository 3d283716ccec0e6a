"""Which features a training set supports, and how freely the weight of each may move.

Training fits coefficients under one Gaussian prior, and the weights are `spread` times the coefficients.
That matrix gives rare features more room than common ones, as TF-IDF would, and adds each known word's
character grams to its weight, so that scoring need not spell the word.
"""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Floats, Hashes, Ints
from moodwire.numerics.sparse import Sparse
from moodwire.posts.tme.features import Features, Reading, negated_keys, pair_keys
from moodwire.text.scanner import WORD
from moodwire.text.vocabulary import Vocabulary

_TOPIC_ROOM, _KEY_ROOM, _OPINION_ROOM = 0.1, 0.75, 1.5
# The rarer keys add little accuracy, and would crowd the others out of the processor's cache.
_MOST_KEYS = 260_000
# The inverse document frequency of a middling word.
_USUAL_RARITY = 7.0


class BaseCounts(NamedTuple):
    """How many texts a base model has seen, and how often each feature occurred. Common ones move least.

    `words` are all the rows that get their grams, so that a change reaches words that no label has.
    """

    texts: float
    uses: Floats
    words: Ints


def supported_keys(reading: Reading, min_count: int) -> Hashes:
    """The pairs and negated words that occur often enough, and the grams that several words share."""
    tokens = reading.tokens
    texts = tokens.texts()
    words = np.flatnonzero(tokens.kinds == WORD)
    _, first = np.unique(tokens.hashes[words], return_index=True)
    _, grams = tokens.spellings.grams(words[first].astype(np.int32))
    found = pair_keys(tokens)[texts[:-1] == texts[1:]], negated_keys(tokens, reading.lexical), grams
    keys, counts = np.unique(np.concatenate(found), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_KEYS]
    return keys[commonest[counts[commonest] >= min_count]]


def word_grams(features: Features, vocabulary: Vocabulary, words: Ints) -> Sparse:
    """For each column, the gram features that these words would have if they were unknown."""
    bounds, grams = vocabulary.spellings.grams(words)
    lengths, rows = np.diff(bounds), features.keys.find(grams)
    known = rows >= 0
    owners, values = np.repeat(words, lengths)[known], np.repeat(lengths**-0.5, lengths)[known]
    return Sparse.of(
        features.first_word + owners, features.first_key + rows[known], values, (features.width,) * 2
    )


def spread(
    features: Features,
    vocabulary: Vocabulary,
    reading: Reading,
    design: Sparse,
    counts: BaseCounts | None = None,
) -> Sparse:
    """The matrix from coefficients to weights, for the training texts' `reading` and their `design`."""
    columns = np.arange(features.width)
    if features.form == "paper":
        return Sparse.of(columns, columns, np.ones(features.width, np.float32), (features.width,) * 2)
    rows, kinds = reading.rows, reading.tokens.kinds
    words = counts.words if counts else np.unique(rows[(rows >= 0) & (kinds == WORD)])
    grams = word_grams(features, vocabulary, words)
    uses: Floats = np.bincount(design.columns, minlength=features.width).astype(np.float32)
    uses += np.bincount(grams.columns, uses[grams.rows()], features.width)
    texts: float = design.height
    if counts:
        texts, uses = texts + counts.texts, uses + counts.uses
    room = np.log(np.e + texts / (uses + 1)) / _USUAL_RARITY
    room[: features.first_word] = 1
    room[features.first_word - features.topics : features.first_word] = _TOPIC_ROOM
    room[features.first_word + rows[(rows >= 0) & (reading.lexical.prior != 0)]] *= _OPINION_ROOM
    room[features.first_key :] *= _KEY_ROOM
    return Sparse.of(
        np.concatenate([columns, grams.rows()]),
        np.concatenate([columns, grams.columns]),
        np.concatenate([room, grams.values * room[grams.columns]]),
        (features.width,) * 2,
    )
