"""The metrics of retraining and of drift."""

import time
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import Counter, Gauge

from moodwire.model import Model
from moodwire.retraining.buffer import Buffer
from moodwire.retraining.gate import Outcome
from moodwire.retraining.rows import SAMPLE
from moodwire.text.scanner import CHARACTER
from moodwire.text.tokens import tokenize
from stream_app.model_store.catalogue import Decision, ModelHistory
from stream_app.model_store.kinds import KINDS
from stream_app.throttled_log import ThrottledLog

BUFFER = Gauge(
    "moodwire_training_buffer_items", "Labels, and sampled posts, in the training buffer.", ["kind"]
)
EVICTED = Counter("moodwire_training_evicted_labels", "Labels that left a full training buffer.", ["kind"])
TRAININGS = Counter("moodwire_trainings", "Trainings, by what came of them.", ["kind", "outcome"])
SECONDS = Gauge("moodwire_training_seconds", "How long the last training took.", ["kind"])
LAST = Gauge(
    "moodwire_training_last_timestamp_seconds", "When a training last had this outcome.", ["kind", "outcome"]
)
_HELD_OUT = "kind", "head", "model"
LOG_LOSS = Gauge(
    "moodwire_held_out_log_loss", "At the last gate, of the serving and the candidate.", _HELD_OUT
)
ACCURACY = Gauge(
    "moodwire_held_out_accuracy", "At the last gate, of the serving and the candidate.", _HELD_OUT
)

WORDS = Counter("moodwire_drift_words", "Words in the texts that were sampled for drift.", ["kind"])
UNKNOWN_WORDS = Counter(
    "moodwire_drift_unknown_words", "Those of them that the model does not know.", ["kind"]
)
VERDICTS = Counter("moodwire_drift_verdicts", "Verdicts that were sampled for drift.", ["kind"])
CONFIDENCE = Counter("moodwire_drift_confidence", "The sum of their confidences.", ["kind"])

_DRIFT_SECONDS, _DRIFT_TEXTS, _DRIFT_CHARACTERS = 0.5, 64, 500

_warnings = ThrottledLog(3600)


def declare_trainings() -> None:
    """Start each series at zero, so that Prometheus sees its first training as an increase."""
    for kind in KINDS:
        for outcome in get_args(Outcome):
            TRAININGS.labels(kind, outcome)


def show_buffer(buffer: Buffer) -> None:
    for section in (*KINDS, SAMPLE):
        BUFFER.labels(section).set(buffer.sizes[section])
    for kind in KINDS:
        EVICTED.labels(kind).inc(evicted := buffer.evicted.pop(kind, 0))
        if evicted:
            _warnings.warning("The training buffer is full, so the oldest %s labels go", kind, key=kind)


def show_decisions(kind: str, history: ModelHistory) -> None:
    """These come from the catalogue, so that they outlive the worker that trained."""
    for decision in history.decisions:
        _show(kind, decision)


def _show(kind: str, decision: Decision) -> None:
    SECONDS.labels(kind).set(decision.seconds)
    LAST.labels(kind, decision.report.outcome).set(decision.time)
    for head in decision.report.heads:
        LOG_LOSS.labels(kind, head.head, "serving").set(head.serving_loss)
        LOG_LOSS.labels(kind, head.head, "candidate").set(head.candidate_loss)
        ACCURACY.labels(kind, head.head, "serving").set(head.serving_accuracy)
        ACCURACY.labels(kind, head.head, "candidate").set(head.candidate_accuracy)


def clear_trainer_gauges() -> None:
    """Only the worker that trains shows these, so that they add up over several."""
    for gauge in (BUFFER, SECONDS, LAST, LOG_LOSS, ACCURACY):
        gauge.clear()


class Drift:
    """Looks at a few texts twice a second, so its cost does not grow with the traffic."""

    def __init__(self, kind: str) -> None:
        self._kind, self._next = kind, 0.0

    def due(self, texts: int) -> range:
        """The places to look at among so many texts: none, if it is too soon."""
        if not texts or time.monotonic() < self._next:
            return range(0)
        self._next = time.monotonic() + _DRIFT_SECONDS
        return range(0, texts, -(-texts // _DRIFT_TEXTS))

    def measure(self, model: Model[Any], texts: Sequence[str], confidences: ArrayLike) -> None:
        tokens = tokenize([text[:_DRIFT_CHARACTERS] for text in texts])
        known = model.knows(tokens)[tokens.kinds <= CHARACTER]
        WORDS.labels(self._kind).inc(len(known))
        UNKNOWN_WORDS.labels(self._kind).inc(int(np.sum(~known)))
        VERDICTS.labels(self._kind).inc(np.size(confidences))
        CONFIDENCE.labels(self._kind).inc(float(np.sum(confidences)))
