"""Whether a text has anything to read, and whether it is in a language that the model knows.

Each word is evidence: the log odds of its coming from the model's language rather than from another.
Ours writes a word with its counted frequency or, if it is new, letter by letter from trigrams. A
foreign language borrows a few of our words, and otherwise only knows which letters go together loosely.
Nothing here is particular to English, so a model reads whatever it was trained on.
"""

import numpy as np

from moodwire.kernels import Bytes, CodePoints, Doubles, Floats, Ints, Longs, inline, kernel
from moodwire.text.scanner import CHARACTER, EMOTICON, HASHTAG, WORD
from moodwire.text.tokens import CAPITALISED, SHOUTED, Spellings, Tokens

OK, EMPTY, UNREADABLE = range(3)
"""The places of a text's statuses in `moodwire.messages.posts.STATUSES`."""

_SLOTS = 1 << 19
_SMOOTHING = 5.0
_BORROWED = 0.05
_STRANGEST = -4.0
_UNKNOWN_SCRIPT = -6.0
# Names and hashtags are strange in any language, and a word of an unspaced script has several characters.
_NAME_WEIGHT, _CHARACTER_WEIGHT = 0.5, 0.6
_THRESHOLD = -3.0


class Language:
    """What a vocabulary's words, counts and share of unseen words say about its language."""

    def __init__(self, words: Spellings, counts: Longs, unseen: float) -> None:
        self._unseen = unseen
        self._gram_counts = _count_grams(words.bounds, words.letters)
        self._evidence = _known_evidence(
            words.bounds, words.letters, counts / max(counts.sum(), 1), unseen, self._gram_counts
        )

    def statuses(self, tokens: Tokens, rows: Ints) -> Bytes:
        """OK, EMPTY or UNREADABLE for each text. `rows` are the tokens' rows in the vocabulary."""
        words = tokens.bounds, tokens.kinds, tokens.flags, tokens.starts, tokens.ends, *tokens.spellings
        return _statuses(*words, rows, self._evidence, self._unseen, self._gram_counts)


@inline
def _slot(first: int, second: int, third: int) -> int:
    """Where the count of three letters is kept. A 0 stands for any letter."""
    return ((first * 1_000_003 + second) * 998_244_353 + third) * 2_654_435_761 >> 20 & (_SLOTS - 1)


@kernel
def _count_grams(bounds: Ints, letters: CodePoints) -> Floats:
    """Letter counts over the distinct words, since a new word resembles rare words more than common ones."""
    counts = np.zeros(_SLOTS, np.float32)
    for word in range(len(bounds) - 1):
        first = second = ord(" ")
        for at in range(bounds[word], bounds[word + 1] + 1):
            third = letters[at] if at < bounds[word + 1] else ord(" ")
            for gram in ((first, second), (0, second), (0, 0)):
                counts[_slot(gram[0], gram[1], third)] += 1
                counts[_slot(gram[0], gram[1], 0)] += 1
            first, second = second, third
    return counts


@inline
def _word_evidence(
    letters: CodePoints, start: int, end: int, share: float, unseen: float, counts: Floats
) -> float:
    ours = foreign = 1.0
    first = second = ord(" ")
    strange = 0
    for at in range(start, end + 1):
        third = letters[at] if at < end else ord(" ")
        alone = (counts[_slot(0, 0, third)] + 0.5) / (counts[_slot(0, 0, 0)] + 1)
        after_one = (counts[_slot(0, second, third)] + _SMOOTHING * alone) / (
            counts[_slot(0, second, 0)] + _SMOOTHING
        )
        after_two = (counts[_slot(first, second, third)] + _SMOOTHING * after_one) / (
            counts[_slot(first, second, 0)] + _SMOOTHING
        )
        ours *= after_two
        foreign *= 0.35 * alone + 0.35 * after_one + 0.3 * after_two
        strange += alone < 2e-5 or counts[_slot(0, 0, third)] == 0
        first, second = second, third
    if share == 0 and 2 * strange > end - start:
        return _UNKNOWN_SCRIPT
    ours = (1 - unseen) * share + unseen * ours
    return float(max(_STRANGEST, np.log(ours / (_BORROWED * ours + foreign))))


@kernel
def _known_evidence(
    bounds: Ints, letters: CodePoints, shares: Doubles, unseen: float, counts: Floats
) -> Floats:
    evidence = np.empty(len(shares), np.float32)
    for word, share in enumerate(shares):
        evidence[word] = _word_evidence(letters, bounds[word], bounds[word + 1], share, unseen, counts)
    return evidence


@kernel
def _statuses(
    bounds: Ints,
    kinds: Bytes,
    flags: Bytes,
    starts: Ints,
    ends: Ints,
    letter_bounds: Ints,
    letters: CodePoints,
    rows: Ints,
    known_evidence: Floats,
    unseen: float,
    counts: Floats,
) -> Bytes:
    statuses = np.full(len(bounds) - 1, EMPTY, np.uint8)
    for text in range(len(statuses)):
        total, hashtag_end = 0.0, 0
        for token in range(bounds[text], bounds[text + 1]):
            kind, row = kinds[token], rows[token]
            if kind == HASHTAG:
                hashtag_end = ends[token]
            if kind <= EMOTICON:
                statuses[text] = OK
            if kind > CHARACTER:
                continue
            if row >= 0:
                evidence = known_evidence[row]
            else:
                evidence = _word_evidence(
                    letters, letter_bounds[token], letter_bounds[token + 1], 0.0, unseen, counts
                )
            is_name = flags[token] & (CAPITALISED | SHOUTED) != 0 or starts[token] < hashtag_end
            name_weight = _NAME_WEIGHT if is_name and evidence > _UNKNOWN_SCRIPT else 1.0
            total += evidence * (name_weight if kind == WORD else _CHARACTER_WEIGHT)
        if total < _THRESHOLD:
            statuses[text] = UNREADABLE
    return statuses
