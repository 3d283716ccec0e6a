"""Whether one model is really better than another, from their losses on the same labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from moodwire.errors import MoodwireError, UsageError
from moodwire.model import L, LabelLosses, Model
from moodwire.numerics.kernels import Bools, Doubles, Hashes, Longs
from moodwire.progress import Progress, silent
from moodwire.text.fingerprints import fingerprints, trained_on

_NORMAL_975 = 1.959963984540054
_STUDENT_975 = 12.706205, 4.302653, 3.182446, 2.776445, 2.570582


class MeanDifference(NamedTuple):
    """The mean of paired differences, and its standard error. Labels of one text are not independent."""

    mean: float
    error: float
    texts: int

    @classmethod
    def of(cls, differences: Doubles, prints: Hashes) -> "MeanDifference":
        mean = float(differences.mean())
        by_text = np.bincount(np.unique(prints, return_inverse=True)[1], differences - mean)
        variance = np.sum(by_text**2) * len(by_text) / (len(by_text) - 1) if len(by_text) > 1 else np.inf
        return cls(mean, float(np.sqrt(variance)) / len(differences), len(by_text))

    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval, by Student's t."""
        margin = _student_975(max(self.texts - 1, 1)) * self.error
        return self.mean - margin, self.mean + margin


def _student_975(degrees: int) -> float:
    """The 97.5th percentile: from a table, and then by Abramowitz and Stegun's series 26.7.5."""
    if degrees <= len(_STUDENT_975):
        return _STUDENT_975[degrees - 1]
    z = _NORMAL_975
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92_160,
    )
    return float(sum(term / degrees**power for power, term in enumerate(terms)))


class Difference(msgspec.Struct, frozen=True):
    """One measure of both models, and the 95% interval of the first's minus the second's."""

    model: float
    against: float
    interval: tuple[float, float]


class HeadComparison(msgspec.Struct, frozen=True):
    """Better means that one interval shows a gain and neither shows a loss. Worse is the reverse."""

    labels: int
    accuracy: Difference
    loss: Difference
    verdict: Literal["better", "worse", "unclear"]

    @classmethod
    def of(cls, model: LabelLosses, against: LabelLosses) -> "HeadComparison":
        accuracy, loss = (
            Difference(
                float(first.mean()),
                float(second.mean()),
                MeanDifference.of(first - second, model.fingerprints).interval(),
            )
            for first, second in ((model.correct, against.correct), (model.losses, against.losses))
        )
        better = accuracy.interval[0] > 0 or loss.interval[1] < 0
        worse = accuracy.interval[1] < 0 or loss.interval[0] > 0
        verdict: Literal["better", "worse", "unclear"] = "better" if better else "worse"
        return cls(len(model.correct), accuracy, loss, "unclear" if better == worse else verdict)


class Comparison(msgspec.Struct, frozen=True):
    """`trained_on` counts, by version, the labels whose texts a model was trained on. They are left out."""

    model: str
    against: str
    folds: int | None
    trained_on: dict[str, int]
    heads: dict[str, HeadComparison]


def compare(
    given: L | Iterable[Any],
    /,
    model: Model[L],
    against: Model[L] | None = None,
    folds: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Whether `model` is really better than `against`, on labels shaped like label messages.

    With `folds`, each part of the labels is scored by `model` as adapted to the other parts, and `against`
    is by default the model as it is.
    """
    if folds is not None and not (isinstance(folds, int) and folds >= 2):
        raise UsageError("folds must be a whole number, and at least 2")
    if against is None and not folds:
        raise UsageError("a comparison needs a model to compare against, or folds")
    against = against or model
    if not isinstance(model, Model) or type(against) is not type(model):
        raise UsageError("a comparison needs two models of one kind, such as PostModel.starter()")
    labels = model.checked(given)
    prints = fingerprints(labels.texts)
    seen = {each.version: trained_on(each.stored, prints) for each in (model, against)}
    fresh = ~np.logical_or.reduce(list(seen.values()))
    if len(fresh) and not fresh.any():
        versions = " or ".join(version for version, rows in seen.items() if rows.any())
        raise MoodwireError(f"{versions} was trained on every one of these texts, so they can show nothing")
    parts = list(
        _folds(labels, prints, fresh, model, folds, progress) if folds else [(np.flatnonzero(fresh), model)]
    )
    ours = _joined([_losses(each, labels.take(rows)) for rows, each in parts])
    theirs = _joined([_losses(against, labels.take(rows)) for rows, _ in parts])
    heads = {head: HeadComparison.of(ours[head], theirs[head]) for head in ours if head in theirs}
    if not heads:
        raise MoodwireError("the labels and the two models have nothing in common to compare")
    counts = {version: int(rows.sum()) for version, rows in seen.items()}
    return Comparison(model.version, against.version, folds, counts, heads)


def _folds(
    labels: L, prints: Hashes, fresh: Bools, base: Model[L], folds: int, progress: Progress
) -> Iterator[tuple[Longs, Model[L]]]:
    distinct, text_of = np.unique(prints, return_inverse=True)
    if len(distinct) < folds:
        raise MoodwireError(f"{folds} folds need as many distinct texts, and there are {len(distinct)}")
    for fold in range(folds):
        progress("folds", fold, folds)
        inside = text_of % folds == fold
        if (inside & fresh).any():
            yield np.flatnonzero(inside & fresh), base.adapt(labels.take(np.flatnonzero(~inside)))


def _losses(model: Model[L], labels: L) -> dict[str, LabelLosses]:
    """Only for the heads that the model has."""
    return {head: losses for head, losses in model.losses(labels).items() if model.classes[head]}


def _joined(parts: Sequence[dict[str, LabelLosses]]) -> dict[str, LabelLosses]:
    heads = dict.fromkeys(head for part in parts for head in part)
    return {
        head: LabelLosses(
            *map(np.concatenate, zip(*(part[head] for part in parts if head in part), strict=True))
        )
        for head in heads
    }
