"""What the keywords' chain sees of a word.

That is the paper's three templates, their mirror images, the word's letters, and the opinions around it.
"""

import numpy as np

from moodwire.numerics.kernels import Bools, Hashes, inline, kernel
from moodwire.qa.bags import Entries, Observations, letter_bag, own_bag, put, room_for, shared_bag, template
from moodwire.qa.chain import START
from moodwire.qa.clauses import Clauses
from moodwire.qa.opinions import WEAKEST_OPINION
from moodwire.text.scanner import WORD
from moodwire.text.tokens import paired, word_at

_WORD, _BEFORE, _AFTER, _SECOND_BEFORE, _SECOND_AFTER = map(
    template, ("word", "before", "after", "second before", "second after")
)
_BEFORE_AND_WORD, _WORD_AND_AFTER, _WORD_AND_OPINIONS = map(
    template, ("before and word", "word and after", "word and opinions")
)
_SORTS, _OPINIONS, _SIZE, _SINCE, _UNTIL = (
    template(name, 3.0)
    for name in ("sorts", "opinions", "length and strength", "since an opinion", "until an opinion")
)
_SENTENCE = template("sentence", 1.5)
_TEMPLATES, _LETTERS, _OPINION_REACH = 13, 0.5, 6


@kernel
def word_features(clauses: Clauses) -> Observations:
    tokens, lexical, firsts = clauses.tokens, clauses.lexical, clauses.first_tokens
    size, sentences = len(tokens.hashes), len(firsts) - 1
    own, around = room_for(_TEMPLATES * size), room_for(size)
    links, sentence_of = np.full(size, 1, np.int8), np.empty(size, np.int32)
    is_opinion, spelled, sorts = np.empty(size, np.bool_), np.empty(size, np.bool_), np.empty(size, np.uint64)
    for sentence in range(sentences):
        start, end = firsts[sentence], firsts[sentence + 1]
        opinions, valence = 0, 0.0
        for token in range(start, end):
            is_opinion[token], spelled[token] = (
                abs(lexical.prior[token]) >= WEAKEST_OPINION,
                tokens.kinds[token] == WORD,
            )
            sorts[token], sentence_of[token] = 1 + tokens.kinds[token] + 16 * is_opinion[token], sentence
            opinions, valence = opinions + is_opinion[token], valence + lexical.valence[token]
            put(around, _SENTENCE, sentence, tokens.hashes[token], 1 / np.sqrt(end - start))
        if start < end:
            links[start], words = START, tokens.hashes[start:end]
            size_key = np.rint(np.log2(end - start)) * 4 + min(np.rint(np.sqrt(abs(valence))), 3)
            _put_sentence(own, start, words, sorts[start:end], min(opinions, 3), np.uint64(size_key))
            _put_distances(own, start, is_opinion[start:end])
    each_word = own_bag(own, size)
    letters = letter_bag(tokens.spellings, spelled, each_word.positions, np.full(size, _LETTERS))
    return Observations(links, (each_word, letters, shared_bag(around, sentences, sentence_of)))


@kernel
def _put_sentence(
    entries: Entries, start: int, words: Hashes, sorts: Hashes, opinions: int, size: np.uint64
) -> None:
    end, radix = len(words), np.uint64(32)
    for at, word in enumerate(words):
        row, before, after = start + at, word_at(words, at - 1, end), word_at(words, at + 1, end)
        put(entries, _WORD, row, word, 1.0)
        put(entries, _BEFORE, row, before, 1.0)
        put(entries, _AFTER, row, after, 1.0)
        put(entries, _BEFORE_AND_WORD, row, paired(before, word), 1.0)
        put(entries, _WORD_AND_AFTER, row, paired(word, after), 1.0)
        put(entries, _SECOND_BEFORE, row, word_at(words, at - 2, end), 1.0)
        put(entries, _SECOND_AFTER, row, word_at(words, at + 2, end), 1.0)
        put(entries, _WORD_AND_OPINIONS, row, word + np.uint64(opinions > 0), 1.0)
        three = (word_at(sorts, at - 1, end) * radix + sorts[at]) * radix + word_at(sorts, at + 1, end)
        put(entries, _SORTS, row, three, 1.0)
        put(entries, _OPINIONS, row, np.uint64(opinions), 1.0)
        put(entries, _SIZE, row, size, 1.0)


@kernel
def _put_distances(entries: Entries, start: int, is_opinion: Bools) -> None:
    since = until = _OPINION_REACH + 1
    for at in range(len(is_opinion)):
        mirrored = len(is_opinion) - 1 - at
        since, until = _stepped(since, is_opinion[at]), _stepped(until, is_opinion[mirrored])
        put(entries, _SINCE, start + at, np.uint64(since), 1.0)
        put(entries, _UNTIL, start + mirrored, np.uint64(until), 1.0)


@inline
def _stepped(distance: int, at_an_opinion: bool) -> int:
    """A distance stops growing at the reach, and is one more than that where there has been no opinion."""
    return 0 if at_an_opinion else distance + (distance < _OPINION_REACH)
