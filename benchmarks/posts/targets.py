"""The sentiment toward each subject, and a team's own categories: quality and cost."""

import random
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import orjson

from benchmarks.figures import Figure, cpu_seconds, dataset
from benchmarks.posts.quality import cases_of, head_of, labels_of
from moodwire.encoder.model import Encoder
from moodwire.messages.batch import Batch
from moodwire.posts.examples import Examples
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.posts.targets import TargetHead
from recipes.sets import Label

_MACRO_F1 = {"mams": 0.78, "sentfin": 0.80, "newsmtsc": 0.70, "semeval": 0.58}
_CATEGORY_LABELS, _DRAWS = 1_500, 3


def run() -> Iterator[Figure]:
    for part in (quality, categories, cost):
        yield from part()


def quality() -> Iterator[Figure]:
    model = PostModel.starter()
    assert model.encoder
    baseline = model.with_target_head(TargetHead.untrained(model.encoder))
    for name, target in _MACRO_F1.items():
        labels = Examples.of(dataset(f"targets/{name}.test"))
        ours, theirs = (head_of(each.evaluate(labels).targets).macro_f1 for each in (model, baseline))
        yield Figure(f"starter, {name}.test: macro-F1 by target", ours, at_least=target)
        yield Figure("  giving every subject the post's verdict", theirs)
    cases = head_of(model.evaluate(cases_of("targets")).targets)
    right = round(cases.accuracy * cases.posts)
    yield Figure(
        "starter, hard cases of targets: right", right, f"of {cases.posts}", at_least=cases.posts - 1
    )


def categories() -> Iterator[Figure]:
    fields = "id", "text", "categories"
    labels = [
        {name: label[name] for name in fields}
        for label in labels_of("airline.dev")
        if label.get("categories")
    ]
    for name, target in (("starter", 0.61), ("fast", None)):
        found, base = [], PostModel.named(name)
        for seed in range(_DRAWS):
            drawn = random.Random(seed).sample(labels, len(labels))
            model = base.adapt(drawn[:_CATEGORY_LABELS])
            found.append(head_of(model.evaluate(drawn[_CATEGORY_LABELS:]).categories).accuracy)
        what = f"{name} with {_CATEGORY_LABELS:,} of airline.dev's reasons: accuracy, mean of {_DRAWS}"
        yield Figure(what, float(np.mean(found)), at_least=target)


def cost() -> Iterator[Figure]:
    posts = [post for post in dataset("targets/mams.train") if len(post["subjects"]) == 2][:1500]
    none, two = (
        _seconds([{field: post[field] for field in fields} for post in posts])
        for fields in (["text"], ["text", "subjects"])
    )
    yield Figure("starter, a restaurant sentence with no subject", 1e3 * none, "ms")
    yield Figure("  with two subjects, over that", two / none, "x", at_most=2)
    names = [f"dish{number}" for number in range(100)]
    text = " and ".join(f"the {name} was fine" for name in names)
    for what, length in (("a short post", len(text)), ("100,000 characters", 99_000)):
        longest = [{"text": f"{number} {(text * 50)[:length]}", "subjects": names} for number in range(5)]
        yield Figure(f"  {what} with a hundred subjects", 1e3 * _seconds(longest), "ms", at_most=1000)


def _seconds(posts: Sequence[Label]) -> float:
    """CPU seconds for each post, with an encoder that remembers none of them."""
    Encoder.packaged.cache_clear()
    pipeline = PostPipeline(PostModel.named("starter"))
    pipeline(Batch([b'{"text": "A warm bed", "subjects": ["bed"]}'], [None], [0.0]))
    batch = Batch(list(map(orjson.dumps, posts)), [None] * len(posts), [0.0] * len(posts))
    return cpu_seconds(partial(pipeline, batch)) / len(posts)
