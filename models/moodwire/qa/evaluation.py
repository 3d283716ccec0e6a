"""Precision, recall and F1, micro and macro, at each level that the labels allow."""

from collections.abc import Sequence

import msgspec
import numpy as np

from moodwire.messages.qa import LEANINGS, Keyword
from moodwire.numerics.kernels import Bools, Longs
from moodwire.numerics.measures import (
    NO_ANSWER,
    Classification,
    Scores,
    calibration_error,
    classification,
    scores,
)
from moodwire.qa.chain import ANY
from moodwire.qa.training import Labelled
from moodwire.qa.two_level import MIXED, NEGATIVE, NEUTRAL, POSITIVE, Verdicts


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
    keywords: Scores | None
    unread: int


def levels(truth: Sequence[int], verdicts: Verdicts, readable: Bools) -> Levels | None:
    """Where the labels never say mixed, a mixed verdict counts as its stronger side."""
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
        classification(LEANINGS, true, answered(said)),
        classification(("objective", "subjective"), true != NEUTRAL, answered(said != NEUTRAL)),
        classification(("negative", "positive"), true[polar] == POSITIVE, answered(side == POSITIVE)[polar]),
        error,
    )


def keyword_scores(labels: Sequence[Labelled], keywords: Sequence[Sequence[Keyword]]) -> Scores | None:
    given = {place: label.topics for place, label in enumerate(labels) if label.topics is not None}
    true = {(place, *span) for place, spans in given.items() for span in spans}
    said = {
        (place, word.start, word.end) for place in given for word in keywords[place] if word.kind == "topic"
    }
    return scores(len(true & said), len(said), len(true)) if given else None
