"""What trends add to the CPU time and the memory of a worker with the `fast` model."""

import time
from collections.abc import Iterator

import orjson
import psutil

from benchmarks.figures import Figure
from benchmarks.tweets import distinct_texts
from benchmarks.worker.harness import Bench, new_bench
from stream_app.roles import ROLES

BACKLOG, RATE, SUBJECTS, USERS = 2_000_000, 10_000, 6, 100_000


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from cost(bench, BACKLOG)


def cost(bench: Bench, count: int, prefix: str = "trends") -> Iterator[Figure]:
    bench.load(f"{prefix}.backlog", _posts(count))
    without, little = _drained(bench, prefix, count, trends=False)
    with_trends, memory = _drained(bench, prefix, count, trends=True)
    yield Figure("A worker with `fast` and every role but trends", count / without, "posts/CPU-s")
    yield Figure("  with trends too", count / with_trends, "posts/CPU-s")
    yield Figure("  the CPU time that they add", 100 * (with_trends / without - 1), "%", at_most=15)
    yield Figure(f"  the memory that they add, holding {count:,} posts", memory - little, "MB")


def _posts(count: int) -> Iterator[bytes]:
    """As if they had come at `RATE` a second until now, each on one subject."""
    start = time.time() - count / RATE
    for number, text in enumerate(distinct_texts(count)):
        post = {"id": str(number), "user": f"user{number * 7919 % USERS}", "text": text}
        yield orjson.dumps(post | {"time": start + number / RATE, "subjects": [f"brand{number % SUBJECTS}"]})


def _drained(bench: Bench, prefix: str, count: int, trends: bool) -> tuple[float, float]:
    """CPU seconds from when the worker first answers until all its results are out, and its memory in MB."""
    roles = ",".join(role for role in ROLES if trends or role != "trends")
    settings = {"posts_topic": f"{prefix}.backlog", "posts_model": "fast", "trends_from_posts": trends}
    with bench.worker(roles, f"{prefix}-{trends}", **settings) as worker:
        while not worker.get("/healthz")[0]:
            worker.check()
            time.sleep(0.02)
        process = psutil.Process(worker.process.pid)
        before = sum(process.cpu_times()[:2])
        wanted = {"moodwire_posts_total": count, "moodwire_user_table_events": count}
        wanted["moodwire_trends_held_posts"] = count * trends
        while (metrics := worker.metrics()) and any(
            metrics.total(name) < least for name, least in wanted.items()
        ):
            worker.check()
            time.sleep(0.5)
        return sum(process.cpu_times()[:2]) - before, process.memory_info().rss / 1e6
