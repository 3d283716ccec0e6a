"""What both CRFs see of a pair through the encoder: a row of numbers for each word and for each clause.

An answer is read a sentence at a time, and the clauses of a sentence are then read alone too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.encoder.model import Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.kernels import Bools, Floats, Longs
from moodwire.qa.chain import START
from moodwire.qa.clauses import Clauses
from moodwire.text.language import OK

MOST_CLAUSES, MOST_CHARACTERS = 200, 16_000
"""How far into an answer the encoder reads. The rest is judged by its words."""
_QUESTION_CHARACTERS = 500

# As with a template, the scale of a feature sets how freely its weights move under the one prior.
_WORD_STATE, _VECTOR, _QUESTION, _MATCH, _REPLY, _SUMMARY = 0.15, 0.15, 0.15, 0.2, 0.1, 2.0
_NEGATIVE, _POSITIVE = SENTIMENTS.index("negative"), SENTIMENTS.index("positive")


@dataclass(frozen=True)
class EncodedAnswers:
    """`states` has a row for each token, and `vectors` for each sentence. Those not `read` are zero."""

    encoder: Encoder
    answers: Sequence[str]
    states: Floats
    vectors: Floats
    read: Bools

    @classmethod
    def of(cls, encoder: Encoder, answers: Sequence[str], clauses: Clauses) -> "EncodedAnswers":
        tokens, firsts, spans = clauses.tokens, clauses.first_tokens, clauses.sentence_spans
        openings = np.flatnonzero(np.diff(clauses.sentence_of_clause, prepend=-1))
        read = within_reach(clauses)[openings] & (np.diff(firsts) > 0)
        places: dict[str, list[int]] = {}
        for sentence in np.flatnonzero(read).tolist():
            answer = answers[clauses.answer_of_clause[openings[sentence]]]
            places.setdefault(answer[slice(*spans[sentence])][:MOST_CHARACTERS], []).append(sentence)

        states = np.zeros((len(tokens.hashes), encoder.width), np.float32)
        vectors = np.zeros((len(spans), encoder.width), np.float32)
        for sentences, text in zip(places.values(), encoder.read(list(places)), strict=True):
            vectors[sentences] = text.vector
            if not len(pieces := np.flatnonzero(text.offsets[:, 0] < text.offsets[:, 1])):
                continue
            starts, ends = text.offsets[pieces].T
            for sentence in sentences:
                words, shift = np.arange(firsts[sentence], firsts[sentence + 1]), spans[sentence, 0]
                first = ends.searchsorted(tokens.starts[words] - shift, side="right")
                last = starts.searchsorted(tokens.ends[words] - shift) - 1
                # A word's state is the mean of its first piece's and its last one's.
                seen = first <= last
                states[words[seen]] = (text.states[pieces[first[seen]]] + text.states[pieces[last[seen]]]) / 2
        return cls(encoder, answers, states, vectors, read)

    def word_features(self) -> Floats:
        """Each token's state, and whether it has one."""
        return np.hstack(
            [_WORD_STATE * self.states, self.states.any(axis=1, keepdims=True)], dtype=np.float32
        )

    def toward(self, clauses: Clauses, firsts: Longs, afters: Longs) -> Floats:
        """Logits of the sentiments toward each of these runs of tokens."""
        means = [self.states[first:after].mean(axis=0) for first, after in zip(firsts, afters, strict=True)]
        sentences = clauses.sentence_of_clause[clauses.clause_of_token[firsts]]
        inputs = np.hstack([np.reshape(means, (-1, self.encoder.width)), self.vectors[sentences]])
        return self.encoder.logits("target", inputs.astype(np.float32)) * self.read[sentences, None]

    def alone(self, clauses: Clauses, firsts: Longs, afters: Longs) -> Floats:
        """The vector of each of these runs of tokens, read without the rest of its sentence."""
        columns = (
            clauses.answer_of_token()[firsts],
            clauses.tokens.starts[firsts],
            clauses.tokens.ends[afters - 1],
        )
        spans = zip(*(column.tolist() for column in columns), strict=True)
        return self.encoder.vectors(
            [self.answers[row][start:end][:MOST_CHARACTERS] for row, start, end in spans]
        )

    def clause_features(self, questions: Sequence[str], clauses: Clauses) -> Floats:
        """`clauses` may be cut more finely than those that were read, but has the same sentences."""
        answer_of, sentence_of = clauses.answer_of_clause, clauses.sentence_of_clause
        read = self.read[sentence_of]
        own, asked = self._clause_vectors(clauses, read), self._question_vectors(questions, clauses)
        logits, question_logits = self._logits(own), self._logits(asked)[answer_of]
        chances, asked = _chances(logits) * read[:, None], asked[answer_of]
        in_sentence = _chances(self._logits(self.vectors))[sentence_of]
        totals = np.zeros((len(questions), len(SENTIMENTS)))
        np.add.at(totals, answer_of, chances)
        counts = np.bincount(answer_of, read, len(questions))[answer_of, None]
        others = (totals[answer_of] - chances) / (counts + 1)
        # Whether a yes would be good news or bad. It bears on the first clause, which says yes or no.
        leaning = np.tanh((question_logits[:, _POSITIVE] - question_logits[:, _NEGATIVE]) / 2)
        opening = (clauses.links == START)[:, None] & asked.any(axis=1, keepdims=True)
        summary: list[NDArray[Any]] = [
            logits / 4,
            chances,
            in_sentence,
            2 * others,
            question_logits / 4,
            opening * chances,
        ]
        parts = [
            _SUMMARY * np.hstack(summary),
            _VECTOR * own,
            _QUESTION * asked,
            _MATCH * own * asked,
            _REPLY * own * (opening * leaning[:, None]),
        ]
        return np.hstack(parts, dtype=np.float32) * read[:, None]

    def _clause_vectors(self, clauses: Clauses, read: Bools) -> Floats:
        bounds, sentence_of = clauses.tokens.bounds.astype(np.int64), clauses.sentence_of_clause
        vectors = self.vectors[sentence_of]
        parts = np.flatnonzero(read & within_reach(clauses) & (np.bincount(sentence_of)[sentence_of] > 1))
        vectors[parts] = self.alone(clauses, bounds[parts], bounds[parts + 1])
        return vectors

    def _question_vectors(self, questions: Sequence[str], clauses: Clauses) -> Floats:
        vectors = np.zeros((len(questions), self.encoder.width), np.float32)
        rows = np.flatnonzero((clauses.statuses == OK) & (np.diff(clauses.questions.bounds) > 0))
        vectors[rows] = self.encoder.vectors([questions[row][:_QUESTION_CHARACTERS] for row in rows.tolist()])
        return vectors

    def _logits(self, vectors: Floats) -> Floats:
        return np.asarray(self.encoder.sentiment_logits(vectors) * vectors.any(axis=1, keepdims=True))


def within_reach(clauses: Clauses) -> Bools:
    """For each clause, whether the encoder is to read it."""
    answer_of, tokens = clauses.answer_of_clause, clauses.tokens
    order = np.arange(len(answer_of)) - clauses.first_clauses[answer_of]
    starts = np.append(tokens.starts, 0)[tokens.bounds[:-1]]
    return np.asarray(
        (clauses.statuses[answer_of] == OK) & (order < MOST_CLAUSES) & (starts < MOST_CHARACTERS)
    )


def _chances(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
