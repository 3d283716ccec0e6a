"""The library, with its kernels loaded. The floor is making the results' objects from stored JSON."""

import gc
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec

from benchmarks.figures import dataset
from benchmarks.peer_scripts import crfsuite_qa
from benchmarks.peers import NETWORK, fasttext_models, peer_command
from benchmarks.timings.inputs import Inputs, graph, pairs, post_labels, posts
from benchmarks.timings.timing import Timing
from moodwire import PostModel, QAModel, UserGraph
from moodwire.posts.suggesting import suggest

_CASES = ("short", 1), ("short", 1000), ("short", 100_000), ("long", 1000), ("emoji", 1000), ("Chinese", 1000)
_SINGLES = 1000


def run(inputs: Inputs) -> Iterator[Timing]:
    yield from scoring(inputs)
    yield from answers(inputs)
    yield from users(inputs)
    yield from training(inputs)


def scoring(inputs: Inputs) -> Iterator[Timing]:
    for kind, count in _CASES:
        model, given = PostModel.load(inputs.model("posts", kind)), posts(kind, max(count, _SINGLES))
        texts = [post["text"] for post in given]
        work = partial(model.score, texts) if count > 1 else partial(_each, model.score, texts)
        peer = _peer("timed", "score", str(fasttext_models()), inputs.file("posts.jsonl", given))
        yield _timing(f"a post, of {count:,} {kind}", work, len(given), peer)


def answers(inputs: Inputs) -> Iterator[Timing]:
    label = crfsuite_qa.labeller(inputs.crfsuite)
    for kind, count in _CASES:
        count = min(count, 20_000)
        model, given = QAModel.load(inputs.model("qa", kind)), pairs(kind, max(count, _SINGLES))
        work = partial(model.score, given) if count > 1 else partial(_each, partial(_one_pair, model), given)
        peer = _seconds(partial(_each, label, given[:300]))[0] * len(given) / 300
        yield _timing(f"a Q&A pair, of {count:,} {kind}", work, len(given), peer)


def users(inputs: Inputs) -> Iterator[Timing]:
    for kind, count in (("sparse", 1), ("sparse", 1000), ("sparse", 500_000), ("hubs", 500_000)):
        links, labels = graph(kind, count)
        peer = _peer(
            "timed", "users", inputs.file("links", links), inputs.file("labels", labels), among=NETWORK
        )
        yield _timing(
            f"every user's side, from {count:,} links, {kind}", partial(_sides, links, labels), 1, peer
        )


def training(inputs: Inputs) -> Iterator[Timing]:
    fast = PostModel.named("fast")
    PostModel.train(post_labels(300), base=PostModel.train(post_labels(300)))
    for count in (1000, 43_000):
        labels = post_labels(count)
        peer = _peer("timed", "train", inputs.file("labels", labels))
        for title, options in {"training": {}, "adapting": {"base": fast}}.items():
            ours, clock = _seconds(partial(PostModel.train, labels, **options))  # type: ignore[arg-type]
            yield Timing(f"{title} on {count:,} posts", ours, peer, clock=clock)
    reviews = dataset("qa/hu-liu.train")
    QAModel.train(reviews[:10])
    ours, clock = _seconds(partial(QAModel.train, reviews))
    peer = _seconds(partial(crfsuite_qa.train, reviews, inputs.lexicon, inputs.folder))[0]
    yield Timing(f"training Q&A on {len(reviews)} reviews", ours, peer, clock=clock)
    labels = post_labels(43_000)
    texts = [label["text"] for label in labels]
    floor = _seconds(partial(fast.predict, texts))[0]
    works: dict[str, Callable[[], object]] = {
        "evaluating on": partial(fast.evaluate, labels),
        "suggesting 100 of": partial(suggest, texts, 100, fast),
    }
    for title, work in works.items():
        ours, clock = _seconds(work)
        yield Timing(f"{title} {len(labels):,} posts; the floor is scoring them", ours, None, floor, clock)


def _timing(title: str, work: Callable[[], Any], items: int, peer: float) -> Timing:
    results = work()
    stored = msgspec.json.encode(results)
    floor = _seconds(partial(msgspec.json.decode, stored, type=list.__class_getitem__(type(results[0]))))[0]
    return Timing(title, _seconds(work)[0] / items, peer / items, floor / items)


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    """CPU time and time by the clock: the least of as many runs as fit in half a second."""
    gc.freeze()  # So that the collector does not walk the inputs again and again.
    runs: list[tuple[float, float]] = []
    while sum(clock for _, clock in runs) < 0.5 and len(runs) < 20:
        cpu, clock = time.process_time(), time.perf_counter()
        work()
        runs.append((time.process_time() - cpu, time.perf_counter() - clock))
    gc.unfreeze()
    return min(runs)


def _peer(script: str, *arguments: str, among: tuple[str, ...] | None = None) -> float:
    command = peer_command(script, among) if among else peer_command(script)
    return float(subprocess.check_output([*command, *arguments]))


def _each(work: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    return list(map(work, items))


def _one_pair(model: QAModel, pair: Any) -> Any:
    return model.score([pair])[0]


def _sides(links: list[Any], labels: list[Any]) -> list[Any]:
    return UserGraph(links=links, labels=labels).score()
