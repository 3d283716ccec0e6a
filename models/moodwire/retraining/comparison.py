"""Whether one model is really better than another, from their marks on the same labels."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, Self, TypeVar

import msgspec
import numpy as np

from moodwire.errors import MoodwireError
from moodwire.numerics.kernels import Bools, Doubles, Hashes, Longs
from moodwire.numerics.measures import ratio
from moodwire.progress import Progress, silent
from moodwire.storage import Stored
from moodwire.text.fingerprints import trained_on

_LEAST_CHANCE = 1e-4


class Model(Protocol):
    @property
    def stored(self) -> Stored: ...


M = TypeVar("M", bound=Model)


class Marks(NamedTuple):
    """For each label of one head: its text's fingerprint, a model's loss, and how right its answer was.

    `blind` is the loss of the best guess that does not look at the text.
    """

    prints: Hashes
    losses: Doubles
    hits: Doubles
    blind: Doubles


class Labelled(Protocol[M]):
    """Labels of one kind, and what that kind of model does with them."""

    @property
    def prints(self) -> Hashes: ...
    def take(self, rows: Longs) -> Self: ...
    def marks(self, model: M) -> dict[str, Marks]: ...
    def adapt(self, base: M) -> M: ...


def log_losses(shares: Doubles, chances: Doubles, read: Bools) -> tuple[Doubles, Doubles]:
    """Each label's cross-entropy, by the model and by the labels' own mean. An unread text is a toss-up.

    Chances count among the classes that the labels use, since these say nothing about any other.
    """
    used = shares.any(axis=0)
    shares, chances = shares[:, used], np.where(read[:, None], chances[:, used], 0) + _LEAST_CHANCE
    chances = ratio(chances, chances.sum(axis=1, keepdims=True))
    return -(shares * np.log(chances)).sum(axis=1), -shares @ np.log(shares.mean(axis=0))


class Gain(NamedTuple):
    """The mean of paired differences, and its standard error. Labels of one text are not independent."""

    mean: float
    error: float
    texts: int

    @classmethod
    def of(cls, differences: Doubles, prints: Hashes) -> "Gain":
        mean = float(differences.mean())
        by_text = np.bincount(np.unique(prints, return_inverse=True)[1], differences - mean)
        variance = np.sum(by_text**2) * len(by_text) / (len(by_text) - 1) if len(by_text) > 1 else np.inf
        return cls(mean, float(np.sqrt(variance)) / len(differences), len(by_text))

    def interval(self) -> tuple[float, float]:
        """Student's, at 95%."""
        from scipy.special import stdtrit

        reach = float(stdtrit(max(self.texts - 1, 1), 0.975)) * self.error
        return self.mean - reach, self.mean + reach


class Difference(msgspec.Struct, frozen=True):
    """One measure of both models, and the 95% interval of the first's less the second's."""

    model: float
    against: float
    interval: tuple[float, float]


class HeadComparison(msgspec.Struct, frozen=True):
    """The verdict needs one measure's interval on its side of zero, and neither on the other side."""

    labels: int
    accuracy: Difference
    loss: Difference
    verdict: Literal["better", "worse", "unclear"]

    @classmethod
    def of(cls, model: Marks, against: Marks) -> "HeadComparison":
        accuracy, loss = (
            Difference(
                float(first.mean()), float(second.mean()), Gain.of(first - second, model.prints).interval()
            )
            for first, second in ((model.hits, against.hits), (model.losses, against.losses))
        )
        better = accuracy.interval[0] > 0 or loss.interval[1] < 0
        worse = accuracy.interval[1] < 0 or loss.interval[0] > 0
        verdict: Literal["better", "worse", "unclear"] = "better" if better else "worse"
        return cls(len(model.hits), accuracy, loss, "unclear" if better == worse else verdict)


class Comparison(msgspec.Struct, frozen=True):
    """`trained_on` counts, by version, the labels whose texts a model was trained on. They are left out."""

    model: str
    against: str
    folds: int | None
    trained_on: dict[str, int]
    heads: dict[str, HeadComparison]


def compare(
    labels: Labelled[M], model: M, against: M, folds: int | None = None, progress: Progress = silent
) -> Comparison:
    """With `folds`, each part of the labels is scored by `model` as adapted to the other parts."""
    seen = {each.stored.version: trained_on(each.stored, labels.prints) for each in (model, against)}
    fresh = ~np.logical_or.reduce(list(seen.values()))
    if len(fresh) and not fresh.any():
        versions = " or ".join(version for version, rows in seen.items() if rows.any())
        raise MoodwireError(f"{versions} was trained on every one of these texts, so they can show nothing")
    parts = list(_folds(labels, fresh, model, folds, progress) if folds else [(np.flatnonzero(fresh), model)])
    ours = _joined([labels.take(rows).marks(each) for rows, each in parts])
    theirs = _joined([labels.take(rows).marks(against) for rows, _ in parts])
    heads = {head: HeadComparison.of(marks, theirs[head]) for head, marks in ours.items() if head in theirs}
    if not heads:
        raise MoodwireError("the labels and the two models have nothing in common to compare")
    counts = {version: int(rows.sum()) for version, rows in seen.items()}
    return Comparison(model.stored.version, against.stored.version, folds, counts, heads)


def _folds(
    labels: Labelled[M], fresh: Bools, base: M, folds: int, progress: Progress
) -> Iterator[tuple[Longs, M]]:
    distinct, text_of = np.unique(labels.prints, return_inverse=True)
    if len(distinct) < folds:
        raise MoodwireError(f"{folds} folds need as many distinct texts, and there are {len(distinct)}")
    for fold in range(folds):
        progress("folds", fold, folds)
        inside = text_of % folds == fold
        if (inside & fresh).any():
            yield np.flatnonzero(inside & fresh), labels.take(np.flatnonzero(~inside)).adapt(base)


def _joined(parts: Sequence[dict[str, Marks]]) -> dict[str, Marks]:
    heads = dict.fromkeys(head for part in parts for head in part)
    return {
        head: Marks(*map(np.concatenate, zip(*(part[head] for part in parts if head in part), strict=True)))
        for head in heads
    }
