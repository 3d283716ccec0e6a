"""An answer's keywords: its topics, from a chain over each sentence's words, and its opinion words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodwire.kernels import Bools, Hashes, Ints, Longs
from moodwire.qa.chain import START, Runs
from moodwire.qa.clauses import Clauses, Spans, place
from moodwire.qa.crf import Bag, Crf, Features, Observations, Shape, Shares
from moodwire.qa.features import followed, letter_bag
from moodwire.text.scanner import EMOTICON, WORD
from moodwire.text.tokens import combine

OUTSIDE, BEGINS, CONTINUES = range(3)

# A word scores for BEGINS and for CONTINUES, and each transition has a weight of its own.
SHAPE = Shape(np.eye(3)[1:], np.eye(2 * 3 * 3).reshape(-1, 2, 3, 3), np.arange(3, dtype=np.int8))

# Few words are topics, so the likeliest path misses most of them. This much more for each balances that.
_EAGERNESS = 1.4
_WEAKEST_OPINION = 0.75
_LETTERS, _COMMON, _SENTENCE = 0.5, 3.0, 1.5
_OPINION_REACH = 6


class Found(NamedTuple):
    """Keywords in order, by their first and last tokens."""

    firsts: Longs
    lasts: Longs
    are_topics: Bools


def word_features(clauses: Clauses) -> Observations:
    """The paper's three templates, their mirror images, a word's letters, and the opinions around it."""
    tokens, sentences = clauses.tokens, clauses.sentence_of_token
    words, rows = tokens.hashes, np.arange(len(sentences), dtype=np.int32)
    before, after = _preceded(words, sentences), followed(words, sentences)
    is_opinion = abs(clauses.cues.prior) >= _WEAKEST_OPINION
    sort = (1 + tokens.kinds + 16 * is_opinion).astype(np.uint64)
    sort_before, sort_after = _preceded(sort, sentences), followed(sort, sentences)
    lengths = np.bincount(sentences).clip(1)
    opinions = np.bincount(sentences, is_opinion).clip(max=3).astype(np.uint64)[sentences]
    strength = np.sqrt(abs(np.bincount(sentences, clauses.cues.valence))).round().clip(max=3)
    templates = {
        "word": words,
        "before": before,
        "after": after,
        "before and word": combine(before, words),
        "word and after": combine(words, after),
        "second before": _preceded(before, sentences),
        "second after": followed(after, sentences),
        "word and opinions": words + (opinions > 0),
    }
    common = {
        "sorts": (sort_before * 32 + sort) * 32 + sort_after,
        "opinions": opinions,
        "length and strength": (np.log2(lengths).round() * 4 + strength).astype(np.uint64)[sentences],
        "since an opinion": _steps_since(is_opinion, sentences),
        "until an opinion": _steps_since(is_opinion[::-1], sentences[::-1])[::-1],
    }
    own = [Features(name, rows, keys) for name, keys in templates.items()]
    own += [Features(name, rows, keys, _COMMON) for name, keys in common.items()]
    spelled = rows[tokens.kinds == WORD]
    letters = letter_bag(tokens, spelled, spelled, np.full(len(spelled), _LETTERS))
    links = np.where(np.diff(sentences, prepend=-1), START, 1).astype(np.int8)
    around = Features("sentence", sentences, words, (_SENTENCE / np.sqrt(lengths))[sentences])
    context = Bag([around], len(lengths), Shares(rows, sentences, np.ones(len(rows), np.float32)))
    return Observations(links, [Bag(own, len(rows)), letters, context])


def word_labels(clauses: Clauses, topics: Sequence[Spans]) -> Runs:
    """Each token's state, given the spans of each answer's topics."""
    owners = np.repeat(np.arange(len(topics)), [len(spans) for spans in topics])
    spans = np.array([span for spans in topics for span in spans], np.int64).reshape(-1, 2)
    answers, tokens = clauses.answer_of_token, clauses.tokens
    firsts = np.searchsorted(place(answers, tokens.starts), place(owners, spans[:, 0]))
    afters = np.searchsorted(place(answers, tokens.starts), place(owners, spans[:, 1]))
    states = np.full(len(answers), OUTSIDE, np.int8)
    for first, after in zip(firsts[firsts < afters].tolist(), afters[firsts < afters].tolist(), strict=True):
        states[first], states[first + 1 : after] = BEGINS, CONTINUES
    return Runs(np.ones(len(states), np.bool_), states)


def find_keywords(crf: Crf, clauses: Clauses, subjective: Bools) -> Found:
    """Topics anywhere, and opinion words outside them in the sentences that are `subjective`."""
    states = np.zeros(len(clauses.tokens.hashes), np.int8)
    lengths = clauses.match_lengths
    rated = (abs(clauses.cues.prior) >= _WEAKEST_OPINION) & (clauses.tokens.kinds <= EMOTICON)
    if len(crf.keys) and len(states):
        chains = crf.chains(word_features(clauses))
        chains.emissions[:, BEGINS] += _EAGERNESS
        states = chains.best_path()
        # A single word may be either, but a whole phrase is surely an opinion: "does not work".
        states[np.repeat(rated & (lengths > 1), lengths)] = OUTSIDE
        # A topic cannot go on from nothing, or from the sentence before.
        states[(states == CONTINUES) & ((np.roll(states, 1) == OUTSIDE) | (chains.links == START))] = BEGINS
    ends = np.flatnonzero(np.append(states, OUTSIDE) != CONTINUES)
    topics = np.flatnonzero(states == BEGINS)
    topic_lasts = ends[np.searchsorted(ends, topics, "right")] - 1

    opinions = np.flatnonzero(rated & subjective[clauses.sentence_of_token])
    opinion_lasts = opinions + lengths[opinions] - 1
    in_topics = np.append(0, np.cumsum(states != OUTSIDE))
    apart = in_topics[opinions] == in_topics[opinion_lasts + 1]

    firsts, lasts = np.append(topics, opinions[apart]), np.append(topic_lasts, opinion_lasts[apart])
    order = np.argsort(firsts)
    return Found(firsts[order], lasts[order], order < len(topics))


def _preceded(hashes: Hashes, groups: Ints) -> Hashes:
    return np.ascontiguousarray(followed(hashes[::-1], groups[::-1])[::-1])


def _steps_since(marked: Bools, groups: Ints) -> Hashes:
    """How far each token is from the last marked one in its group, or a step past the reach if none."""
    rows = np.arange(len(marked))
    last = np.maximum.accumulate(np.where(marked, rows, 0))
    near = marked[last] & (groups[last] == groups)
    return np.where(near, (rows - last).clip(max=_OPINION_REACH), _OPINION_REACH + 1).astype(np.uint64)
