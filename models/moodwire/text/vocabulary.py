"""The words that a model has met, and how often."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.kernels import Ints, Longs
from moodwire.text.language import Language
from moodwire.text.scanner import WORD
from moodwire.text.table import MISSING, Table
from moodwire.text.tokens import STRETCHED, Spellings, Tokens


@dataclass(frozen=True)
class Vocabulary:
    """A word's row is its place in `words`. `unseen` is the chance that the next word is a new one."""

    words: list[str]
    counts: Longs
    unseen: float

    @classmethod
    def learn(cls, tokens: Tokens, min_count: int = 1, base: "Vocabulary | None" = None) -> "Vocabulary":
        """Count the tokens. With a `base`, its words keep their rows and the new ones follow them."""
        # A stretched word is left out, so that `find` will look for its plain spelling.
        plain = np.flatnonzero((tokens.flags & STRETCHED == 0) | (tokens.kinds != WORD))
        hashes, first, counts = np.unique(tokens.hashes[plain], return_index=True, return_counts=True)
        base = base or cls([], np.zeros(0, np.int64), 0.0)
        rows = base.table.find(hashes)
        known = rows != MISSING
        base_counts = base.counts.copy()
        base_counts[rows[known]] += counts[known]
        new = np.flatnonzero(~known & (counts >= min_count))
        new = new[np.argsort(-counts[new], kind="stable")]
        # Good and Turing: a word met n times would be unknown to a model that had one meeting fewer.
        unseen = base.unseen * base.counts.sum() + counts[~known & (counts <= min_count)].sum()
        return cls(
            base.words + tokens.spellings.words(plain[first[new]]),
            np.concatenate([base_counts, counts[new]]),
            float((unseen + 1) / (base.counts.sum() + len(plain) + 2)),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Vocabulary":
        words = arrays["vocabulary.words"].tobytes().decode().split("\n")[:-1]
        return cls(words, arrays["vocabulary.counts"], float(arrays["vocabulary.unseen"][0]))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "vocabulary.words": np.frombuffer("\n".join([*self.words, ""]).encode(), np.uint8),
            "vocabulary.counts": self.counts,
            "vocabulary.unseen": np.array([self.unseen]),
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
    def language(self) -> Language:
        return Language(self.spellings, self.counts, self.unseen)

    def find(self, tokens: Tokens) -> Ints:
        """Each token's row, or MISSING.

        A stretched word that is unknown as it stands ("loove") is taken for its commonest shortening
        ("love"), and its entry in `tokens.hashes` is changed to match.
        """
        rows = self.table.find(tokens.hashes)
        stretched = np.flatnonzero((tokens.flags >= STRETCHED) & (rows == MISSING)).astype(np.int32)
        if len(stretched) and len(self):
            hashes = tokens.spellings.shortenings(stretched)
            choices = self.table.find(hashes.ravel()).reshape(hashes.shape)
            best = (
                np.arange(len(hashes)),
                np.where(choices == MISSING, 0, self.counts[choices]).argmax(axis=1),
            )
            rows[stretched], tokens.hashes[stretched] = choices[best], hashes[best]
        return rows
