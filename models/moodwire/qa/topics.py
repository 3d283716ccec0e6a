"""For a model with an encoder: which words can be a topic, where clauses part, and each topic's sentiment."""

from functools import cache
from typing import NamedTuple

import numpy as np

from moodwire.messages.posts import SENTIMENTS
from moodwire.messages.qa import QA_SENTIMENTS
from moodwire.numerics.kernels import Bools, Floats, Hashes, Longs
from moodwire.qa.chain import Codes
from moodwire.qa.clauses import TURN, Clauses
from moodwire.qa.encoded import EncodedAnswers, within_reach
from moodwire.qa.keywords import CONTINUES, OUTSIDE
from moodwire.qa.two_level import MIXED, NEGATIVE, NEUTRAL, POSITIVE
from moodwire.text.scanner import CHARACTER, HASHTAG, NUMBER
from moodwire.text.tokens import tokenize
from moodwire.topics.stop_words import STOP_WORDS

_SHORT_WORDS = "a am an as at be by do go he i if im in is it me my no oh ok on or so to up us we"
_ALSO_THINGS = "back feel look looks name time times use wait"
_NO_TOPICS = " ".join([_SHORT_WORDS, *sorted(STOP_WORDS - set(_ALSO_THINGS.split()))])
# "But" in the encoder's other languages. Those of the second kind need a comma, being other words too.
_BUTS = "aber jedoch pero però porém maar echter однако но але проте لكن ولكن लेकिन मगर lekin ancak fakat însă"
_BUTS_AFTER_A_COMMA = "mais mas ma men ale dar ama doch yet"
_COMMAS = ", 、"
_JOINERS = f"{_COMMAS} and while whereas though although und y et e en i och și ve а и {_BUTS_AFTER_A_COMMA}"
_NEVER = -1e3
# Where a clause has several topics, the encoder's logits must lead by this much to overrule the clause.
_CLAUSE_WEIGHT = 1.0
_COLUMNS = [SENTIMENTS.index(name) for name in QA_SENTIMENTS if name != "mixed"]


class TopicSpans(NamedTuple):
    """The first token of each topic, and the one after its last."""

    firsts: Longs
    afters: Longs

    @classmethod
    def of(cls, clauses: Clauses, states: Codes) -> "TopicSpans":
        goes_on = np.append((states == CONTINUES) & (np.roll(states, 1) != OUTSIDE), False)
        goes_on[clauses.first_tokens] = False
        inside = states != OUTSIDE
        return cls(np.flatnonzero(inside & ~goes_on[:-1]), np.flatnonzero(inside & ~goes_on[1:]) + 1)


def barred_words(clauses: Clauses, foreign: Bools) -> Floats:
    """What to add to each token's two scores, so that no topic has words such as "too" or "the"."""
    tokens = clauses.tokens
    barred = _among(tokens.hashes, _NO_TOPICS) & ~foreign[clauses.answer_of_token()]
    barred |= _among(tokens.hashes, _COMMAS) | (tokens.kinds == HASHTAG)  # A hashtag's words follow it.
    is_word = (tokens.kinds <= CHARACTER) | (tokens.kinds == NUMBER)
    cannot_begin = barred | ~is_word | _among(tokens.hashes, "of")
    return np.stack([cannot_begin, barred], axis=1) * np.float32(_NEVER)


def turns(clauses: Clauses) -> Codes:
    """TURN at each "but" of the encoder's other languages, and 0 at every other token."""
    hashes = clauses.tokens.hashes
    after_a_comma = _among(hashes, _BUTS_AFTER_A_COMMA) & np.roll(_among(hashes, _COMMAS), 1)
    return np.where(_among(hashes, _BUTS) | after_a_comma, TURN, 0).astype(np.int8)


def turns_between_topics(
    clauses: Clauses, topics: TopicSpans, foreign: Bools, encoded: EncodedAnswers
) -> Codes:
    """TURN where a clause goes from praising one topic to blaming another, or back: "Nice bed, awful view".

    The clause is cut at a comma or an "and" between each two topics, and the encoder reads the pieces alone.
    To save time, an English clause is tried only if the lexicon or the encoder sees both sides in it.
    """
    tokens, clause_of = clauses.tokens, clauses.clause_of_token[topics.firsts]
    commas, joiners = _among(tokens.hashes, _COMMAS), _among(tokens.hashes, _JOINERS)
    sides = np.zeros(len(clauses.links), np.int64)
    np.bitwise_or.at(sides, clause_of, _labels(encoded.toward(clauses, *topics)))
    valence = clauses.lexical.valence
    np.bitwise_or.at(sides, clauses.clause_of_token, NEGATIVE * (valence < 0) + POSITIVE * (valence > 0))
    tried = ((sides == MIXED) | foreign[clauses.answer_of_clause]) & within_reach(clauses)

    places = np.zeros(len(commas), np.bool_)
    for topic in np.flatnonzero((clause_of[:-1] == clause_of[1:]) & tried[clause_of[1:]]).tolist():
        after, first = topics.afters[topic], topics.firsts[topic + 1]
        if len(between := after + np.flatnonzero(joiners[after:first])):
            places[between[-1] + commas[between[-1]]] = True
    firsts = np.union1d(tokens.bounds[clauses.clause_of_token[places]], np.flatnonzero(places))
    owners = clauses.clause_of_token[firsts]
    afters = np.minimum(np.append(firsts, len(places))[1:], tokens.bounds[owners + 1])
    labels = _labels(encoded.encoder.sentiment_logits(encoded.alone(clauses, firsts, afters)))
    firsts, owners, labels = (column[labels != NEUTRAL] for column in (firsts, owners, labels))
    kept = np.zeros(len(places), np.int8)
    kept[firsts[1:][(owners[:-1] == owners[1:]) & (labels[:-1] != labels[1:])]] = TURN
    return kept


def topic_labels(of_clause: Longs, clause_of_topic: Longs, logits: Floats) -> Longs:
    """A topic takes its clause's label. Among the topics of one opinion, the `logits` have a say."""
    labels = of_clause[clause_of_topic]
    shared = (np.bincount(clause_of_topic)[clause_of_topic] > 1) & (labels != NEUTRAL)
    scores = logits[:, _COLUMNS] + _CLAUSE_WEIGHT * np.eye(len(_COLUMNS))[labels]
    return np.where(shared, scores.argmax(axis=1), labels)


def _labels(logits: Floats) -> Longs:
    return np.asarray(logits[:, _COLUMNS].argmax(axis=1))


def _among(hashes: Hashes, words: str) -> Bools:
    known = _sorted_hashes(words)
    return np.asarray(known[known.searchsorted(hashes).clip(max=len(known) - 1)] == hashes)


@cache
def _sorted_hashes(words: str) -> Hashes:
    return np.unique(tokenize([words]).hashes)
