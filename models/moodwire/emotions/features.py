"""The features that both heads of TME read.

The `rich` form has a text's tone, its strongest topics, its words, pairs of words, negated words, and
the character grams of unknown words. A known word's grams are summed into its weight when training.
The `paper` form has what Rao et al. use: 1 for each word and each topic that occurs.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from moodwire.emotions.sparse import Sparse
from moodwire.emotions.tone import TONES, tones
from moodwire.kernels import Bools, Floats, Hashes, Ints, kernel
from moodwire.text.lexicon import Cues
from moodwire.text.scanner import WORD
from moodwire.text.table import MISSING, Table
from moodwire.text.tokens import Tokens, combine
from moodwire.topics.model import TopicMix

Form = Literal["rich", "paper"]

_NEGATED_MARK = np.uint64(0x5851F42D4C957F2D)
_NEGATED_WORD, _SECOND_USE = 0.5, 0.5
_USUAL_LENGTH = 20.0


class Reading(NamedTuple):
    """What a model has made out in a batch of texts. `rows` are the tokens' rows in its vocabulary."""

    tokens: Tokens
    rows: Ints
    cues: Cues
    mix: TopicMix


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

    def of(self, reading: Reading) -> Sparse:
        """A row for each text."""
        return self._rich(reading) if self.form == "rich" else self._paper(reading)

    def _rich(self, reading: Reading) -> Sparse:
        tokens, rows, cues, mix = reading
        unknown = np.flatnonzero((rows == MISSING) & (tokens.kinds == WORD)).astype(np.int32)
        gram_bounds, grams = tokens.spellings.grams(unknown)
        find = self.keys.find
        entries = _entries(
            (tokens.bounds, rows, cues.negated, cues.emphasis),
            (find(pair_keys(tokens)), find(negated_keys(tokens, cues))),
            (unknown, gram_bounds, find(grams)),
            (tones(tokens, cues), mix.weights, mix.strongest),
            self.first_word,
            self.first_key,
        )
        return Sparse(*entries, self.width)

    def _paper(self, reading: Reading) -> Sparse:
        tokens, rows, _, mix = reading
        # A topic occurs in a text when, to the nearest whole number, at least one biterm is expected in it.
        texts, topics = np.nonzero(mix.shares * mix.biterms[:, None] >= 0.5)
        known = rows != MISSING
        word_cells = tokens.texts()[known].astype(np.int64) * self.width + self.first_word + rows[known]
        cells = np.unique(np.concatenate([texts * self.width + TONES + topics, word_cells]))
        shape = len(mix.shares), self.width
        return Sparse.of(cells // self.width, cells % self.width, np.ones(len(cells), np.float32), shape)


def pair_keys(tokens: Tokens) -> Hashes:
    """A key for each token and the next, also where the next is in another text and so must not be used."""
    return combine(tokens.hashes[:-1], tokens.hashes[1:])


def negated_keys(tokens: Tokens, cues: Cues) -> Hashes:
    return tokens.hashes[cues.negated] ^ _NEGATED_MARK


@kernel
def _entries(
    words: tuple[Ints, Ints, Bools, Floats],
    keyed: tuple[Ints, Ints],
    spelled: tuple[Ints, Ints, Ints],
    whole: tuple[Floats, Floats, Ints],
    first_word: int,
    first_key: int,
) -> tuple[Ints, Ints, Floats]:
    token_bounds, rows, negated, emphasis = words
    pair_rows, negated_rows = keyed
    unknown, gram_bounds, gram_rows = spelled
    tone_rows, topic_weights, strongest = whole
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
    return bounds, columns[:count], values[:count]
