"""An answer's keywords: its topics, from a chain over each sentence's words, and its opinion words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Floats, Hashes, Ints, kernel
from moodwire.qa.chain import Codes, Runs
from moodwire.qa.clauses import Clauses, Spans, batch_places
from moodwire.qa.crf import Crf, Shape, scores_of
from moodwire.qa.opinions import WEAKEST_OPINION
from moodwire.qa.word_features import word_features
from moodwire.text.scanner import EMOTICON

OUTSIDE, BEGINS, CONTINUES = range(3)

# A word scores for BEGINS and for CONTINUES, and each transition has a weight of its own.
SHAPE = Shape(np.eye(3)[1:], np.eye(2 * 3 * 3).reshape(-1, 2, 3, 3), np.arange(3, dtype=np.int8))

# Few words are topics, so the likeliest path misses most of them. This much more for each balances that.
_EAGERNESS, _EAGERNESS_WITH_ENCODER = 1.4, 1.0


class Found(NamedTuple):
    """Keywords in order: the answer and the span of each."""

    answers: Ints
    starts: Ints
    ends: Ints
    are_topics: Bools
    first_tokens: Ints


def word_labels(clauses: Clauses, topics: Sequence[Spans]) -> Runs:
    """Each token's state, given the spans of each answer's topics."""
    owners = np.repeat(np.arange(len(topics)), [len(spans) for spans in topics])
    spans = np.array([span for spans in topics for span in spans], np.int64).reshape(-1, 2)
    answers = clauses.answer_of_token()
    firsts, afters = batch_places(answers, clauses.tokens.starts).searchsorted(batch_places(owners, spans.T))
    states = np.full(len(answers), OUTSIDE, np.int8)
    for first, after in zip(firsts[firsts < afters].tolist(), afters[firsts < afters].tolist(), strict=True):
        states[first], states[first + 1 : after] = BEGINS, CONTINUES
    return Runs(np.ones(len(states), np.bool_), states)


def topic_states(crf: Crf, clauses: Clauses, added: Floats | None = None) -> Codes:
    """OUTSIDE, BEGINS or CONTINUES for each token. `added` is the encoder's part of its two scores."""
    if not len(crf.keys) or not len(clauses.clause_of_token):
        return np.zeros(len(clauses.clause_of_token), np.int8)
    scores, links = _word_scores(clauses, *crf.lookup)
    scores[:, 0] += _EAGERNESS if added is None else _EAGERNESS_WITH_ENCODER
    return SHAPE.chains(scores if added is None else scores + added, crf.moves, links).best_path()


def find_keywords(clauses: Clauses, states: Codes, subjective: Bools) -> Found:
    """Topics anywhere, and opinion words outside them in the sentences that are `subjective`."""
    return _keywords(clauses, states.copy(), subjective)


@kernel
def _word_scores(clauses: Clauses, slots: Hashes, weights: Floats) -> tuple[Doubles, Codes]:
    observed = word_features(clauses)
    return scores_of(observed, slots, weights), observed.links


@kernel
def _keywords(clauses: Clauses, states: Codes, subjective: Bools) -> Found:
    tokens, lengths, size = clauses.tokens, clauses.match_lengths, len(states)
    rated = np.empty(size, np.bool_)
    for token in range(size):
        rated[token] = (
            abs(clauses.lexical.prior[token]) >= WEAKEST_OPINION and tokens.kinds[token] <= EMOTICON
        )
        # A single word may be either, but a whole phrase is surely an opinion: "does not work".
        for inside in range(token, token + lengths[token] if rated[token] and lengths[token] > 1 else 0):
            states[inside] = OUTSIDE
    answers, starts, ends = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    are_topics, firsts, count = np.empty(size, np.bool_), np.empty(size, np.int32), 0
    for sentence in range(len(subjective)):
        first = clauses.first_tokens[sentence]
        for token in range(first, clauses.first_tokens[sentence + 1]):
            # A topic cannot go on from nothing, or from the sentence before.
            if states[token] == CONTINUES and token > first and states[token - 1] != OUTSIDE:
                ends[count - 1] = tokens.ends[token]
            elif states[token] != OUTSIDE or (rated[token] and subjective[sentence]):
                are_topics[count] = states[token] != OUTSIDE
                last = token if are_topics[count] else token + lengths[token] - 1
                answers[count] = clauses.answer_of_clause[clauses.clause_of_token[token]]
                firsts[count] = token
                starts[count], ends[count], count = tokens.starts[token], tokens.ends[last], count + 1
    return Found(answers[:count], starts[:count], ends[:count], are_topics[:count], firsts[:count])
