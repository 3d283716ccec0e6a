"""Whether a text has anything to read, and whether it is in a language that the model knows.

Each word is evidence: the log odds of its coming from the model's language rather than from another.
Ours writes a word with its counted frequency or, if it is new, letter by letter from trigrams. A
foreign language borrows a few of our words, and otherwise only knows which letters go together loosely.
Nothing here is particular to English, so a model reads whatever it was trained on.
"""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bytes, CodePoints, Doubles, Floats, Ints, Longs, inline, kernel
from moodwire.text.scanner import CHARACTER, EMOTICON
from moodwire.text.tokens import CAPITALISED, SHOUTED, TAGGED, Spellings, Tokens

OK, EMPTY, UNREADABLE = range(3)
"""The places of a text's statuses in `moodwire.messages.posts.STATUSES`."""

_SLOTS = 1 << 18
_SMOOTHING = 5.0
_BORROWED = 0.05
# The least evidence that one word, or one lone character, can give.
_STRANGEST_WORD, _STRANGEST_CHARACTER = -4.0, -1.0
# Names and hashtags are strange in any language, and a word of an unspaced script has several characters.
_NAME_WEIGHT, _CHARACTER_WEIGHT = 0.5, 0.5
# A script is known once the distinct words hold this many of its letters, or it is this share of all text.
_KNOWN_SCRIPT, _COMMON_SCRIPT = 150, 0.05


class Language(NamedTuple):
    """What a vocabulary says about its language. A text whose evidence is under `threshold` is unreadable."""

    known_evidence: Floats
    gram_counts: Floats
    unseen: float
    threshold: float

    @classmethod
    def of(cls, words: Spellings, counts: Longs, unseen: float, threshold: float) -> "Language":
        shares, gram_counts = counts / max(counts.sum(), 1), _count_grams(*words)
        _know_common_scripts(*words, shares, gram_counts)
        return cls(_known_evidence(*words, shares, unseen, gram_counts), gram_counts, unseen, threshold)

    def statuses(self, tokens: Tokens, rows: Ints) -> Bytes:
        """OK, EMPTY or UNREADABLE for each text. `rows` are the tokens' rows in the vocabulary."""
        return language_evidence(self, tokens, rows)[0]

    def evidence(self, tokens: Tokens, rows: Ints) -> Floats:
        """Each text's log odds of being in this language, from its words in scripts that are known."""
        return language_evidence(self, tokens, rows)[1]


@inline
def _slot(first: int, second: int, third: int) -> int:
    """Where the count of three letters is kept. A 0 stands for any letter."""
    return ((first * 1_000_003 + second) * 998_244_353 + third) * 2_654_435_761 >> 20 & (_SLOTS - 1)


@inline
def _script_slot(letter: int) -> int:
    """Where a script's count is kept. A block of 128 code points, or all of Han, stands for a script."""
    return _slot(1, 1, 0x4E00 if 0x3400 <= letter < 0xA000 else letter | 127)


@kernel
def _count_grams(bounds: Ints, letters: CodePoints) -> Floats:
    """Letter counts over the distinct words, since a new word resembles rare words more than common ones."""
    counts = np.zeros(_SLOTS, np.float32)
    for word in range(len(bounds) - 1):
        first = second = ord(" ")
        for at in range(bounds[word], bounds[word + 1] + 1):
            third = letters[at] if at < bounds[word + 1] else ord(" ")
            counts[_script_slot(third)] += at < bounds[word + 1]
            for gram in ((first, second), (0, second), (0, 0)):
                counts[_slot(gram[0], gram[1], third)] += 1
                counts[_slot(gram[0], gram[1], 0)] += 1
            first, second = second, third
    return counts


@kernel
def _know_common_scripts(bounds: Ints, letters: CodePoints, shares: Doubles, counts: Floats) -> None:
    totals = np.zeros(_SLOTS, np.float32)
    for word, share in enumerate(shares):
        script = _script_slot(letters[bounds[word]])
        totals[script] += share
        if totals[script] >= _COMMON_SCRIPT:
            counts[script] = max(counts[script], _KNOWN_SCRIPT)


@inline
def _next_letter(counts: Floats, first: int, second: int, third: int, fallback: float) -> float:
    seen, chances = counts[_slot(first, second, third)], counts[_slot(first, second, 0)]
    return float((seen + _SMOOTHING * fallback) / (chances + _SMOOTHING))


@inline
def _word_evidence(
    letters: CodePoints, start: int, end: int, share: float, unseen: float, counts: Floats
) -> float:
    ours = foreign = 1.0
    first = second = ord(" ")
    for at in range(start, end + 1):
        third = letters[at] if at < end else ord(" ")
        alone = _next_letter(counts, 0, 0, third, 0.1)
        after_one = _next_letter(counts, 0, second, third, alone)
        after_two = _next_letter(counts, first, second, third, after_one)
        ours *= after_two
        foreign *= 0.35 * alone + 0.35 * after_one + 0.3 * after_two
        first, second = second, third
    ours = (1 - unseen) * share + unseen * ours
    return float(max(_STRANGEST_WORD, np.log(ours / (_BORROWED * ours + foreign))))


@kernel
def _known_evidence(
    bounds: Ints, letters: CodePoints, shares: Doubles, unseen: float, counts: Floats
) -> Floats:
    """Each word's evidence, or NaN for a stray word of a script that is not known."""
    evidence = np.full(len(shares), np.nan, np.float32)
    for word, share in enumerate(shares):
        if _is_known_script(letters[bounds[word]], counts) or share > 1 / _KNOWN_SCRIPT:
            evidence[word] = _word_evidence(letters, bounds[word], bounds[word + 1], share, unseen, counts)
    return evidence


@inline
def _is_known_script(letter: int, counts: Floats) -> bool:
    return bool(counts[_script_slot(letter)] >= min(_KNOWN_SCRIPT, counts[_slot(0, 0, 0)] / 20))


@kernel
def language_evidence(language: Language, tokens: Tokens, rows: Ints) -> tuple[Bytes, Floats]:
    known_evidence, counts, unseen, threshold = language
    bounds, kinds, flags, _, _, _, (letter_bounds, letters) = tokens
    statuses, totals = np.full(len(bounds) - 1, EMPTY, np.uint8), np.zeros(len(bounds) - 1, np.float32)
    for text in range(len(statuses)):
        total = script_balance = 0.0
        for token in range(np.uint32(bounds[text]), np.uint32(bounds[text + 1])):
            kind, first, end = kinds[token], letter_bounds[token], letter_bounds[token + 1]
            if kind <= EMOTICON:
                statuses[text] = OK
            if kind > CHARACTER:
                continue
            evidence = np.nan
            if rows[token] >= 0:
                evidence = known_evidence[rows[token]]
            elif _is_known_script(letters[first], counts):
                evidence = _word_evidence(letters, first, end, 0.0, unseen, counts)
            size = _CHARACTER_WEIGHT if (kind == CHARACTER) | (end - first == 1) else 1.0
            if np.isnan(evidence):
                script_balance -= size
                continue
            script_balance += size
            is_name = flags[token] & (CAPITALISED | SHOUTED | TAGGED)
            least = _STRANGEST_WORD if size == 1 else _STRANGEST_CHARACTER
            total += max(evidence, least) * (_NAME_WEIGHT if is_name else size)
        totals[text] = total
        if total < threshold or script_balance < 0:
            statuses[text] = UNREADABLE
    return statuses, totals
