"""One retraining of any kind of model. Each head that passes the gate is replaced, and the others stay.

Every retraining starts from the base's words and features and adds those of the current labels and sample.
So a word that they no longer support leaves the model, even from a head that stays.
"""

from collections.abc import Collection, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec.structs import replace

from moodwire.model import LabelSet, Model
from moodwire.privacy import shared_words_of_labels, shared_words_of_posts
from moodwire.retraining import gate
from moodwire.retraining.gate import HeadReport, RetrainingReport
from moodwire.retraining.probes import PROBES
from moodwire.text.fingerprints import fingerprints, held_out, trained_on

M = TypeVar("M", bound=Model[Any])

_TEXTS_TO_COMPARE = 2_000


class Retraining(Generic[M]):
    """`base` is adapted to the examples, and the result must beat `serving`.

    `sample` holds unlabelled posts, each with its user. The topics follow them, and go on from those of
    `topics_from`, or else from the serving model's. No new topic gets an id below `next_topic_id`.
    """

    def __init__(
        self,
        examples: LabelSet,
        sample: Sequence[tuple[str, str | None]],
        base: M,
        serving: M,
        next_topic_id: int = 0,
        topics_from: M | None = None,
    ) -> None:
        self._base, self._serving, self._topics_from = base, serving, topics_from or serving
        self._next_topic_id = max(next_topic_id, serving.next_topic_id)
        self._sample = [text for text, _ in sample]
        self._shared_sample = shared_words_of_posts(self._sample, [user for _, user in sample])
        examples, self._set_aside = base.without_typos(examples)
        prints = fingerprints(examples.texts)
        seen = trained_on(base.stored, prints) | trained_on(serving.stored, prints)
        self._train = examples.take(np.flatnonzero(~held_out(prints)))
        self._test = examples.take(np.flatnonzero(held_out(prints) & ~seen))
        self._shared_train = self._train.with_texts(
            shared_words_of_labels(self._train.texts, self._train.users, base.knows)
        )

    def run(
        self, learn: bool = True, refresh: bool = False, must_replace: bool = False
    ) -> tuple[RetrainingReport, M | None]:
        """The report, and the model to serve if there is a new one.

        If learning from the labels gives no model and `refresh` is true, the words and topics alone are
        renewed. `must_replace` has them renewed even if that changes the serving model's answers.
        """
        report, model = self._learn() if learn else (RetrainingReport("skipped", ""), None)
        if (refresh or must_replace) and not model:
            heads = list(self._base.classes)
            model = self._candidate([]).with_heads_of(self._serving, heads)
            objection = None if must_replace else self._objection(model, heads)
            why = (
                "words that may be an erased user's are removed"
                if must_replace
                else "the topics follow the recent posts"
            )
            reason = "; ".join(filter(None, [report.reason, objection or why]))
            report = replace(report, outcome="refused" if objection else "refreshed", reason=reason)
            model = None if objection else model
        return replace(report, set_aside=self._set_aside), model and model.remembering(
            self._train.texts, self._base
        )

    def _learn(self) -> tuple[RetrainingReport, M | None]:
        trainable, reasons = self._trainable_heads()
        if not trainable:
            return RetrainingReport("skipped", "; ".join(reasons) or "there are no labels"), None
        candidate = self._candidate(trainable)
        reports = self._judge(candidate, trainable)
        reasons = [f"{each.head}: {each.reason}" for each in reports] + reasons
        if passed := {each.head for each in reports if each.passed}:
            staying = [head for head in candidate.classes if head not in passed]
            can_stay = candidate.can_mix_heads_with(self._serving)
            model = candidate.with_heads_of(self._serving, staying) if can_stay else candidate
            # Emotions follow a new sentiment, as they should. So the new words and topics are tried alone.
            unchanged = candidate.with_heads_of(self._serving, list(candidate.classes))
            objection = self._objection(unchanged, staying) if can_stay else self._added_loss(model, staying)
            if not objection:
                return RetrainingReport("promoted", "; ".join(reasons), len(self._train), reports), model
            reasons.append(objection)
        return RetrainingReport("refused", "; ".join(reasons), len(self._train), reports), None

    def _trainable_heads(self) -> tuple[list[str], list[str]]:
        """The heads that can be trained and judged, and the reason for each other head that has labels."""
        prints, tested = fingerprints(self._test.texts), self._test.labelled()
        reasons = {
            head: self._base.cannot_learn(head) or gate.too_few(head, prints[tested[head]])
            for head, rows in self._train.labelled().items()
            if len(rows)
        }
        return [head for head in reasons if not reasons[head]], list(filter(None, reasons.values()))

    def _candidate(self, heads: Collection[str]) -> M:
        return self._base.candidate(
            self._shared_train, heads, self._shared_sample, self._topics_from, self._next_topic_id
        )

    def _judge(self, candidate: M, heads: Sequence[str]) -> list[HeadReport]:
        new, old = candidate.losses(self._test), self._serving.losses(self._test)
        answers, base_answers = candidate.top_classes(PROBES), self._base.top_classes(PROBES)
        reports = []
        for head in heads:
            comparable = head in answers and candidate.classes[head] == self._base.classes[head]
            probes = (answers[head], base_answers[head]) if comparable else None
            reports.append(gate.judge(head, new[head], old[head], probes))
        return reports

    def _objection(self, model: M, staying: Sequence[str]) -> str | None:
        """How one of the heads that were meant to stay as they are has suffered, if one has."""
        if not (staying := [head for head in staying if model.classes[head]]):
            return None
        texts = [*PROBES, *self._sample[:_TEXTS_TO_COMPARE], *self._test.texts[:_TEXTS_TO_COMPARE]]
        new_answers, old_answers = model.top_classes(texts), self._serving.top_classes(texts)
        objections = (
            gate.changed_answers(head, new_answers[head], old_answers[head])
            for head in staying
            if head in old_answers
        )
        return next(filter(None, objections), None) or self._added_loss(model, staying)

    def _added_loss(self, model: M, heads: Sequence[str]) -> str | None:
        # Where another head has just learned a language, these heads have no answers in it to keep.
        read = next(iter(self._serving.top_classes(self._test.texts).values())).names
        known = self._test.take(np.flatnonzero(list(map(bool, read))))
        new, old = model.losses(known), self._serving.losses(known)
        objections = (gate.added_loss(head, new[head], old[head]) for head in heads if head in old)
        return next(filter(None, objections), None)
