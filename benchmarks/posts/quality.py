"""Agreement with readers on the test sets, which nothing is trained or tuned on."""

from collections.abc import Iterator

import orjson

from benchmarks.figures import DATA, Figure, dataset
from moodwire.posts.evaluation import HeadEvaluation
from moodwire.posts.model import PostModel

_MACRO_F1 = {"semeval": 0.55, "senti4sd": 0.83, "goemotions": 0.71}


def starter() -> Iterator[Figure]:
    model = PostModel.starter()
    pooled = []
    for name, target in _MACRO_F1.items():
        # Every row counts, also where a set gives two rows one id.
        labels = [label | {"id": f"{name}-{row}"} for row, label in enumerate(dataset(f"posts/{name}.test"))]
        pooled += labels
        figures = model.evaluate(labels)
        yield Figure(f"starter, {name}: macro-F1", _head(figures.sentiment).macro_f1, at_least=target)
        if figures.emotions:
            yield Figure(f"starter, {name}: emotions' Acc@1", figures.emotions.accuracy, at_least=0.68)
    yield Figure(
        "starter, pooled: calibration error",
        _head(model.evaluate(pooled).sentiment).calibration_error,
        at_most=0.05,
    )
    statuses = [score.status for score in model.score(label["text"] for label in pooled)]
    yield Figure(
        "starter, pooled: unreadable", 100 * statuses.count("unreadable") / len(pooled), "%", at_most=1
    )


def hard_cases() -> Iterator[Figure]:
    model = PostModel.starter()
    exact, others = [], []
    for case in map(orjson.loads, (DATA.parent / "cases/posts.jsonl").read_bytes().splitlines()):
        score = model.score(case["text"])
        if "sentiment" in case:
            others.append(score.sentiment == case["sentiment"])
        else:
            exact.append(
                score == model.score(case["same_as"]) if "same_as" in case else score.status == case["status"]
            )
    yield Figure(
        "hard cases: same score or right status", sum(exact), f"of {len(exact)}", at_least=len(exact)
    )
    yield Figure("hard cases: right sentiment", sum(others), f"of {len(others)}", at_least=0.9 * len(others))


def own_training() -> Iterator[Figure]:
    train, test = dataset("posts/sentistrength.train"), dataset("posts/sentistrength.test")
    figures = _head(PostModel.train(train).evaluate(test).emotions)
    yield Figure("sentistrength, trained on its other half: Acc@1", figures.accuracy, at_least=0.90)
    yield Figure("  Pearson", figures.pearson, at_least=0.70)


def _head(figures: HeadEvaluation | None) -> HeadEvaluation:
    assert figures is not None
    return figures
