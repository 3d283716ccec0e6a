"""Opinion words and phrases, by longest match: the posts' lexicon, and what shoppers add to it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.kernels import Hashes, Ints
from moodwire.text.lexicon import PLAIN, Cues, Lexicon
from moodwire.text.table import MISSING, Table
from moodwire.text.tokens import Tokens, combine, tokenize

_LONGEST_PHRASE = 4


def shop_words() -> dict[str, float]:
    """Words and phrases about products, with their valences."""
    groups = tomllib.loads(resources.files("moodwire.qa").joinpath("opinion_words.toml").read_text("utf-8"))
    return {word.replace("_", " "): float(valence) for valence in groups for word in groups[valence].split()}


@dataclass(frozen=True)
class Opinions:
    """A lexicon in which a phrase is one more word, whose hash is that of its words in a row."""

    lexicon: Lexicon
    openings: Hashes
    """The first two words of each phrase."""

    @classmethod
    def build(cls) -> "Opinions":
        words, vader = shop_words(), Lexicon.from_vader()
        tokens = tokenize(list(words))
        firsts, lengths = tokens.bounds[:-1], np.diff(tokens.bounds)
        keys = tokens.hashes[firsts]
        for step in range(1, _LONGEST_PHRASE):
            longer = lengths > step
            keys[longer] = combine(keys[longer], tokens.hashes[firsts[longer] + step])
        lexicon = Lexicon(
            np.concatenate([keys, vader.keys]),
            np.concatenate([list(words.values()), vader.valences], dtype=np.float32),
            np.concatenate(
                [np.append(vader.roles, np.uint8(PLAIN))[Table(vader.keys).find(keys)], vader.roles]
            ),
        )
        phrases = firsts[lengths > 1]
        return cls(lexicon, combine(tokens.hashes[phrases], tokens.hashes[phrases + 1]))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Opinions":
        return cls(Lexicon.from_arrays(arrays), arrays["opinions.openings"])

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.lexicon.arrays() | {"opinions.openings": self.openings}

    def read(self, tokens: Tokens) -> tuple[Cues, Ints]:
        """The lexicon's cues, a phrase's on its first token; and the length of the match at each token."""
        phrases, openings = self._tables
        lengths, hashes = np.ones(len(tokens.hashes), np.int32), tokens.hashes.copy()
        firsts = np.flatnonzero(openings.find(combine(hashes[:-1], hashes[1:])) != MISSING)
        text_ends = tokens.bounds[np.searchsorted(tokens.bounds, firsts, "right")]
        keys = hashes[firsts]
        for step in range(1, _LONGEST_PHRASE):
            keys = combine(keys, tokens.hashes.take(firsts + step, mode="clip"))
            found = (phrases.find(keys) != MISSING) & (firsts + step < text_ends)
            hashes[firsts[found]], lengths[firsts[found]] = keys[found], step + 1
        for first in firsts[lengths[firsts] > 1].tolist():
            inside = slice(first + 1, first + max(lengths[first], 1))
            hashes[inside] = lengths[inside] = 0
        return self.lexicon.read(tokens._replace(hashes=hashes)), lengths

    @cached_property
    def _tables(self) -> tuple[Table, Table]:
        return Table(self.lexicon.keys), Table(self.openings)
