"""What came of a retraining, and why."""

from typing import Literal

import msgspec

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


class Report(msgspec.Struct, frozen=True):
    """`labels` counts those that were trained on. `set_aside` has the likely typos among emotions."""

    outcome: Outcome
    reason: str
    labels: int = 0
    heads: list[HeadReport] = []
    set_aside: dict[str, int] = {}
