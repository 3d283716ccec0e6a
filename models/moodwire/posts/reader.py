"""The part of a posts model that needs no labels: its words, lexicon, topics and languages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Bools, kernel
from moodwire.posts.languages import KnownLanguages
from moodwire.posts.tme.features import Reading
from moodwire.text.language import OK
from moodwire.text.lexicon import Lexicon, LexiconArrays, lexicon_features
from moodwire.text.tokens import Tokens, tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.text.words import VocabularyArrays, rows_with_hashtags
from moodwire.topics.inference import Probabilities, infer
from moodwire.topics.model import TopicModel

Lookups = tuple[VocabularyArrays, LexiconArrays, Probabilities]


@dataclass(frozen=True)
class TextReader:
    vocabulary: Vocabulary
    lexicon: Lexicon
    topics: TopicModel
    languages: KnownLanguages

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "TextReader":
        vocabulary = Vocabulary.from_arrays(arrays)
        topics = TopicModel.from_arrays(arrays, vocabulary)
        return cls(vocabulary, Lexicon.from_arrays(arrays), topics, KnownLanguages.from_arrays(arrays))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return (
            self.vocabulary.arrays() | self.lexicon.arrays() | self.topics.arrays() | self.languages.arrays()
        )

    @cached_property
    def lookup(self) -> Lookups:
        return self.vocabulary.lookup, self.lexicon.lookup, self.topics.lookup

    def read(self, tokens: Tokens) -> Reading:
        return reading_of(self.lookup, tokens)

    def can_read(self, texts: Sequence[str]) -> Bools:
        """Whether each text has words, in a language that the vocabulary knows."""
        tokens, rows = rows_with_hashtags(self.vocabulary.lookup, tokenize(texts))
        return np.asarray(self.vocabulary.language.statuses(tokens, rows) == OK)


@kernel
def reading_of(lookups: Lookups, given: Tokens) -> Reading:
    words, lexicon, topics = lookups
    tokens, rows = rows_with_hashtags(words, given)
    return Reading(tokens, rows, lexicon_features(lexicon, tokens), infer(topics, tokens, rows))
