"""A worker's memory on a million Markdown posts."""

from collections.abc import Iterator

import orjson

from benchmarks.figures import Figure
from benchmarks.tweets import distinct_posts
from benchmarks.worker.harness import Bench, new_bench

# Growth is measured from the second fifth of the backlog to the last, which are a million posts apart.
_BACKLOG = 1_670_000


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from growth(bench)


def growth(bench: Bench, prefix: str = "markdown") -> Iterator[Figure]:
    posts = map(orjson.loads, distinct_posts(_BACKLOG))
    marked = (post | {"text": f"**Note:** {post['text']}", "format": "markdown"} for post in posts)
    bench.load(f"{prefix}.posts", map(orjson.dumps, marked))
    worker = bench.worker("posts", prefix, posts_model="fast", users_from_posts=False)
    drain = bench.drain(worker, f"{prefix}.post-sentiment", _BACKLOG)
    yield Figure("Markdown posts, Kafka to Kafka", drain.per_cpu_second, "posts/CPU-s")
    yield Figure("  peak memory", drain.peak_memory, "MB")
    yield Figure("  its growth over a million posts", drain.memory_growth, "MB", at_most=25)
