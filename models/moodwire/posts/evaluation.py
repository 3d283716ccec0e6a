"""How well scores agree with readers' votes. A post that was not read counts as a miss."""

import msgspec
import numpy as np

from moodwire.numerics.kernels import Bools, Doubles
from moodwire.numerics.measures import NO_ANSWER, PrecisionRecall, calibration_error, classification, ratio
from moodwire.posts.scores import Answers


class HeadEvaluation(msgspec.Struct, frozen=True):
    """The figures of one head, over the posts that are labelled for it.

    An answer is right if no name has more votes, so `accuracy` is the TME paper's Acc@1. `map` is the
    mean average precision with which the model ranks each post's top-voted names. `pearson` is the
    correlation of votes and probabilities over the posts, averaged over the names.
    """

    posts: int
    unread: int
    accuracy: float
    macro_f1: float
    map: float
    pearson: float
    calibration_error: float
    classes: dict[str, PrecisionRecall]
    confusion: dict[str, dict[str, int]]


class PostEvaluation(msgspec.Struct, frozen=True):
    """A head is None where the labels or the model lack it. `targets` counts subjects in place of posts."""

    posts: int
    sentiment: HeadEvaluation | None
    emotions: HeadEvaluation | None
    categories: HeadEvaluation | None
    targets: HeadEvaluation | None


def evaluate_head(answered: Answers) -> HeadEvaluation | None:
    votes, known, given, ok, _ = answered
    rows = votes.labelled()
    if not (len(rows) and known):
        return None
    # A name that only the labels have gets no probability, and one that only the model has gets no votes.
    names = sorted({*votes.names, *known})
    shares, probabilities = np.zeros((2, len(rows), len(names)))
    shares[:, [names.index(name) for name in votes.names]] = votes.shares[rows]
    probabilities[:, [names.index(name) for name in known]] = given[rows]
    read = ok[rows]
    probabilities[~read] = 0

    top_voted = shares == shares.max(axis=1, keepdims=True)
    answers = np.where(read, probabilities.argmax(axis=1), NO_ANSWER)
    right = read & top_voted[np.arange(len(rows)), answers]
    figures = classification(names, np.where(right, answers, shares.argmax(axis=1)), answers)
    return HeadEvaluation(
        posts=len(rows),
        unread=int(np.sum(~read)),
        accuracy=figures.accuracy,
        macro_f1=figures.macro_f1,
        map=float(np.mean(_average_precision(top_voted, probabilities) * read)),
        pearson=_mean_correlation(shares, probabilities, read),
        calibration_error=calibration_error(probabilities.max(axis=1)[read], right[read]),
        classes=figures.classes,
        confusion=figures.confusion,
    )


def _average_precision(relevant: Bools, probabilities: Doubles) -> Doubles:
    order = np.argsort(-probabilities, axis=1, kind="stable")
    found = np.take_along_axis(relevant & (probabilities > 0), order, axis=1)
    precision = found.cumsum(axis=1) / np.arange(1, found.shape[1] + 1)
    return ratio((precision * found).sum(axis=1), relevant.sum(axis=1))


def _mean_correlation(shares: Doubles, probabilities: Doubles, read: Bools) -> float:
    """An unread post stands at the model's mean: it adds to the votes' variance and explains none of it."""
    votes = shares - shares.mean(axis=0)
    guesses = (probabilities - ratio(probabilities.sum(axis=0), read.sum())) * read[:, None]
    spreads = np.sqrt((votes**2).sum(axis=0) * (guesses**2).sum(axis=0))
    varied = np.ptp(shares, axis=0) > 0
    return float(ratio(ratio((votes * guesses).sum(axis=0), spreads)[varied].sum(), varied.sum()))
