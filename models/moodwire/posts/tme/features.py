"""The features from which TME predicts both sentiment and emotions.

There are two forms.
The `rich` form has a text's tone, its strongest topics, its words, pairs of words, negated words, and
the character grams of unknown words. A known word's grams are summed into its weight when training.
The `paper` form has what Rao et al. use: 1 for each word and each topic that occurs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from moodwire.numerics.hash_table import MISSING, Table, find_rows
from moodwire.numerics.kernels import Hashes, Ints, kernel
from moodwire.numerics.sparse import Sparse
from moodwire.posts.tme.tone import TONES, tone_features
from moodwire.text.lexicon import LexiconFeatures
from moodwire.text.scanner import WORD
from moodwire.text.tokens import Tokens, combine, grams
from moodwire.topics.inference import TopicMix

Form = Literal["rich", "paper"]

_NEGATED_MARK = np.uint64(0x5851F42D4C957F2D)
_NEGATED_WORD, _SECOND_USE = 0.5, 0.5
_USUAL_LENGTH = 20.0


class Reading(NamedTuple):
    """What a model has made out in a batch of texts. `rows` are the tokens' rows in its vocabulary."""

    tokens: Tokens
    rows: Ints
    lexical: LexiconFeatures
    mix: TopicMix


class FeatureColumns(NamedTuple):
    """Features as kernels take them."""

    rich: bool
    first_word: int
    first_key: int
    width: int
    slots: Hashes


@dataclass(frozen=True)
class Features:
    """The columns are the tones, the topics, the words, and last the `keys`: all that is known by a hash."""

    form: Form
    topics: int
    words: int
    keys: Table

    @property
    def first_word(self) -> int:
        return TONES + self.topics

    @property
    def first_key(self) -> int:
        return self.first_word + self.words

    @property
    def width(self) -> int:
        return self.first_key + len(self.keys)

    @cached_property
    def lookup(self) -> FeatureColumns:
        return FeatureColumns(
            self.form == "rich", self.first_word, self.first_key, self.width, self.keys.slots
        )

    def of(self, reading: Reading) -> Sparse:
        return features_of(self.lookup, reading)


@kernel
def features_of(columns: FeatureColumns, reading: Reading) -> Sparse:
    """A row for each text."""
    return _rich(columns, reading) if columns.rich else _paper(columns, reading)


@kernel
def pair_keys(tokens: Tokens) -> Hashes:
    """A key for each token and the next, also where the next is in another text and so must not be used."""
    return combine(tokens.hashes[:-1], tokens.hashes[1:])


@kernel
def negated_keys(tokens: Tokens, lexical: LexiconFeatures) -> Hashes:
    keys, count = np.empty(len(tokens.hashes), np.uint64), 0
    for token, word in enumerate(tokens.hashes):
        keys[count] = word ^ _NEGATED_MARK
        count += lexical.negated[token]
    return keys[:count]


@kernel
def _unknown_words(tokens: Tokens, rows: Ints) -> Ints:
    places, count = np.empty(len(rows), np.int32), 0
    for token, row in enumerate(rows):
        places[count] = token
        count += (row == MISSING) & (tokens.kinds[token] == WORD)
    return places[:count]


@kernel
def _paper(layout: FeatureColumns, reading: Reading) -> Sparse:
    tokens, rows, _, mix = reading
    bounds, columns = np.zeros(len(tokens.bounds), np.int32), np.empty(len(rows) + mix.shares.size, np.int32)
    count, last_text = 0, np.full(layout.first_key - layout.first_word, -1, np.int32)
    for text in range(len(bounds) - 1):
        for topic in range(mix.shares.shape[1]):
            # A topic occurs in a text when, to the nearest whole number, a biterm is expected in it.
            if mix.shares[text, topic] * mix.biterms[text] >= 0.5:
                columns[count], count = TONES + topic, count + 1
        for row in rows[tokens.bounds[text] : tokens.bounds[text + 1]]:
            if row != MISSING and last_text[row] != text:
                columns[count], count, last_text[row] = layout.first_word + row, count + 1, text
        bounds[text + 1] = count
    return Sparse(bounds, columns[:count], np.full(count, 1, np.float32), layout.width)


@kernel
def _rich(layout: FeatureColumns, reading: Reading) -> Sparse:
    _, first_word, first_key, width, slots = layout
    tokens, rows, lexical, (_, _, strongest, topic_weights) = reading
    token_bounds, negated, emphasis = tokens.bounds, lexical.negated, lexical.emphasis
    unknown, tone_rows = _unknown_words(tokens, rows), tone_features(tokens, lexical)
    gram_bounds, gram_keys = grams(tokens.spellings, unknown)
    pair_rows, gram_rows = find_rows(slots, pair_keys(tokens)), find_rows(slots, gram_keys)
    negated_rows = find_rows(slots, negated_keys(tokens, lexical))
    size = 2 * len(rows) + len(negated_rows) + len(gram_rows) + tone_rows.size + strongest.size + 1
    bounds, columns, values = (
        np.zeros(len(token_bounds), np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    uses = np.zeros(first_key - first_word + 1, np.uint8)

    # Each entry is written, and kept by counting it only if it is real, which is quicker than a branch.
    def add(count: np.uint64, column: int, value: float, real: bool) -> np.uint64:
        columns[count], values[count] = column, value
        return count + np.uint64(real)

    count, negation, stranger = np.uint64(0), 0, 0
    for text in range(len(token_bounds) - 1):
        for tone in range(TONES):
            count = add(count, tone, tone_rows[text, tone], tone_rows[text, tone] != 0)
        for rank in range(strongest.shape[1]):
            count = add(
                count, TONES + strongest[text, rank], topic_weights[text, rank], strongest[text, rank] >= 0
            )
        start, end = np.uint32(token_bounds[text]), np.uint32(token_bounds[text + 1])
        scale = np.sqrt(_USUAL_LENGTH / (end - start + 3))
        for token in range(start, end):
            row, value = rows[token], scale * emphasis[token]
            if token + 1 < end:
                count = add(count, first_key + pair_rows[token], scale, pair_rows[token] >= 0)
            if negated[token]:
                count = add(count, first_key + negated_rows[negation], scale, negated_rows[negation] >= 0)
                negation, value = negation + 1, value * _NEGATED_WORD
            if row >= 0:
                # A word counts half at its second use and no more after that.
                count = add(
                    count, first_word + row, value * (_SECOND_USE if uses[row] else 1.0), uses[row] < 2
                )
                uses[row] = min(uses[row] + 1, 2)
            elif stranger < len(unknown) and unknown[stranger] == token:
                value /= np.sqrt(gram_bounds[stranger + 1] - gram_bounds[stranger])
                for gram in range(gram_bounds[stranger], gram_bounds[stranger + 1]):
                    count = add(count, first_key + gram_rows[gram], value, gram_rows[gram] >= 0)
                stranger += 1
        for token in range(start, end):
            uses[rows[token]] = 0
        bounds[text + 1] = count
    return Sparse(bounds, columns[:count], values[:count], width)
