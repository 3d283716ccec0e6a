"""Quality on the test parts, of models trained on the training parts and of the built-in ones."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
import numpy as np
import orjson

from benchmarks.figures import DATA, Figure, dataset
from benchmarks.qa.rivals import Items
from moodwire.messages.qa import QA_SENTIMENTS, QALabel, QAResult
from moodwire.numerics.measures import Classification, classification
from moodwire.qa.chain import ANY
from moodwire.qa.evaluation import Levels, QAEvaluation
from moodwire.qa.examples import QAExample
from moodwire.qa.model import QAModel
from moodwire.qa.training import sentiment_examples

# The least accuracy and macro-F1.
TARGETS = {
    "finegrained": (None, 0.56),
    "hu-liu": (None, 0.66),
    "qasc-shoe": (0.82, 0.68),
    "qasc-electronic": (0.83, 0.71),
}
WITH_ENCODER = {"hu-liu": (None, 0.73), "qasc-shoe": (0.84, None), "qasc-electronic": (0.84, None)}
ON_FINEGRAINED = {"starter": 0.70, "fast": 0.60}


def run() -> Iterator[Figure]:
    for name in ON_FINEGRAINED:
        yield from built_in(name)
    for name in TARGETS:
        yield from own_training(name, "with no encoder", trained(name), TARGETS[name])
    for name, targets in WITH_ENCODER.items():
        model = QAModel.train(dataset(f"qa/{name}.train"), encoder=True)
        yield from own_training(name, "with the encoder", model, targets)


def built_in(name: str) -> Iterator[Figure]:
    model, reviews = QAModel.named(name), dataset("qa/finegrained.test")
    score = _sentiment(model.evaluate(reviews)).macro_f1
    yield Figure(f"{name} on finegrained", score, "macro-F1", ON_FINEGRAINED[name])
    yield Figure("  with its own sentences, matched by overlap", _by_overlap(model, reviews), "macro-F1")
    posts = [post | {"answer": post["text"]} for post in dataset("posts/senti4sd.test")]
    yield Figure(f"{name} on senti4sd", _sentiment(model.evaluate(posts)).macro_f1, "macro-F1", 0.80)
    if (file := DATA.parent / "cases/qa.jsonl").exists():
        cases = [orjson.loads(line) for line in file.read_bytes().splitlines()]
        right = sum(
            r.sentiment == case["sentiment"] for r, case in zip(model.score(cases), cases, strict=True)
        )
        yield Figure(f"{name} on the hard cases", right, f"of {len(cases)}", at_least=10)


def own_training(
    name: str, title: str, model: QAModel, targets: tuple[float | None, float | None]
) -> Iterator[Figure]:
    evaluation = model.evaluate(dataset(f"qa/{name}.test"))
    yield from _figures(f"{name}: the two-level CRF, {title}", _sentiment(evaluation), *targets)
    if evaluation.keywords:
        yield Figure(f"{name}: keywords, exact spans", evaluation.keywords.f1, "F1", at_least=0.40)


@cache
def trained(name: str) -> QAModel:
    return QAModel.train(dataset(f"qa/{name}.train"))


def labelled(name: str, part: str) -> list[QAExample]:
    return [QAExample.of(msgspec.convert(label, QALabel)) for label in dataset(f"qa/{name}.{part}")]


def items(name: str, part: str) -> Items:
    model, labels = trained(name), labelled(name, part)
    examples = sentiment_examples(labels, model.reader)
    assert examples is not None
    return Items.of(
        examples, model.sentiment.keys, [label.overall for label in labels if label.overall != ANY]
    )


def levels_of(evaluation: QAEvaluation) -> Levels:
    levels = evaluation.answers or evaluation.sentences
    assert levels is not None
    return levels


def _sentiment(evaluation: QAEvaluation) -> Classification:
    return levels_of(evaluation).sentiment


def _figures(
    title: str, scores: Classification, accuracy: float | None = None, macro_f1: float | None = None
) -> Iterator[Figure]:
    yield Figure(title, scores.macro_f1, "macro-F1", at_least=macro_f1)
    yield Figure("", scores.accuracy, "accuracy", at_least=accuracy)


def _by_overlap(model: QAModel, labels: list[dict[str, Any]]) -> float:
    def said(result: QAResult, start: int, end: int) -> int:
        overlaps = [min(end, sentence.end) - max(start, sentence.start) for sentence in result.sentences]
        return QA_SENTIMENTS.index(result.sentences[np.argmax(overlaps)].sentiment) if overlaps else -1

    pairs = [
        (QA_SENTIMENTS.index(span["sentiment"]), said(result, span["start"], span["end"]))
        for label, result in zip(labels, model.score(labels), strict=True)
        for span in label["sentences"]
        if span.get("sentiment")
    ]
    return classification(QA_SENTIMENTS, *zip(*pairs, strict=True)).macro_f1
