"""Opinion words and phrases, by longest match: the posts' lexicon, and what shoppers add to it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.hash_table import MISSING, Table, find_row
from moodwire.numerics.kernels import Hashes, Ints, kernel
from moodwire.text.lexicon import PLAIN, Lexicon, LexiconArrays, LexiconFeatures, lexicon_features
from moodwire.text.tokens import Tokens, combine, paired, tokenize, word_at

WEAKEST_OPINION = 0.75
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

    @cached_property
    def lookup(self) -> tuple[LexiconArrays, Hashes]:
        return self.lexicon.lookup, Table(self.openings).slots


@kernel
def opinions_in(lexicon: LexiconArrays, openings: Hashes, tokens: Tokens) -> tuple[LexiconFeatures, Ints]:
    """The features, with a phrase's on its first token, and the length of the match at each token."""
    bounds, kinds, flags, words, starts, ends, spellings = tokens
    hashes, lengths = np.zeros(len(words), np.uint64), np.zeros(len(words), np.int32)
    for text in range(len(bounds) - 1):
        token, end = bounds[text], bounds[text + 1]
        while token < end:
            hashes[token], lengths[token], phrase = words[token], 1, words[token]
            if find_row(openings, paired(phrase, word_at(words, token + 1, end))) != MISSING:
                for more in range(1, min(_LONGEST_PHRASE, end - token)):
                    phrase = paired(phrase, words[token + more])
                    if find_row(lexicon.slots, phrase) != MISSING:
                        hashes[token], lengths[token] = phrase, more + 1
            token += lengths[token]
    return lexicon_features(lexicon, Tokens(bounds, kinds, flags, hashes, starts, ends, spellings)), lengths
