"""What a retrained head must show before it serves.

A head that was trained on noise stays near its base, or merely grows unsure, and on noisy labels that
alone lowers its loss. So it must beat both the serving head and a guess that ignores the text.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Doubles, Hashes, Longs
from moodwire.retraining.comparison import Gain, Marks, Model
from moodwire.retraining.reports import HeadReport
from moodwire.text.fingerprints import held_out, trained_on

FEWEST_HELD_OUT = 50
_FEWEST_TEXTS = 20
# In standard errors. Against the blind guess it is one-sided 95%, since bad labels are tried again and again.
_BETTER, _SKILLED = 1.0, 1.65
# Two fits to the same labels can differ by this much, and steadily so.
_LEAST_GAIN = 0.002
# The base's general skill is its answers to those probes of which it is this sure.
_SURE, _FEWEST_SURE, _LEAST_REMEMBERED = 0.6, 20, 0.85
# A head that was only carried over new words and topics.
_LEAST_UNCHANGED, _MOST_ADDED_LOSS = 0.97, 0.01


class Answers(NamedTuple):
    """What one head says of each text, or "" where it cannot read it, and how sure it is."""

    names: Sequence[str]
    confidences: Doubles


def split(prints: Hashes, *models: Model) -> tuple[Longs, Longs]:
    """The rows to train on, and the rows to judge by: those held out that none of the models has seen."""
    held = held_out(prints)
    seen = np.logical_or.reduce([trained_on(model.stored, prints) for model in models])
    return np.flatnonzero(~held), np.flatnonzero(held & ~seen)


def too_few(head: str, prints: Hashes) -> str | None:
    """Why held-out labels with these fingerprints cannot judge a head, if they cannot."""
    if len(prints) < FEWEST_HELD_OUT:
        return f"{head}: {len(prints)} labels are held out, and {FEWEST_HELD_OUT} are needed (of about 250)"
    if (texts := len(np.unique(prints))) < _FEWEST_TEXTS:
        return f"{head}: the held-out labels have only {texts} distinct texts"
    return None


def agreement(answers: Answers, reference: Answers, sure: float = 0.0) -> float | None:
    """The share of the reference's answers that are given again, or None if it has too few."""
    given = np.array(reference.names, str)
    rows = (given != "") & (reference.confidences >= sure)
    return (
        float(np.mean((np.array(answers.names, str) == given)[rows])) if rows.sum() >= _FEWEST_SURE else None
    )


def judge(head: str, candidate: Marks, serving: Marks, probes: tuple[Answers, Answers] | None) -> HeadReport:
    """`probes` are the candidate's and the base's answers, where both have the same classes."""
    gain = Gain.of(serving.losses - candidate.losses, candidate.prints)
    skill = Gain.of(candidate.blind - candidate.losses, candidate.prints)
    accuracy = Gain.of(candidate.hits - serving.hits, candidate.prints)
    remembered = agreement(*probes, _SURE) if probes else None
    losses = f"loss {serving.losses.mean():.3f} to {candidate.losses.mean():.3f}, ±{gain.error:.3f}"
    passed = False
    if not candidate.blind.any():
        reason = "the held-out labels are all of one class"
    elif skill.mean <= _SKILLED * skill.error:
        reason = "no better than a guess that ignores the text, so the labels may be noise"
    elif gain.mean <= max(_BETTER * gain.error, _LEAST_GAIN):
        reason = f"not measurably better ({losses})"
    elif accuracy.mean < -accuracy.error:
        reason = f"less accurate ({serving.hits.mean():.3f} to {candidate.hits.mean():.3f})"
    elif remembered is not None and remembered < _LEAST_REMEMBERED:
        reason = f"forgets the base's general skill (agrees on {remembered:.0%} of the probes)"
    else:
        passed, reason = True, f"better on {len(candidate.losses):,} held-out labels ({losses})"
    means = (float(each.mean()) for each in (serving.losses, candidate.losses, serving.hits, candidate.hits))
    return HeadReport(head, passed, reason, len(candidate.losses), gain.error, remembered, *means)


def harm(
    head: str, answers: tuple[Answers, Answers], candidate: Mapping[str, Marks], serving: Mapping[str, Marks]
) -> str | None:
    """How a head that was only carried over has suffered, if it has. The answers are the new and the old."""
    unchanged = agreement(*answers)
    if unchanged is not None and unchanged < _LEAST_UNCHANGED:
        return f"{head}: the new words and topics would change {1 - unchanged:.0%} of its answers"
    if head in serving and not too_few(head, serving[head].prints):
        added = float(np.mean(candidate[head].losses - serving[head].losses))
        if added > _MOST_ADDED_LOSS:
            return f"{head}: the new words and topics would add {added:.3f} to its loss"
    return None
