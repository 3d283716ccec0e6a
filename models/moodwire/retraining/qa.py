"""Retraining a Q&A model. Its heads are its two fields: the two-level CRF, and the keywords'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moodwire.messages.qa import LEANINGS
from moodwire.numerics.kernels import Hashes, Longs
from moodwire.progress import silent
from moodwire.qa.chain import ANY
from moodwire.qa.model import Judged, QAModel
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.training import Labelled
from moodwire.retraining import gate
from moodwire.retraining.comparison import Marks, log_losses
from moodwire.retraining.probes import PROBES
from moodwire.retraining.reports import Report
from moodwire.text.fingerprints import fingerprints

_FIELDS = {"sentiment": ("sentiment", "shares"), "keywords": ("topics",)}


@dataclass(frozen=True)
class LabelledPairs:
    """Q&A labels, as a comparison or the gate needs them."""

    labels: Sequence[Labelled]

    @cached_property
    def prints(self) -> Hashes:
        return fingerprints(label.text for label in self.labels)

    def take(self, rows: Longs) -> "LabelledPairs":
        return LabelledPairs([self.labels[row] for row in rows.tolist()])

    def adapt(self, base: QAModel) -> QAModel:
        return QAModel.fit(self.labels, QATrainingOptions(), base, silent).remembering(self.labels, base)

    def marks(self, model: QAModel) -> dict[str, Marks]:
        if not self.labels:
            return {}
        judged = model.judge(self.labels)
        marks = {"sentiment": self._sentiment_marks(judged), "keywords": self._keyword_marks(judged)}
        return {head: each for head, each in marks.items() if each is not None}

    def _sentiment_marks(self, judged: Judged) -> Marks | None:
        """A label's mark is the mean over its whole answer and its sentences, as far as it gives them."""
        sentences = [(row, number) for row, label in enumerate(self.labels) for number in label.sentences]
        owners, truth = np.array([*enumerate(label.overall for label in self.labels), *sentences]).T
        given = truth != ANY
        if not given.any():
            return None
        said, chances = (
            np.concatenate(pair)[given] for pair in zip(judged.answers, judged.sentences, strict=True)
        )
        owners, truth = owners[given], truth[given]
        read = judged.readable[owners]
        losses, blind = log_losses(np.eye(len(LEANINGS))[truth], chances, read)
        rows, label_of, sizes = np.unique(owners, return_inverse=True, return_counts=True)
        means = (np.bincount(label_of, each) / sizes for each in (losses, read & (said == truth), blind))
        return Marks(self.prints[rows], *means)

    def _keyword_marks(self, judged: Judged) -> Marks | None:
        """The loss is the count of spans that are missed or wrong, and the blind guess names none."""
        rows = [row for row, label in enumerate(self.labels) if label.topics is not None]
        true = [set(self.labels[row].topics or ()) for row in rows]
        said = [
            {(word.start, word.end) for word in judged.keywords[row] if word.kind == "topic"} for row in rows
        ]
        errors = np.array([len(each ^ other) for each, other in zip(true, said, strict=True)], np.float64)
        blind = np.array([len(each) for each in true], np.float64)
        return Marks(self.prints[rows], errors, (errors == 0).astype(np.float64), blind) if rows else None


def retrain(labels: Sequence[Labelled], base: QAModel, serving: QAModel) -> tuple[Report, QAModel | None]:
    """Adapt `base` to the labels. Each field that beats that of `serving` takes its place."""
    pairs = LabelledPairs(labels)
    train, test = map(pairs.take, gate.split(pairs.prints, base, serving))
    old = test.marks(serving)
    reasons = {head: gate.too_few(head, marks.prints) for head, marks in old.items()}
    due = [head for head, reason in reasons.items() if not reason]
    if not (due and train.labels):
        return Report("skipped", "; ".join(filter(None, reasons.values())) or "no labels are held out"), None

    candidate = train.adapt(base)
    new, probes = test.marks(candidate), (_answers(candidate), _answers(base))
    heads = [gate.judge(head, new[head], old[head], probes if head == "sentiment" else None) for head in due]
    reasons |= {each.head: f"{each.head}: {each.reason}" for each in heads}
    carried = _FIELDS.keys() - {each.head for each in heads if each.passed}
    fields = {name: getattr(serving, name) for head in carried for name in _FIELDS[head]}
    model = replace(candidate, **fields).remembering([], candidate, serving)
    harm = None
    if "sentiment" in carried:
        harm = gate.harm("sentiment", (_answers(model), _answers(serving)), test.marks(model), old)
    promoted = len(carried) < len(_FIELDS) and not harm
    reason = "; ".join(filter(None, [*reasons.values(), harm if len(carried) < len(_FIELDS) else None]))
    return Report("promoted" if promoted else "refused", reason, len(train.labels), heads), (
        model if promoted else None
    )


def _answers(model: QAModel) -> gate.Answers:
    results = model.score({"answer": text} for text in PROBES)
    confidences = np.array([result.confidence or 0.0 for result in results])
    return gate.Answers([result.sentiment or "" for result in results], confidences)
