"""Names a text's language, with the Efficient Language Detector (eldc).

>>> from moodwire.text.tokens import tokenize
>>> [guess.language for guess in guess_languages(tokenize(["Nie wieder", "Pas content", "5/5"]))]
['de', 'fr', None]
"""

import unicodedata
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import eldc
import numpy as np

from moodwire.numerics.kernels import CodePoints, Longs, kernel
from moodwire.text.scanner import CHARACTER, WORD
from moodwire.text.tokens import TAGGED, Tokens

LANGUAGES: tuple[str, ...] = tuple(eldc.LANGUAGES)
"""The ISO 639-1 codes of the languages that can be named."""

# Scores run from 0 to 1. Text in one of LANGUAGES scores about 0.9, and text in another about 0.4.
POSSIBLE, STRONG = 0.6, 0.85
_LEAST_LEAD = 0.004
# Fewer letters than this, in an alphabet of a to z, spell a word in some language whatever they are.
_FEWEST_LETTERS = 5
# The detector reads no further than 1,000 bytes.
_MOST_LETTERS = 500

# Hindi is often written in Latin letters, which the detector does not know. These words give it away.
_HINDI_WORDS = """aaj aap abhi accha acha achha aisa aise apna apne apni aur baat bahut bhai bhi bohot chahiye
dekh gaya gya hai hain hoga hota hoti hua itna kaam kabhi kaha kaise karna karne karo kisi kiya koi kuch kya
kyu lagta lekin liye mera meri mujhe nahi nahin nhi phir raha rahe rahi rha sabse sahi sakta sirf tera
teri toh tum wala wale yaar yeh"""
_HINDI = frozenset(_HINDI_WORDS.split())


class LanguageGuess(NamedTuple):
    """`scores` has the likeliest languages, best first. `language` is the best, or None if it is unclear."""

    language: str | None
    scores: dict[str, float]
    letters: int

    @property
    def best(self) -> tuple[str | None, float]:
        return next(iter(self.scores.items()), (None, 0.0))

    @property
    def lead(self) -> float:
        first, second, *_ = *self.scores.values(), 0.0, 0.0
        return first - second

    def score_among(self, languages: Collection[str]) -> float:
        return next((score for name, score in self.scores.items() if name in languages), 0.0)


def guess_languages(tokens: Tokens, texts: Longs | None = None) -> list[LanguageGuess]:
    """For each text, or for those at the places `texts`. Handles, links and hashtags count for nothing."""
    places = np.arange(len(tokens.bounds) - 1) if texts is None else texts
    lines = _words(tokens, places).tobytes().decode("utf-32-le", "replace")
    return list(map(_guess, unicodedata.normalize("NFC", lines).split("\n")[:-1]))


def _guess(words: str) -> LanguageGuess:
    letters, is_ascii = len(words) - words.count(" "), words.isascii()
    if is_ascii and letters < _FEWEST_LETTERS:
        return LanguageGuess(None, {}, letters)
    found = _detector().detect_details(words)
    guess = LanguageGuess(found.language, found.scores or {}, letters)
    is_strong = guess.best[1] >= STRONG
    is_clear = found.reliable or (is_strong and guess.lead > _LEAST_LEAD)
    if is_ascii and not is_strong and (hindi := len(_HINDI.intersection(words.split()))) > is_clear:
        return LanguageGuess("hi" if hindi > 1 else None, {"hi": STRONG} | guess.scores, letters)
    return guess if is_clear else LanguageGuess(None, guess.scores, letters)


@cache
def _detector() -> Any:
    """An instance of our own, so that another user of the library in this process changes nothing here."""
    eldc.init()
    detector = eldc.instance()
    detector.set_scores(6)
    return detector


@kernel
def _words(tokens: Tokens, texts: Longs) -> CodePoints:
    """A line for each text, with a space after each of its words."""
    letter_bounds, letters = tokens.spellings
    lines, size = np.empty(len(letters) + len(tokens.kinds) + len(texts), np.uint32), 0
    for text in texts:
        start = size
        for token in range(tokens.bounds[text], tokens.bounds[text + 1]):
            kind = tokens.kinds[token]
            if kind > CHARACTER or tokens.flags[token] & TAGGED or size - start > _MOST_LETTERS:
                continue
            for at in range(letter_bounds[token], letter_bounds[token + 1]):
                lines[size], size = letters[at], size + 1
            if kind == WORD:
                lines[size], size = ord(" "), size + 1
        lines[size], size = ord("\n"), size + 1
    return lines[:size]
