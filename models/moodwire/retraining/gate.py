"""The checks that a retrained head must pass before it serves, and the report of what they found.

A head that was trained on noise stays near its base, or merely grows less sure, and on noisy labels that
alone lowers its loss. So it must beat both the serving head and a guess that ignores the text.
"""

from typing import Literal

import msgspec
import numpy as np

from moodwire.model import LabelLosses, TopClasses
from moodwire.numerics.kernels import Hashes
from moodwire.retraining.comparison import MeanDifference

FEWEST_HELD_OUT = 50
_FEWEST_TEXTS = 20
# Margins in standard errors. The second is one-sided 95%, because bad labels are tried at every interval.
_MARGIN_OVER_SERVING, _MARGIN_OVER_BASELINE = 1.0, 1.65
# Two fits to the same labels can differ by this much on every held-out label.
_LEAST_GAIN = 0.002
# The forgetting check uses the probes of which the base is this confident, if there are enough of them.
_CONFIDENT, _FEWEST_CONFIDENT, _LEAST_REMEMBERED = 0.6, 20, 0.85
# The limits for a head that is kept while the model's words and topics change.
_LEAST_UNCHANGED, _MOST_ADDED_LOSS = 0.97, 0.01

Outcome = Literal["promoted", "refreshed", "refused", "skipped", "failed"]


class HeadReport(msgspec.Struct, frozen=True):
    """The gate's figures for one head, on the held-out labels.

    `error` is the standard error of the gain in loss, and `remembered` the agreement with the base.
    """

    head: str
    passed: bool
    reason: str
    labels: int
    error: float
    remembered: float | None
    serving_loss: float
    candidate_loss: float
    serving_accuracy: float
    candidate_accuracy: float


class RetrainingReport(msgspec.Struct, frozen=True):
    """`labels` counts those that were trained on. `set_aside` has the class names that look like typos."""

    outcome: Outcome
    reason: str
    labels: int = 0
    heads: list[HeadReport] = []
    set_aside: dict[str, int] = {}


def too_few(head: str, prints: Hashes) -> str | None:
    """Why held-out labels with these fingerprints cannot judge a head, if they cannot."""
    if len(prints) < FEWEST_HELD_OUT:
        return f"{head}: {len(prints)} labels are held out, and {FEWEST_HELD_OUT} are needed (of about 250)"
    if (texts := len(np.unique(prints))) < _FEWEST_TEXTS:
        return f"{head}: the held-out labels have only {texts} distinct texts"
    return None


def agreement(answers: TopClasses, reference: TopClasses, least_confidence: float = 0.0) -> float | None:
    """The share of the reference's answers that are given again, or None if it has too few."""
    given = np.array(reference.names, str)
    rows = (given != "") & (reference.confidences >= least_confidence)
    if rows.sum() < _FEWEST_CONFIDENT:
        return None
    return float(np.mean((np.array(answers.names, str) == given)[rows]))


def judge(
    head: str, candidate: LabelLosses, serving: LabelLosses, probes: tuple[TopClasses, TopClasses] | None
) -> HeadReport:
    """`probes` are the candidate's and the base's answers to the probes, if both have the same classes."""
    gain = MeanDifference.of(serving.losses - candidate.losses, candidate.fingerprints)
    skill = MeanDifference.of(candidate.baseline - candidate.losses, candidate.fingerprints)
    accuracy = MeanDifference.of(candidate.correct - serving.correct, candidate.fingerprints)
    remembered = agreement(*probes, _CONFIDENT) if probes else None
    losses = f"loss {serving.losses.mean():.3f} to {candidate.losses.mean():.3f}, ±{gain.error:.3f}"
    passed = False
    if not candidate.baseline.any():
        reason = "the held-out labels are all of one class"
    elif skill.mean <= _MARGIN_OVER_BASELINE * skill.error:
        reason = "no better than a guess that ignores the text, so the labels may be noise"
    elif gain.mean <= max(_MARGIN_OVER_SERVING * gain.error, _LEAST_GAIN):
        reason = f"not measurably better ({losses})"
    elif accuracy.mean < -accuracy.error:
        reason = f"less accurate ({serving.correct.mean():.3f} to {candidate.correct.mean():.3f})"
    elif remembered is not None and remembered < _LEAST_REMEMBERED:
        reason = f"forgets what the base knew (agrees with it on {remembered:.0%} of the everyday texts)"
    else:
        passed, reason = True, f"better on {len(candidate.losses):,} held-out labels ({losses})"
    figures = serving.losses, candidate.losses, serving.correct, candidate.correct
    means = (float(each.mean()) for each in figures)
    return HeadReport(head, passed, reason, len(candidate.losses), gain.error, remembered, *means)


def changed_answers(head: str, new: TopClasses, old: TopClasses) -> str | None:
    """The objection, if a head that was meant to stay as it is gives too many different answers."""
    unchanged = agreement(new, old)
    if unchanged is not None and unchanged < _LEAST_UNCHANGED:
        return f"{head}: the new words and topics would change {1 - unchanged:.0%} of its answers"
    return None


def added_loss(head: str, new: LabelLosses, old: LabelLosses) -> str | None:
    """The objection, if a head that was meant to stay as it is does worse on the held-out labels."""
    added = float(np.mean(new.losses - old.losses))
    if added > _MOST_ADDED_LOSS and not too_few(head, old.fingerprints):
        return f"{head}: the new words and topics would add {added:.3f} to its loss"
    return None
