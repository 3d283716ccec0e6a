"""What the largest retraining costs, and what a retraining and a swap do to serving."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np
import orjson
import psutil

from benchmarks.figures import Figure, dataset
from benchmarks.training.quality import drawn, signed
from benchmarks.tweets import distinct_posts, distinct_texts
from benchmarks.worker.harness import Bench, new_bench
from moodwire.ingest.reading import Reader, from_python
from moodwire.messages.batch import Batch
from moodwire.messages.labels import Label
from moodwire.messages.posts import Post
from moodwire.retraining.rows import label_rows, sample_rows
from moodwire.storage import model_folder
from stream_app.local.worker import Worker
from stream_app.model_store.catalogue import Catalogue, Decision
from stream_app.model_store.store import connect_store
from stream_app.roles.retraining.child import TrainingResult, TrainingTask, train_in_child
from stream_app.settings.definition import PREFIX

LABELS, SAMPLE = 100_000, 20_000
RATE, WARM_SECONDS, CALM_SECONDS, MEASURED_SECONDS = 10_000, 3, 12, 45


def cost() -> Iterator[Figure]:
    """The worker's own child, from its start to its end, with both heads to train and a full sample."""
    # All 100,000 have a sentiment, and the comments have emotions too. A word of its own in every text makes
    # it new to the model, as a team's would be, and gives the vocabulary 10,000 more words.
    posts = [
        post for name in ("goemotions", "semeval", "vader-ratings") for post in dataset(f"posts/{name}.train")
    ]
    values = [
        orjson.dumps(post | {"id": row, "text": f"{post['text']} zq{row % 10_000}x"})
        for row, post in enumerate(posts[:LABELS])
    ]
    entries, _ = Reader(Label)(Batch(values, [None] * LABELS, [time.time()] * LABELS))
    rows = [row for entry in entries for row in label_rows(entry, entry.time)]
    rows += sample_rows(from_python(Post, ({"text": text} for text in distinct_texts(SAMPLE))))
    used = {"seconds": 0.0, "bytes": 0.0}

    async def watched() -> TrainingResult:
        task = TrainingTask("posts", str(model_folder("fast", "posts")), None, None, True, True, 0)
        training = asyncio.create_task(train_in_child(task, rows, 1800))
        while not training.done():
            for child in psutil.Process().children():
                with suppress(psutil.Error):
                    used["seconds"] = max(used["seconds"], sum(child.cpu_times()[:2]))
                    used["bytes"] = max(used["bytes"], child.memory_info().rss)
            await asyncio.sleep(0.01)
        return await training

    report = asyncio.run(watched()).report
    assert len(report.heads) == 2, report.reason
    yield Figure(
        f"A retraining on {LABELS:,} labelled posts ({report.outcome})", used["seconds"], "CPU-s", at_most=60
    )
    yield Figure("  its peak memory", used["bytes"] / 1e9, "GB", at_most=1.5)


def swap() -> Iterator[Figure]:
    """Two workers. The labels are sent beforehand, and the retraining is asked for under load."""
    posts = list(distinct_posts(RATE * (WARM_SECONDS + CALM_SECONDS + MEASURED_SECONDS)))
    with new_bench() as bench, ExitStack() as stack:
        workers = [stack.enter_context(bench.worker(only, "live")) for only in ("posts,qa,training", "posts")]
        for worker in workers:
            worker.wait_until_ready()
        bench.load("live.labels", map(orjson.dumps, drawn(signed("train"), 5_000, 0)))
        moments: list[float] = []
        retraining = threading.Timer(
            WARM_SECONDS + CALM_SECONDS, lambda: moments.extend(_retrain(bench, workers))
        )
        retraining.start()
        started = time.time()
        seconds = bench.latencies("live.posts", "live.post-sentiment", posts, RATE)
        retraining.join()
    asked, promoted, served = (moment - started for moment in moments)
    before = seconds[WARM_SECONDS * RATE : int(asked * RATE)]
    during = seconds[int(asked * RATE) : int((served + 1) * RATE)]
    yield Figure(f"At {RATE:,} posts a second: posts with no result", int(np.isinf(seconds).sum()), at_most=0)
    yield Figure("  from the request until the last swap", served - asked, "s", at_most=MEASURED_SECONDS - 2)
    yield Figure(
        "  99th percentile of latency in that time",
        1000 * np.quantile(during, 0.99, method="higher"),
        "ms",
        at_most=100,
    )
    yield Figure("    and before it, for comparison", 1000 * np.quantile(before, 0.99, method="higher"), "ms")
    yield Figure("  from the promotion until both workers serve it", served - promoted, "s", at_most=10)


def _retrain(bench: Bench, workers: list[Worker]) -> tuple[float, float, float]:
    def ask(catalogue: Catalogue) -> None:
        catalogue.history("posts").requests += 1

    async def decided() -> Decision:
        async with connect_store(bench.settings.replace({PREFIX: "live"})) as store:
            await store.change(ask)
            while not (decisions := (await store.read()).history("posts").decisions):
                await asyncio.sleep(0.25)
            return decisions[0]

    asked, decision = time.time(), asyncio.run(decided())
    assert decision.report.outcome == "promoted", decision.report.reason
    while not all(f"Now serving {decision.version}" in worker.log for worker in workers):
        assert time.time() < decision.time + 120, "a worker never swapped"
        time.sleep(0.05)
    return asked, decision.time, time.time()
