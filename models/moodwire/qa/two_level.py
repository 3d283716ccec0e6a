"""The two coupled chains, subjectivity and polarity, and the verdicts that are read from them.

A state is a pair, one value from each chain. An objective clause shows no polarity, but the polarity
chain runs on beneath it, so an answer's leaning carries across the facts that it states.
"""

from typing import NamedTuple

import numpy as np

from moodwire.kernels import Bools, Doubles, Ints, Longs
from moodwire.qa.chain import ANY, START, Chains, Codes, Runs
from moodwire.qa.clauses import LINK_KINDS, Clauses
from moodwire.qa.crf import Shape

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


def judge(chains: Chains, clauses: Clauses, shares: Doubles) -> tuple[Verdicts, Verdicts]:
    """The verdicts on answers and on sentences. An answer's label is always the sum of its sentences'.

    `shares` says how common each label was in training. A rare label needs a little less than the highest
    chance to win, or it would hardly ever be given.
    """
    favour = np.where(shares > 0, (shares.max() / shares.clip(1e-9)) ** 0.35, 1.0).clip(max=2.5)
    by_answer, by_sentence = (
        _chances(chains, ends) for ends in (clauses.closes_answer, clauses.closes_sentence)
    )
    labels = (by_sentence * favour).argmax(axis=1)
    owners = clauses.answer_of_sentence
    firsts = np.searchsorted(owners, np.arange(len(by_answer)))

    # Sentences that each lean too little can add up to an opinion. The likeliest of them then carries it.
    overall = (by_answer * favour)[:, :MIXED].argmax(axis=1)
    unspoken = (np.bitwise_or.reduceat(labels, firsts) == NEUTRAL) & (overall != NEUTRAL)
    strength = by_sentence[np.arange(len(labels)), overall[owners]]
    labels[np.lexsort((-strength, owners))[firsts[unspoken]]] = overall[unspoken]
    return Verdicts(np.bitwise_or.reduceat(labels, firsts), by_answer), Verdicts(labels, by_sentence)


def _chances(chains: Chains, closes: Bools) -> Doubles:
    return chains.posterior(Runs(closes, np.full(len(closes), ANY, np.int8))).labels[closes]


class Parts(NamedTuple):
    """Sentences, with each mixed one cut where it turns. A part is known by its first clause."""

    clauses: Longs
    labels: Longs | Codes
    confidences: Doubles


def parts(chains: Chains, clauses: Clauses, sentences: Verdicts) -> Parts:
    sentence_of: Ints = clauses.sentence_of_clause
    labels = sentences.labels[sentence_of]
    confidences = sentences.chances[sentence_of, labels]
    begins = np.diff(sentence_of, prepend=-1) > 0
    if (mixed := np.flatnonzero(labels == MIXED)).size:
        path = chains.marks[chains.best_path(Runs(clauses.closes_sentence, labels.astype(np.int8)))]
        labels[mixed] = path[mixed]
        chances = chains.posterior().states[mixed]
        confidences[mixed] = (chances * (chains.marks == path[mixed, None])).sum(axis=1)
        begins[1:] |= labels[1:] != labels[:-1]
    return Parts(np.flatnonzero(begins), labels[begins], confidences[begins])
