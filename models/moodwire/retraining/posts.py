"""Retraining a posts model: each head that passes the gate is replaced, and the others are carried over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moodwire.numerics.kernels import Hashes, Longs
from moodwire.posts.adapting import Draft, with_settled_emotions
from moodwire.posts.examples import HEADS, Examples, Head
from moodwire.posts.model import PostModel
from moodwire.posts.options import PostTrainingOptions
from moodwire.posts.scores import Predictions
from moodwire.progress import silent
from moodwire.retraining import gate
from moodwire.retraining.comparison import Marks, log_losses
from moodwire.retraining.probes import PROBES
from moodwire.retraining.reports import HeadReport, Report
from moodwire.text.fingerprints import fingerprints

_TEXTS_TO_COMPARE = 2_000


@dataclass(frozen=True)
class LabelledPosts:
    """Examples, as a comparison or the gate needs them."""

    examples: Examples

    @cached_property
    def prints(self) -> Hashes:
        return fingerprints(self.examples.texts)

    def take(self, rows: Longs) -> "LabelledPosts":
        return LabelledPosts(self.examples.take(rows))

    def adapt(self, base: PostModel) -> PostModel:
        return PostModel.train(self.examples, base=base)

    def marks(self, model: PostModel) -> dict[str, Marks]:
        scores = model.predict(self.examples.texts)
        heads = (head for head in HEADS if model.names(head) and len(self.examples.votes(head).labelled()))
        return {head: self.head_marks(head, model, scores) for head in heads}

    def head_marks(self, head: Head, model: PostModel, scores: Predictions) -> Marks:
        """A model that lacks the head, or a name, gives it no chance."""
        votes, known = self.examples.votes(head), model.names(head)
        rows, names = votes.labelled(), list(dict.fromkeys([*known, *votes.names]))
        shares, read = votes.over(names).shares[rows].astype(np.float64), scores.ok[rows] & bool(known)
        chances = np.zeros_like(shares)
        chances[:, : len(known)] = scores.chances(head)[rows]
        hits = read & (shares[np.arange(len(rows)), chances.argmax(axis=1)] == shares.max(axis=1))
        losses, blind = log_losses(shares, chances, read)
        return Marks(self.prints[rows], losses, hits.astype(np.float64), blind)


class Retraining:
    """One turn: `base` is adapted to the examples, and must beat `serving`. `sample` are unlabelled posts."""

    def __init__(
        self,
        examples: Examples,
        sample: Sequence[str],
        base: PostModel,
        serving: PostModel,
        next_topic: int = 0,
    ) -> None:
        self._sample, self._base, self._serving = sample, base, serving
        self._topics = replace(
            serving.reader.topics, next_id=max(next_topic, serving.reader.topics.unused_id)
        )
        examples, self._set_aside = with_settled_emotions(examples, base.emotions)
        labels = LabelledPosts(examples)
        self._train, self._test = map(labels.take, gate.split(labels.prints, base, serving))

    def run(self, learn: bool = True, refresh: bool = False) -> tuple[Report, PostModel | None]:
        """Learn from the labels. If that gives no model, and `refresh` is true, renew the topics alone."""
        report, model = self._learn() if learn else (Report("skipped", ""), None)
        if refresh and not model:
            model = self._refreshed()
            harm = self._harm(model, HEADS)
            reason = "; ".join(filter(None, [report.reason, harm or "the topics follow the recent posts"]))
            report = Report("refused" if harm else "refreshed", reason, report.labels, report.heads)
            model = None if harm else model
        return Report(report.outcome, report.reason, report.labels, report.heads, self._set_aside), model

    def _learn(self) -> tuple[Report, PostModel | None]:
        due, reasons = self._due()
        if not due:
            return Report("skipped", "; ".join(reasons) or "there are no labels"), None
        draft = self._draft(self._train.examples)
        carried = {head: draft.carried(head, self._serving) for head in HEADS}
        fitted = draft.fitted(due)
        heads = self._judge(draft.model(*(carried | fitted).values()), due)
        reasons = [f"{each.head}: {each.reason}" for each in heads] + reasons
        passed = {head: fitted[head] for head, report in zip(due, heads, strict=True) if report.passed}
        if passed:
            model = draft.model(*(carried | passed).values(), set_aside=self._set_aside)
            if not (harm := self._harm(model, [head for head in HEADS if head not in passed])):
                return Report("promoted", "; ".join(reasons), len(draft.examples), heads), model
            reasons.append(harm)
        return Report("refused", "; ".join(reasons), len(draft.examples), heads), None

    def _due(self) -> tuple[list[Head], list[str]]:
        """The heads that can be trained and judged, and why not the others that have labels."""
        due, reasons = [], []
        for head in HEADS:
            trained, tested = (part.examples.votes(head).labelled() for part in (self._train, self._test))
            if len(trained) and (reason := gate.too_few(head, self._test.prints[tested])):
                reasons.append(reason)
            elif len(trained):
                due.append(head)
        return due, reasons

    def _refreshed(self) -> PostModel:
        # The serving heads stay, so the words must be those of the languages that they know.
        examples = self._train.examples
        draft = self._draft(examples.take(np.flatnonzero(self._serving.predict(examples.texts).ok)))
        return draft.model(*(draft.carried(head, self._serving) for head in HEADS))

    def _draft(self, examples: Examples) -> Draft:
        return Draft.of(self._base, self._topics, examples, self._sample, PostTrainingOptions(), silent)

    def _judge(self, candidate: PostModel, heads: Sequence[Head]) -> list[HeadReport]:
        scored = [(model, model.predict(self._test.examples.texts)) for model in (candidate, self._serving)]
        reports = []
        for head in heads:
            new, old = (self._test.head_marks(head, model, scores) for model, scores in scored)
            probes = _answers(candidate, head, PROBES), _answers(self._base, head, PROBES)
            same_classes = candidate.names(head) == self._base.names(head)
            reports.append(gate.judge(head, new, old, probes if same_classes else None))
        return reports

    def _harm(self, model: PostModel, carried: Sequence[Head]) -> str | None:
        texts = [*PROBES, *self._sample[:_TEXTS_TO_COMPARE], *self._test.examples.texts[:_TEXTS_TO_COMPARE]]
        # Where another head has learned a language, this one has no answers in it to keep.
        known = self._test.take(np.flatnonzero(self._serving.predict(self._test.examples.texts).ok))
        marks = known.marks(model), known.marks(self._serving)
        for head in filter(model.names, carried):
            answers = _answers(model, head, texts), _answers(self._serving, head, texts)
            if harm := gate.harm(head, answers, *marks):
                return harm
        return None


def _answers(model: PostModel, head: Head, texts: Sequence[str]) -> gate.Answers:
    scores = model.predict(texts)
    # The added column is the answer of a head that does not exist, and to a text that was not read.
    chances = np.pad(scores.chances(head), ((0, 0), (0, 1))).astype(np.float64)
    names = np.array([*model.names(head), ""])[np.where(scores.ok, chances.argmax(axis=1), -1)]
    return gate.Answers(names.tolist(), chances.max(axis=1))
