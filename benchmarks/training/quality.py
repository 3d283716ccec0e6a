"""`fast` on sentistrength's six sites, which it has not seen. Labels are drawn from the train half."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from benchmarks.figures import Figure, dataset
from moodwire.messages.posts import SENTIMENTS
from moodwire.posts.examples import Examples
from moodwire.posts.model import PostModel
from moodwire.posts.suggesting import suggest
from moodwire.retraining.gate import RetrainingReport
from moodwire.retraining.retrain import Retraining

Label = dict[str, Any]

DRAWS = 5


@cache
def signed(half: str) -> list[Label]:
    """Positive, negative or neutral, by which of a post's two strengths is the greater."""
    labels = []
    for post in dataset(f"posts/sentistrength.{half}"):
        lead = post["emotions"]["positive"] - post["emotions"]["negative"]
        labels.append({"id": post["id"], "text": post["text"], "sentiment": SENTIMENTS[np.sign(lead) + 1]})
    return labels


def drawn(labels: Sequence[Label], count: int, seed: int) -> list[Label]:
    return [labels[row] for row in np.random.default_rng(seed).permutation(len(labels))[:count]]


def curve() -> Iterator[Figure]:
    fast = PostModel.named("fast")
    alone = _quality(fast)
    yield Figure("fast alone: macro-F1", alone[0])
    yield Figure("  accuracy", alone[1])
    for count in (100, 500, 2_000):
        draws = [drawn(signed("train"), count, seed) for seed in range(DRAWS)]
        adapted = np.array([_quality(PostModel.train(labels, base=fast)) for labels in draws])
        scratch = np.mean([_quality(PostModel.train(labels)) for labels in draws], axis=0)
        least = np.maximum(alone, scratch).round(4) + (1e-4 if count == 2_000 else -0.01)
        yield Figure(f"{count:,} labels, from scratch: macro-F1", scratch[0])
        yield Figure("  accuracy", scratch[1])
        yield Figure("  fast adapted: macro-F1", adapted[:, 0].mean(), at_least=least[0])
        yield Figure("    in its worst draw", adapted[:, 0].min())
        yield Figure("    accuracy", adapted[:, 1].mean(), at_least=least[1])


def gate() -> Iterator[Figure]:
    outcomes: dict[str, list[str]] = {"shuffled": [], "all of one class": []}
    for count in (500, 2_000):
        promoted = 0
        for seed in range(DRAWS):
            labels = drawn(signed("train"), count, seed)
            promoted += _retrained(labels)[0].outcome == "promoted"
            others = drawn(labels, count, seed + DRAWS)
            shuffled = [
                one | {"sentiment": other["sentiment"]} for one, other in zip(labels, others, strict=True)
            ]
            outcomes["shuffled"].append(_retrained(shuffled)[0].outcome)
            alike = [label | {"sentiment": SENTIMENTS[seed % 3]} for label in labels]
            outcomes["all of one class"].append(_retrained(alike)[0].outcome)
        yield Figure(f"The gate, {count:,} true labels: promoted", promoted, f"of {DRAWS}")
    for name, found in outcomes.items():
        yield Figure(
            f"  as many, {name}: refused", found.count("refused"), f"of {len(found)}", at_least=len(found)
        )


def topics() -> Iterator[Figure]:
    """Each refresh starts from the last, with a fresh draw of the posts that the base learned from."""
    base = PostModel.named("fast")
    like = [
        post
        for name in ("semeval", "goemotions", "vader-ratings", "dynasent", "senti4sd")
        for post in dataset(f"posts/{name}.train")
    ]
    models = [base]
    for turn in range(6):
        sample = [(post["text"], None) for post in drawn(like, 20_000, turn)]
        report, refreshed = Retraining(Examples.of([]), sample, base, models[-1]).run(
            learn=False, refresh=True
        )
        assert refreshed, report.reason
        models.append(refreshed)
    first, last = models[1], {topic.id: topic for topic in models[-1].topics}
    kept = [len(set(last[old.id].words) & set(old.words)) >= 5 for old in first.topics if old.id in last]
    named = [last[old.id].name == old.name for old in first.topics if old.id in last]
    what = "A stream's first topics, after five refreshes: with half their top words"
    yield Figure(what, sum(kept) / len(first.topics), at_least=0.9)
    yield Figure("  with their names", sum(named) / len(first.topics), at_least=0.9)
    yield Figure("  the change in macro-F1", _quality(models[-1])[0] - _quality(base)[0], at_least=-0.003)


def languages() -> Iterator[Figure]:
    def answers(half: str) -> list[Label]:
        pairs = (pair for pair in dataset(f"qa/qasc-shoe.{half}") if pair["sentiment"] != "mixed")
        return [
            {"id": row, "text": pair["answer"], "sentiment": pair["sentiment"]}
            for row, pair in enumerate(pairs)
        ]

    labels = drawn(answers("train"), 300, 0)
    for name, base in (("fast adapted", PostModel.named("fast")), ("from scratch", None)):
        model = PostModel.train(labels, base=base)
        figures = model.evaluate(answers("test")).sentiment
        assert figures
        yield Figure(f"300 Chinese labels, {name}: accuracy", figures.accuracy)
        yield Figure("  unreadable", 100 * figures.unread / figures.posts, "%")
        if base:
            yield Figure("  its macro-F1 in English", _quality(model)[0])


def suggestions() -> Iterator[Figure]:
    fast, found = PostModel.named("fast"), []
    for seed in range(DRAWS):
        pool = drawn(signed("train"), 3_000, seed)
        chosen = [pool[place] for place in suggest([label["text"] for label in pool], 500, fast)]
        found.append(_quality(PostModel.train(chosen, base=fast))[0])
    yield Figure("fast adapted on 500 suggested of 3,000 posts: macro-F1", float(np.mean(found)))


def _retrained(labels: Sequence[Label]) -> tuple[RetrainingReport, PostModel | None]:
    return Retraining(Examples.of(labels), [], PostModel.named("fast"), PostModel.named("fast")).run()


def _quality(model: PostModel) -> tuple[float, float]:
    figures = model.evaluate(signed("test")).sentiment
    assert figures
    return figures.macro_f1, figures.accuracy
