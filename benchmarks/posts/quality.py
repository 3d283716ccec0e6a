"""Agreement with readers on the test sets, which nothing is trained or tuned on."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import orjson

from benchmarks.figures import DATA, Figure, dataset
from moodwire.posts.evaluation import HeadEvaluation
from moodwire.posts.model import PostModel
from moodwire.text.tokens import tokenize
from recipes.sets import Label, is_held_out, written_sets

_MACRO_F1: dict[str, dict[str, float | None]] = {
    "starter": {"semeval.test": 0.59, "airline.dev": 0.74, "senti4sd.test": 0.86, "goemotions.test": 0.75},
    "fast": {"semeval.test": 0.55, "airline.dev": 0.68, "senti4sd.test": None, "goemotions.test": None},
}
_SIGNS = {"negative": -1, "neutral": 0, "positive": 1, None: 0}
_ADAPTING_LABELS, _DRAWS = 500, 3

_model = cache(PostModel.named)


def english(name: str) -> Iterator[Figure]:
    model, pooled = _model(name), []
    for part, target in _MACRO_F1[name].items():
        pooled += (labels := labels_of(part))
        figures = model.evaluate(labels)
        yield Figure(f"{name}, {part}: macro-F1", head_of(figures.sentiment).macro_f1, at_least=target)
        yield Figure("  calibration error", head_of(figures.sentiment).calibration_error)
        if figures.emotions:
            yield Figure("  emotions' Acc@1", figures.emotions.accuracy, at_least=_bound(name, 0.72))
        if model.mix:
            scores = model.word_scores(tokens := tokenize([label["text"] for label in labels]))
            picked = model.mix.picks(scores, model.languages_of(tokens, scores))
            yield Figure("  read by the encoder", 100 * float(picked.mean()), "%")
    whole = head_of(model.evaluate(pooled).sentiment)
    yield Figure(f"{name}, the four pooled: calibration error", whole.calibration_error, at_most=0.05)
    yield Figure("  not read", 100 * whole.unread / whole.posts, "%", at_most=1)


def customers(name: str) -> Iterator[Figure]:
    labels = labels_of("airline.dev")
    pairs = list(zip(labels, _model(name).score(label["text"] for label in labels), strict=True))
    praised = [score.sentiment == "positive" for label, score in pairs if label["sentiment"] == "negative"]
    joyful = [score.emotion == "joy" for _, score in pairs if score.sentiment == "negative"]
    yield Figure(
        f"{name}, airline.dev: complaints called positive", _percent(praised), "%", at_most=_bound(name, 5)
    )
    yield Figure("  negative verdicts with joy", _percent(joyful), "%", at_most=2)
    errors = defaultdict(list)
    for label, score in pairs:
        errors[label["subjects"][0]].append(_SIGNS[score.sentiment] - _SIGNS[label["sentiment"]])
    for airline, each in sorted(errors.items()):
        gap = abs(float(np.mean(each)))
        yield Figure(
            f"  {airline}: net sentiment's distance from the labels'", gap, at_most=_bound(name, 0.15)
        )
    cases = cases_of("customers")
    scores = _model(name).score(case["text"] for case in cases)
    right = [score.sentiment == case["sentiment"] for case, score in zip(cases, scores, strict=True)]
    yield Figure(
        f"{name}, {len(cases)} customers' hard cases: right", _percent(right), "%", at_least=_bound(name, 85)
    )


def languages() -> Iterator[Figure]:
    model, found = _model("starter"), []
    for language, labels in _by_language(labels_of("umsab.dev")):
        found.append(head_of(model.evaluate(labels).sentiment).macro_f1)
        yield Figure(f"starter, umsab.dev, {language}: macro-F1", found[-1])
    yield Figure("  the mean of those", float(np.mean(found)), at_least=0.62)
    for language, labels in _by_language(labels_of("brighter.dev")):
        yield Figure(
            f"starter, brighter.dev, {language}: Acc@1", head_of(model.evaluate(labels).emotions).accuracy
        )
    for language, labels in _by_language(list(filter(is_held_out, written_sets(DATA)["written-other"]))):
        accuracy = head_of(model.evaluate(labels).sentiment).accuracy
        yield Figure(f"starter, {len(labels)} held-out model-labelled posts, {language}: accuracy", accuracy)


def adapted() -> Iterator[Figure]:
    labels, found = [label | {"categories": None} for label in labels_of("airline.dev")], []
    for seed in range(_DRAWS):
        random.Random(seed).shuffle(labels)
        model = _model("starter").adapt(labels[:_ADAPTING_LABELS])
        found.append(head_of(model.evaluate(labels[_ADAPTING_LABELS:]).sentiment).macro_f1)
    what = f"starter with {_ADAPTING_LABELS} of airline.dev's labels: macro-F1 on the rest, mean of {_DRAWS}"
    yield Figure(what, float(np.mean(found)), at_least=0.77)


def hard_cases(name: str) -> Iterator[Figure]:
    model = _model(name)
    exact, others = [], []
    for case in cases_of("posts"):
        score = model.score(case["text"])
        if "sentiment" in case:
            others.append(score.sentiment == case["sentiment"])
        elif "same_as" in case:
            exact.append(score == model.score(case["same_as"]))
        else:
            # The cases' other languages are all among the encoder's.
            is_read = case["status"] == "unreadable" and model.encoder
            exact.append(score.status == ("ok" if is_read else case["status"]))
    what = f"{name}, hard cases: same score or right status"
    yield Figure(what, sum(exact), f"of {len(exact)}", at_least=len(exact))
    yield Figure("  right sentiment", sum(others), f"of {len(others)}", at_least=0.9 * len(others))


def own_training() -> Iterator[Figure]:
    train, test = dataset("posts/sentistrength.train"), dataset("posts/sentistrength.test")
    figures = head_of(PostModel.train(train).evaluate(test).emotions)
    yield Figure("sentistrength, trained on its other half: Acc@1", figures.accuracy, at_least=0.90)
    yield Figure("  Pearson", figures.pearson, at_least=0.70)


def head_of(figures: HeadEvaluation | None) -> HeadEvaluation:
    assert figures is not None
    return figures


def labels_of(part: str) -> list[Label]:
    """Every row counts, also where a set gives two rows one id."""
    return [label | {"id": f"{part}-{row}"} for row, label in enumerate(dataset(f"posts/{part}"))]


def cases_of(name: str) -> list[dict[str, Any]]:
    return list(map(orjson.loads, (DATA.parent / f"cases/{name}.jsonl").read_bytes().splitlines()))


def _by_language(labels: Sequence[Label]) -> Iterator[tuple[str, list[Label]]]:
    for language in sorted({label["language"] for label in labels}):
        yield language, [label for label in labels if label["language"] == language]


def _bound(name: str, for_starter: float) -> float | None:
    return for_starter if name == "starter" else None


def _percent(flags: Sequence[bool]) -> float:
    return 100 * sum(flags) / len(flags)
