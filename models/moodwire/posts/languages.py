"""Each post's language, and what can read it: the model's words, its encoder alone, or nothing.

The vocabulary's own evidence (`moodwire.text.language`) costs almost nothing and settles most posts. It knows
slang and misspellings, but says little about two or three words, so the detector is asked about the rest.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Bools, Bytes, Floats, Ints, Longs, kernel
from moodwire.text.detection import LANGUAGES, POSSIBLE, STRONG, LanguageGuess, guess_languages
from moodwire.text.language import EMPTY, OK, UNREADABLE
from moodwire.text.tokens import Tokens, tokenize
from moodwire.text.vocabulary import FEWEST_FOREIGN

UNNAMED = "und"
"""Stands for languages that the detector does not know."""

_PLACES = {None: -1, UNNAMED: -1} | {name: place for place, name in enumerate(LANGUAGES)}
# The detector is not asked about a text with this much evidence, and this much more for each token.
_SURE, _SURE_PER_TOKEN = 2.0, 0.3
# What a lead of 1 in the detector's scores is worth as evidence.
_LEAD_WEIGHT = 8.0
# The encoder takes a text if one of its languages scores this much, and is this close to the best.
_LIKELY, _CLOSE = 0.65, 0.04
# Its languages are the commonest, so one of them is named on a lead that would leave another unclear.
_CLEAR_LEAD = 0.08
# With so little evidence in so many letters, even a likely language overrules the vocabulary.
_STRANGE, _ENOUGH_LETTERS = -1.5, 10
# If no language claims a text of so few letters, it is slang or a misspelling, and the encoder takes it.
_SHORT = 16
# Training looks at this many texts at most. A language needs this share of them.
_SAMPLE, _LEAST_SHARE = 20_000, 0.02
# With this many letters, a text that no language claims is in one that the detector does not know.
_LONG = 20


class PostLanguages(NamedTuple):
    """`places` are in LANGUAGES, or -1. `foreign` posts need the encoder, and `mixed` ones gain from it."""

    statuses: Bytes
    places: Ints
    foreign: Bools
    mixed: Bools


@dataclass(frozen=True)
class KnownLanguages:
    """The languages of the texts that a `vocabulary` was made from, and of the `labels` among them.

    A model that 0.2.0 stored has neither, nor has one whose texts were too few to tell. Its vocabulary alone
    decides what it can read.
    """

    vocabulary: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, labelled: Sequence[str], unlabelled: Sequence[str]) -> "KnownLanguages":
        labels, others = _common(labelled), _common(unlabelled)
        return cls(_joined(labels, others), labels or others)

    def adapted(self, labelled: Sequence[str], was_readable: Bools) -> "KnownLanguages":
        """With the languages that these labels teach. `was_readable` is the old vocabulary's verdict."""
        if not self.vocabulary:
            return self
        new = [text for text, old in zip(labelled, was_readable, strict=True) if not old]
        counts = _counts(new if self.labels == self.vocabulary else labelled)
        taught = [name for name, count in counts.most_common() if count >= FEWEST_FOREIGN]
        if not taught and len(new) >= FEWEST_FOREIGN:
            taught = [UNNAMED]  # The vocabulary learns from so many, whatever languages they are in.
        return KnownLanguages(_joined(self.vocabulary, taught), _joined(self.labels, taught))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "KnownLanguages":
        if "languages" not in arrays:
            return cls()
        return cls(*(tuple(line.split()) for line in arrays["languages"].tobytes().decode().split("\n")))

    def arrays(self) -> dict[str, NDArray[Any]]:
        lines = "\n".join(map(" ".join, (self.vocabulary, self.labels)))
        return {"languages": np.frombuffer(lines.encode(), np.uint8)} if self.vocabulary else {}

    def find(
        self, tokens: Tokens, statuses: Bytes, evidence: Floats, by_encoder: Collection[str]
    ) -> PostLanguages:
        """`statuses` and `evidence` are the vocabulary's. `by_encoder` are the encoder's languages."""
        only = self.labels[0] if len(self.vocabulary) == len(self.labels) == 1 else None
        found, doubtful = _settled(tokens.bounds, statuses, evidence, _PLACES[only])
        if not len(doubtful):
            return found
        given = guess_languages(tokens, doubtful), statuses[doubtful].tolist(), evidence[doubtful].tolist()
        verdicts = [self._judge(*each, by_encoder) for each in zip(*given, strict=True)]
        columns: Sequence[NDArray[Any]] = found
        for column, values in zip(columns, zip(*verdicts, strict=True), strict=True):
            column[doubtful] = values
        return found

    def _judge(
        self, guess: LanguageGuess, status: int, evidence: float, by_encoder: Collection[str]
    ) -> tuple[int, int, bool, bool]:
        """One row of `PostLanguages`."""
        language, (best, score) = guess.language, guess.best
        if self._is_in_vocabulary(guess, status, evidence):
            if len(self.vocabulary) == 1 and language != self.vocabulary[0]:
                language = self.vocabulary[0] if evidence >= _SURE else None
            if language in self.labels or language not in self.vocabulary:
                # The router was trained on English, so it cannot judge a post that may be in anything else.
                mixed = best in by_encoder and best != "en" and (language == best or evidence < _SURE)
                return OK, _PLACES[language], False, mixed
        if guess.score_among(by_encoder) >= max(_LIKELY, score - _CLOSE):
            if not language and guess.lead >= _CLEAR_LEAD and guess.letters < _LONG:
                language = best
            return OK, _PLACES[language if language in by_encoder else None], True, False
        # Words in a script that the vocabulary lacks give no evidence.
        is_slang = score < POSSIBLE and "en" in by_encoder if evidence < 0 else best in by_encoder
        if is_slang and guess.letters <= _SHORT:
            return OK, -1, True, False
        return UNREADABLE, _PLACES[language], False, False

    def _is_in_vocabulary(self, guess: LanguageGuess, status: int, evidence: float) -> bool:
        best, score = guess.best
        if not self.vocabulary:
            return status == OK
        if status == UNREADABLE:
            # With no evidence against it, the text was refused for a script that the vocabulary lacks.
            return best in self.vocabulary and score >= POSSIBLE and evidence < 0
        lead = score - guess.score_among(self.vocabulary)
        needed = _LIKELY if evidence < _STRANGE and guess.letters >= _ENOUGH_LETTERS else STRONG
        return best in self.vocabulary or score < needed or _LEAD_WEIGHT * lead <= evidence + _SURE


@kernel
def _settled(bounds: Ints, statuses: Bytes, evidence: Floats, only: int) -> tuple[PostLanguages, Longs]:
    """The rows that need no detector, and the places of the others. `only` is the one language, or -1."""
    texts, count = len(statuses), 0
    places, doubtful = np.full(texts, -1, np.int32), np.empty(texts, np.int64)
    for text in range(texts):
        enough = _SURE + _SURE_PER_TOKEN * (bounds[text + 1] - bounds[text])
        if only >= 0 and statuses[text] == OK and evidence[text] >= enough:
            places[text] = only
        elif statuses[text] != EMPTY:
            doubtful[count], count = text, count + 1
    foreign, mixed = np.zeros(texts, np.bool_), np.zeros(texts, np.bool_)
    return PostLanguages(statuses.copy(), places, foreign, mixed), doubtful[:count]


def _counts(texts: Sequence[str]) -> Counter[str]:
    guesses = guess_languages(tokenize(texts[:: len(texts) // _SAMPLE + 1]))
    return Counter(
        guess.language or UNNAMED
        for guess in guesses
        if guess.language or (guess.letters >= _LONG and guess.best[1] < POSSIBLE)
    )


def _common(texts: Sequence[str]) -> tuple[str, ...]:
    counts = _counts(texts)
    least = max(_LEAST_SHARE * counts.total(), 2)
    return tuple(name for name, count in counts.most_common() if count >= least)


def _joined(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))
