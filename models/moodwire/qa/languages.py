"""Which answers a model with an encoder can read, and which of those are not in English."""

from collections.abc import Collection, Sequence

import numpy as np

from moodwire.numerics.kernels import Bools, Bytes
from moodwire.qa.clauses import Clauses
from moodwire.text.detection import STRONG, LanguageGuess, guess_languages
from moodwire.text.language import OK, UNREADABLE
from moodwire.text.lexicon import LexiconFeatures
from moodwire.text.scanner import WORD
from moodwire.text.tokens import Tokens, tokenize

# The encoder takes a text if one of its languages scores this much, and is this close to the best.
_LIKELY, _CLOSE = 0.65, 0.04
# An answer with no more letters than this says little about its language, so its question is heard too.
_SHORT = 16


def find_languages(
    clauses: Clauses, questions: Sequence[str], answers: Sequence[str], by_encoder: Collection[str]
) -> tuple[Bytes, Bools]:
    """Each answer's status, and whether it is in another language than the lexicon's."""
    guesses = guess_languages(clauses.tokens._replace(bounds=clauses.tokens.bounds[clauses.first_clauses]))
    short = [row for row, guess in enumerate(guesses) if guess.letters <= _SHORT and questions[row]]
    pairs = guess_languages(tokenize([f"{answers[row]}\n{questions[row]}" for row in short]))
    for row, guess in zip(short, pairs, strict=True):
        if guess.best[0] != "en" and (guesses[row].best[1] < STRONG or _is_among(guess, by_encoder)):
            guesses[row] = guess
    unknown = clauses.statuses == UNREADABLE
    readable = np.array([_is_among(guess, by_encoder) for guess in guesses], np.bool_)
    other = np.array([guess.best[0] != "en" for guess in guesses], np.bool_)
    sure = np.array([bool(guess.language) and guess.best[1] >= STRONG for guess in guesses], np.bool_)
    sure &= np.array([guess.letters > _SHORT for guess in guesses], np.bool_)
    return np.where(unknown & readable, np.uint8(OK), clauses.statuses), other & (unknown | sure)


def with_languages(clauses: Clauses, statuses: Bytes, foreign: Bools) -> Clauses:
    """The English lexicon is kept from foreign words, such as the German "war" and "die"."""
    asked = clauses.questions
    return clauses._replace(
        statuses=statuses,
        lexical=_unrated(clauses.lexical, clauses.tokens, foreign[clauses.answer_of_token()]),
        question_lexical=_unrated(clauses.question_lexical, asked, foreign[asked.texts()]),
    )


def _is_among(guess: LanguageGuess, languages: Collection[str]) -> bool:
    return guess.score_among(languages) >= max(_LIKELY, guess.best[1] - _CLOSE)


def _unrated(lexical: LexiconFeatures, tokens: Tokens, foreign: Bools) -> LexiconFeatures:
    kept = ~foreign | (tokens.kinds != WORD)
    return lexical._replace(prior=lexical.prior * kept, valence=lexical.valence * kept)
