"""Precision, recall and F1, micro and macro, at each level that the labels allow."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from moodwire.messages.qa import QA_SENTIMENTS, Keyword
from moodwire.model import LabelLosses, log_losses
from moodwire.numerics.kernels import Bools, Hashes, Longs
from moodwire.numerics.measures import (
    NO_ANSWER,
    Classification,
    PrecisionRecall,
    calibration_error,
    classification,
    scores,
)
from moodwire.qa.chain import ANY
from moodwire.qa.examples import QAExample
from moodwire.qa.two_level import MIXED, NEGATIVE, NEUTRAL, POSITIVE, Verdicts


class QAPredictions(NamedTuple):
    """What a model says of labelled answers, and of their sentences as the labels cut them."""

    answers: Verdicts
    sentences: Verdicts
    keywords: Sequence[Sequence[Keyword]]
    readable: Bools


class Levels(msgspec.Struct, frozen=True):
    """The paper's two levels, and both at once. Polarity is judged on what is truly positive or negative."""

    sentiment: Classification
    subjectivity: Classification
    polarity: Classification
    calibration_error: float


class QAEvaluation(msgspec.Struct, frozen=True):
    """A part is None if no label speaks of it. Keywords are topics, and must match to the code point."""

    model: str
    labels: int
    answers: Levels | None
    sentences: Levels | None
    keywords: PrecisionRecall | None
    unread: int


def evaluate(version: str, labels: Sequence[QAExample], predicted: QAPredictions) -> QAEvaluation:
    answers, sentences, words, readable = predicted
    true_sentences = [number for label in labels for number in label.sentences]
    return QAEvaluation(
        version,
        len(labels),
        levels([label.overall for label in labels], answers, readable),
        levels(true_sentences, sentences, readable.repeat([len(label.spans) for label in labels])),
        keyword_scores(labels, [found if ok else [] for found, ok in zip(words, readable, strict=True)]),
        int((~readable).sum()),
    )


def levels(truth: Sequence[int], verdicts: Verdicts, readable: Bools) -> Levels | None:
    """Where the labels never say mixed, a mixed verdict counts as the likelier of positive and negative."""
    given = np.array(truth) != ANY
    if not given.any():
        return None
    true, said, chances = np.array(truth)[given], verdicts.labels[given], verdicts.chances[given]
    readable = readable[given]
    error = calibration_error(chances[range(len(said)), said][readable], (said == true)[readable])
    side = np.where(chances[:, POSITIVE] > chances[:, NEGATIVE], POSITIVE, NEGATIVE)
    if MIXED not in true:
        said = np.where(said == MIXED, side, said)
    polar = (true == NEGATIVE) | (true == POSITIVE)

    def answered(labels: Longs | Bools) -> Longs:
        return np.where(readable, labels, NO_ANSWER)

    return Levels(
        classification(QA_SENTIMENTS, true, answered(said)),
        classification(("objective", "subjective"), true != NEUTRAL, answered(said != NEUTRAL)),
        classification(("negative", "positive"), true[polar] == POSITIVE, answered(side == POSITIVE)[polar]),
        error,
    )


def keyword_scores(
    labels: Sequence[QAExample], keywords: Sequence[Sequence[Keyword]]
) -> PrecisionRecall | None:
    given = {place: label.topics for place, label in enumerate(labels) if label.topics is not None}
    true = {(place, *span) for place, spans in given.items() for span in spans}
    said = {(place, *span) for place in given for span in _topic_spans(keywords[place])}
    return scores(len(true & said), len(said), len(true)) if given else None


def sentiment_losses(labels: Sequence[QAExample], predicted: QAPredictions, prints: Hashes) -> LabelLosses:
    """A label's loss is the mean over its whole answer and its sentences, as far as it gives them."""
    sentences = [(row, number) for row, label in enumerate(labels) for number in label.sentences]
    owners, truth = np.array([*enumerate(label.overall for label in labels), *sentences]).T
    given = truth != ANY
    said, chances = (
        np.concatenate(pair)[given] for pair in zip(predicted.answers, predicted.sentences, strict=True)
    )
    owners, truth = owners[given], truth[given]
    read = predicted.readable[owners]
    losses, baseline = log_losses(np.eye(len(QA_SENTIMENTS))[truth], chances, read)
    rows, label_of, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    means = (np.bincount(label_of, each) / sizes for each in (losses, read & (said == truth), baseline))
    return LabelLosses(prints[rows], *means)


def keyword_losses(labels: Sequence[QAExample], predicted: QAPredictions, prints: Hashes) -> LabelLosses:
    """The loss is the number of spans that are missed or wrong. The baseline finds no span."""
    rows = [row for row, label in enumerate(labels) if label.topics is not None]
    true = [set(labels[row].topics or ()) for row in rows]
    said = [_topic_spans(predicted.keywords[row]) for row in rows]
    errors = np.array([len(each ^ other) for each, other in zip(true, said, strict=True)], np.float64)
    baseline = np.array([len(each) for each in true], np.float64)
    return LabelLosses(prints[rows], errors, (errors == 0).astype(np.float64), baseline)


def _topic_spans(keywords: Sequence[Keyword]) -> set[tuple[int, int]]:
    return {(word.start, word.end) for word in keywords if word.kind == "topic"}
