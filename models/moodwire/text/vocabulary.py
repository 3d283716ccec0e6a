"""The words in a model's training texts, with their counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.hash_table import MISSING, Table
from moodwire.numerics.kernels import Bools, Ints, Longs
from moodwire.text.language import UNREADABLE, Language
from moodwire.text.scanner import WORD
from moodwire.text.tokens import STRETCHED, TAGGED, Spellings, Tokens
from moodwire.text.words import VocabularyArrays, word_rows

# A text is unreadable only on odds of 20 to 1, and never so readily that over one in a thousand of
# the texts that a model learned from would be.
_THRESHOLD, _UNREADABLE_SHARE = -3.0, 0.001
# Beside a base's millions of tokens, a few hundred texts in a new language would count for nothing. So
# each of their tokens counts many times, until together they come to this share of the base's.
_NEW_LANGUAGE_SHARE, _MOST_WEIGHT = 0.3, 300
# Fewer texts than this are strays, and teach no language.
FEWEST_FOREIGN = 30


@dataclass(frozen=True)
class Vocabulary:
    """A word's row is its place in `words`.

    `unseen` is the chance that the next word is a new one, and `threshold` the least evidence of this
    language that a readable text has.
    """

    words: list[str]
    counts: Longs
    unseen: float
    threshold: float

    @classmethod
    def learn(cls, tokens: Tokens, min_count: int = 1, base: "Vocabulary | None" = None) -> "Vocabulary":
        """Count the tokens. With a `base`, its words keep their rows and the new ones follow them."""
        if base:
            # Its threshold stays, or a few strays among the texts would open it to every language.
            return base._with(tokens, _plain(tokens), min_count, base._weights(tokens))
        blank = cls([], np.zeros(0, np.int64), 0.0, _THRESHOLD)
        learned = blank.with_words(tokens, min_count)
        # How foreign these texts can look shows on a fifth of them, to a vocabulary of the others.
        trial = blank._with(tokens, _plain(tokens) & (tokens.texts() % 5 != 4), min_count)
        evidence = trial.language.evidence(tokens, trial.table.find(tokens.hashes))[4::5]
        lowest = np.quantile(np.append(evidence, 0), _UNREADABLE_SHARE, method="lower")
        # The fewer words are known, the less their absence says.
        threshold = min(_THRESHOLD, float(lowest)) * (1 + 2 * learned.unseen)
        return replace(learned, threshold=threshold)

    def with_words(self, tokens: Tokens, min_count: int) -> "Vocabulary":
        """Count more tokens of the languages that are known already."""
        return self._with(tokens, _plain(tokens), min_count)

    def _weights(self, tokens: Tokens) -> Longs | None:
        """How many times each token is to be counted, if not once."""
        unreadable = self.language.statuses(tokens, self.table.find(tokens.hashes)) == UNREADABLE
        if unreadable.sum() < FEWEST_FOREIGN:
            return None
        foreign = unreadable[tokens.texts()]
        weight = np.clip(_NEW_LANGUAGE_SHARE * self.counts.sum() / foreign.sum(), 1, _MOST_WEIGHT)
        return np.where(foreign, int(weight), 1)

    def _with(
        self, tokens: Tokens, which: Bools, min_count: int, weights: Longs | None = None
    ) -> "Vocabulary":
        places = np.flatnonzero(which)
        hashes, first, word_of, occurrences = np.unique(tokens.hashes[places], True, True, True)
        counts = occurrences if weights is None else np.bincount(word_of, weights[places]).astype(np.int64)
        rows = self.table.find(hashes)
        known = rows != MISSING
        known_counts = self.counts.copy()
        known_counts[rows[known]] += counts[known]
        new = np.flatnonzero(~known & (occurrences >= min_count))
        new = new[np.argsort(-counts[new], kind="stable")]
        # The Good-Turing estimate: the chance of a new word is the share of words that were barely seen.
        unseen = self.unseen * self.counts.sum() + counts[~known & (occurrences <= min_count)].sum()
        return Vocabulary(
            self.words + tokens.spellings.words(places[first[new]]),
            np.concatenate([known_counts, counts[new]]),
            float((unseen + 1) / (self.counts.sum() + counts.sum() + 2)),
            self.threshold,
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Vocabulary":
        words = arrays["vocabulary.words"].tobytes().decode().split("\n")[:-1]
        return cls(words, arrays["vocabulary.counts"], *arrays["vocabulary.language"].tolist())

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "vocabulary.words": np.frombuffer("\n".join([*self.words, ""]).encode(), np.uint8),
            "vocabulary.counts": self.counts,
            "vocabulary.language": np.array([self.unseen, self.threshold]),
        }

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings.of(self.words)

    @cached_property
    def table(self) -> Table:
        return Table(self.spellings.hashes())

    @cached_property
    def lookup(self) -> VocabularyArrays:
        log_shares = np.log(self.counts / self.counts.sum()).astype(np.float32)
        return VocabularyArrays(self.table.slots, self.counts.copy(), log_shares)

    @cached_property
    def language(self) -> Language:
        return Language.of(self.spellings, self.counts, self.unseen, self.threshold)

    def find(self, tokens: Tokens) -> Ints:
        return word_rows(self.lookup, tokens)


def _plain(tokens: Tokens) -> Bools:
    """Stretched words and hashtags' parts are not learned, so that they will be read as plain words."""
    return np.asarray((tokens.flags & (STRETCHED | TAGGED) == 0) | (tokens.kinds != WORD))
