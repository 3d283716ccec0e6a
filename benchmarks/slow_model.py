"""How a worker behaves when its model takes 2 ms a post. `python -m benchmarks.slow_model` is that worker."""

import os
import sys
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure
from benchmarks.tweets import distinct_posts
from benchmarks.worker.harness import Bench, new_bench
from moodwire.messages.batch import Batch
from moodwire.posts.pipeline import PostPipeline, ScoredPosts
from stream_app.cli.worker import serve
from stream_app.roles import qa
from stream_app.roles.posts import role as posts
from stream_app.settings import load_settings

SECONDS_A_POST = 0.002
BACKLOG = 100_000
PAIRS_A_SECOND, MEASURED_SECONDS = 20, 10
WORKER = sys.executable, "-m", "benchmarks.slow_model"


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from with_a_backlog(bench)
        yield from at_half_load(bench)


def with_a_backlog(bench: Bench) -> Iterator[Figure]:
    bench.load("slow.posts", distinct_posts(BACKLOG))
    with bench.program(WORKER, "slow", posts_model="fast") as worker:
        worker.wait_until_ready()
        bench.wait_for("slow.post-sentiment", 1, worker)
        waits = []
        for _ in range(200):
            start = time.monotonic()
            if worker.get("/healthz")[0] != 200:
                raise RuntimeError(f"/healthz failed: {worker.log}")
            waits.append(time.monotonic() - start)
            time.sleep(0.02)
        yield Figure("With a backlog: the slowest of 200 /healthz", 1000 * max(waits), "ms", at_most=100)

        pair = b'{"id": "%d", "question": "Any good?", "answer": "The screen is great."}'
        pairs = [pair % number for number in range(PAIRS_A_SECOND * MEASURED_SECONDS)]
        seconds = bench.latencies("slow.qa", "slow.qa-sentiment", pairs, PAIRS_A_SECOND)
        yield Figure("  a Q&A pair in the same worker: 99th percentile", _p99(seconds), "ms", at_most=1000)

        start = time.monotonic()
        worker.process.terminate()
        worker.process.wait()
        yield Figure("  from SIGTERM until the worker has left", time.monotonic() - start, "s", at_most=10)


def at_half_load(bench: Bench) -> Iterator[Figure]:
    rate = round(0.5 / SECONDS_A_POST)
    messages = list(distinct_posts(rate * MEASURED_SECONDS))
    with bench.program(WORKER, "half", posts_model="fast") as worker:
        worker.wait_until_ready()
        seconds = bench.latencies("half.posts", "half.post-sentiment", messages, rate)
    yield Figure(f"At half load, {rate} posts a second: 99th percentile", _p99(seconds), "ms", at_most=250)


def _p99(seconds: np.typing.ArrayLike) -> float:
    return 1000 * float(np.quantile(np.asarray(seconds), 0.99, method="higher"))


class SlowPipeline(PostPipeline):
    """Spends its extra time in Python, holding the GIL, which is the worst case for the event loop."""

    def __call__(self, batch: Batch) -> ScoredPosts:
        until = time.thread_time() + SECONDS_A_POST * len(batch.values)
        while time.thread_time() < until:
            pass
        return super().__call__(batch)


if __name__ == "__main__":
    usual = vars(posts)["post_pipeline"]
    vars(posts)["post_pipeline"] = lambda *arguments: SlowPipeline(usual(*arguments).model)
    serve([posts.build, qa.build], load_settings({}, os.environ))
