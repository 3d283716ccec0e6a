"""The two coupled chains, subjectivity and polarity, and the verdicts that are read from them.

A state is a pair, one value from each chain. An objective clause shows no polarity, but the polarity
chain runs on beneath it, so an answer's leaning carries across the facts that it states.
"""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Floats, Hashes, Ints, Longs, inline, kernel
from moodwire.qa.chain import ANY, START, Chains, Codes, Runs
from moodwire.qa.clauses import LINK_KINDS, NEW_SENTENCE, Clauses
from moodwire.qa.crf import Crf, Shape, scores_of
from moodwire.qa.features import clause_features

NEUTRAL, NEGATIVE, POSITIVE, MIXED = range(4)


def _shape() -> Shape:
    subjective, polarity = np.array([0.0, 0.0, 1.0, 1.0]), np.array([-1.0, 1.0, -1.0, 1.0])
    shown, anything = subjective * polarity, np.ones(4)
    within = [np.outer(anything, subjective), np.outer(anything, shown)]
    along = [
        np.outer(subjective - 0.5, subjective - 0.5) * 2,  # the subjectivity chain keeps its value
        np.outer(polarity, polarity),  # the polarity chain keeps its value
        np.outer(shown, shown),  # the coupling: two opinions in a row agree
    ]
    transitions = [
        np.multiply.outer(np.eye(LINK_KINDS)[link], table)
        for link in range(LINK_KINDS)
        for table in (within if link == START else within + along)
    ]
    marks = np.array([NEUTRAL, NEUTRAL, NEGATIVE, POSITIVE], np.int8)
    return Shape(np.array([subjective, 0.75 * shown]), 2 * np.array(transitions), marks)


SHAPE = _shape()


class Verdicts(NamedTuple):
    """Labels, and the chance of every label, for each answer or each sentence."""

    labels: Longs
    chances: Doubles


def favours(shares: Doubles) -> Doubles:
    """From how common each label was in training.

    A rare label needs a little less than the highest chance to win, or it would hardly ever be given.
    """
    return np.where(shares > 0, (shares.max() / shares.clip(1e-9)) ** 0.35, 1.0).clip(max=2.5)


def clause_chains(crf: Crf, clauses: Clauses, dense: Floats | None = None) -> Chains:
    scores = _clause_scores(clauses, *crf.lookup)
    if dense is not None:
        scores += crf.dense_scores(dense)
    return SHAPE.chains(scores, crf.moves, clauses.links)


@kernel
def _clause_scores(clauses: Clauses, slots: Hashes, weights: Floats) -> Doubles:
    return scores_of(clause_features(clauses), slots, weights)


def judge(chains: Chains, clauses: Clauses, favour: Doubles) -> tuple[Verdicts, Verdicts]:
    """The verdicts on answers and on sentences. An answer's label is the sum of its sentences'."""
    by_answer, by_sentence = (
        _chances(chains, clauses.closes_answer),
        _chances(chains, clauses.closes_sentence),
    )
    firsts = clauses.sentence_of_clause[clauses.first_clauses[:-1]]
    answers, sentences = _labels(by_answer, by_sentence, firsts, favour)
    return Verdicts(answers, by_answer), Verdicts(sentences, by_sentence)


@kernel
def _labels(by_answer: Doubles, by_sentence: Doubles, firsts: Ints, favour: Doubles) -> tuple[Longs, Longs]:
    answers, sentences = np.zeros(len(by_answer), np.int64), np.empty(len(by_sentence), np.int64)
    for answer, first in enumerate(firsts):
        overall, strongest = _favourite(by_answer[answer, :MIXED], favour), first
        for sentence in range(first, firsts[answer + 1] if answer + 1 < len(firsts) else len(sentences)):
            sentences[sentence] = _favourite(by_sentence[sentence], favour)
            answers[answer] |= sentences[sentence]
            if by_sentence[sentence, overall] > by_sentence[strongest, overall]:
                strongest = sentence
        # Sentences that each lean too little can add up to an opinion. The likeliest of them then carries it.
        if answers[answer] == NEUTRAL:
            answers[answer] = sentences[strongest] = overall
    return answers, sentences


@inline
def _favourite(chances: Doubles, favour: Doubles) -> int:
    best = 0
    for label in range(1, len(chances)):
        if chances[label] * favour[label] > chances[best] * favour[best]:
            best = label
    return best


def _chances(chains: Chains, closes: Bools, counted: Bools | None = None) -> Doubles:
    return chains.posterior(Runs(closes, np.full(len(closes), ANY, np.int8), counted)).labels[closes]


class Parts(NamedTuple):
    """Sentences, with each mixed one cut where it turns. A part is known by its first clause."""

    clauses: Longs
    labels: Longs | Codes
    confidences: Doubles

    def clause_labels(self, count: int) -> Longs:
        return np.repeat(self.labels, np.diff(self.clauses, append=count)).astype(np.int64)


def as_asked(chains: Chains, clauses: Clauses, answers: Verdicts, labels: Longs, relevant: Bools) -> Verdicts:
    """The verdicts on answers from their `relevant` clauses alone, where those hold an opinion.

    `labels` has each clause's label.
    """
    said = np.bitwise_or.reduceat(labels * relevant, clauses.first_clauses[:-1])
    counted = relevant | (said == NEUTRAL)[clauses.answer_of_clause]
    chances = _chances(chains, clauses.closes_answer, counted)
    return Verdicts(np.where(said == NEUTRAL, answers.labels, said), chances)


def parts(chains: Chains, clauses: Clauses, sentences: Verdicts) -> Parts:
    sentence_of: Ints = clauses.sentence_of_clause
    labels = sentences.labels[sentence_of]
    confidences = sentences.chances[sentence_of, labels]
    begins = clauses.links <= NEW_SENTENCE
    if (mixed := (labels == MIXED).nonzero()[0]).size:
        path = chains.marks[chains.best_path(Runs(clauses.closes_sentence, labels.astype(np.int8)))]
        labels[mixed] = path[mixed]
        chances = chains.posterior().states[mixed]
        confidences[mixed] = (chances * (chains.marks == path[mixed, None])).sum(axis=1)
        begins[1:] |= labels[1:] != labels[:-1]
    return Parts(begins.nonzero()[0], labels[begins], confidences[begins])
