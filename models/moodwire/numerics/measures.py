"""The usual measures of a classifier. Classes are numbered from 0, and -1 means that no answer was given."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from moodwire.numerics.kernels import Doubles

NO_ANSWER = -1


class PrecisionRecall(msgspec.Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    support: int


class Classification(msgspec.Struct, frozen=True):
    """`confusion[truth][answer]` counts items; those left without an answer stand under `unread`."""

    accuracy: float
    macro_f1: float
    micro: PrecisionRecall
    macro: PrecisionRecall
    classes: dict[str, PrecisionRecall]
    confusion: dict[str, dict[str, int]]


def ratio(part: ArrayLike, whole: ArrayLike) -> Doubles:
    """Divide, giving 0 where there is nothing to divide by."""
    divisor = np.asarray(whole, dtype=np.float64)
    return np.asarray(np.asarray(part) / np.where(divisor > 0, divisor, np.inf))


def scores(hits: int, answered: int, support: int) -> PrecisionRecall:
    """Precision, recall and F1 from the counts of right answers, of all answers, and of true items."""
    values = ratio([hits, hits, 2 * hits], [answered, support, answered + support]).tolist()
    return PrecisionRecall(values[0], values[1], values[2], int(support))


def classification(names: Sequence[str], truth: ArrayLike, answers: ArrayLike) -> Classification:
    """Compare answers with the truth. A missing answer is a miss.

    Macro figures are means over the classes that occur in the truth. An answer of any other class is a miss.

    >>> classification(["no", "yes"], truth=[0, 1, 1, 1], answers=[0, 1, 0, NO_ANSWER]).accuracy
    0.5
    """
    counts = np.zeros((len(names), len(names) + 1), np.int64)
    np.add.at(counts, (np.asarray(truth, np.int64), np.asarray(answers, np.int64)), 1)
    hits, answered, support = counts.diagonal(), counts[:, :-1].sum(axis=0), counts.sum(axis=1)
    classes = {
        name: scores(hits[index], answered[index], support[index])
        for index, name in enumerate(names)
        if answered[index] or support[index]
    }
    micro = scores(hits.sum(), answered.sum(), support.sum())
    true_classes = [(each.precision, each.recall, each.f1) for each in classes.values() if each.support]
    means = np.mean(true_classes or [(0, 0, 0)], axis=0).tolist()
    columns = [*names, "unread"]
    confusion = {
        name: dict(zip(columns, row, strict=True)) for name, row in zip(names, counts.tolist(), strict=True)
    }
    macro = PrecisionRecall(means[0], means[1], means[2], micro.support)
    return Classification(micro.recall, macro.f1, micro, macro, classes, confusion)


def calibration_error(confidence: NDArray[Any], right: NDArray[Any], bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over bins of equal width."""
    place = np.minimum((confidence * bins).astype(np.int64), bins - 1)
    gaps = np.bincount(place, weights=confidence - right, minlength=bins)
    return float(ratio(np.abs(gaps).sum(), len(confidence)))
