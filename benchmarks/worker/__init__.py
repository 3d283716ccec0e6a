"""Posts from Kafka to Kafka: throughput beside the peers, latency, and memory."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure
from benchmarks.peers import fasttext_models, peer_command
from benchmarks.tweets import distinct_posts
from benchmarks.worker.harness import Bench, new_bench

BACKLOG = 5_000_000
PEER_SECONDS = 8
RATE = 10_000
WARM_SECONDS, MEASURED_SECONDS = 3, 20


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from throughput(bench)
        yield from latency(bench)


def throughput(bench: Bench) -> Iterator[Figure]:
    bench.load("backlog", distinct_posts(BACKLOG))
    ours = bench.drain(bench.worker("posts", "ours", posts_topic="backlog"), "ours.post-sentiment", BACKLOG)
    yield Figure("Moodwire: sentiment, emotions and topics", ours.per_cpu_second, "posts/CPU-s")
    yield Figure("  by the clock, with the broker on the same machine", ours.per_second, "posts/s")
    yield Figure(f"  peak memory, draining {BACKLOG:,} posts", ours.peak_memory, "MB", at_most=500)
    yield Figure("  its growth from the second fifth to the last", ours.memory_growth, "MB", at_most=25)
    alone = bench.worker("posts", "alone", posts_topic="backlog", users_from_posts=False)
    rate = bench.drain(alone, "alone.post-sentiment", BACKLOG, PEER_SECONDS).per_cpu_second
    yield Figure("  without passing each post's evidence to the users role", rate, "posts/CPU-s")
    peers = [
        ("Quix Streams with fastText: sentiment and emotions", quix(bench, "backlog", "fasttext"), 3),
        ("Quix Streams with fastText: sentiment alone", quix(bench, "backlog", "fasttext-sentiment"), None),
        ("Quix Streams with VADER: sentiment alone", quix(bench, "backlog", "vader"), None),
        ("A plain Faust agent, with no model", plain_faust(bench, "backlog"), None),
    ]
    for name, rate, target in peers:
        yield Figure(name, rate, "posts/CPU-s")
        yield Figure("  Moodwire against it", ours.per_cpu_second / rate, "x", at_least=target)


def quix(bench: Bench, source: str, model: str = "fasttext") -> float:
    """Quix Streams' posts per CPU-second on a backlog, which should last it for `PEER_SECONDS`."""
    sink = f"{source}.quix-{model}"
    command = [*peer_command("quix"), bench.address, source, sink, model, str(fasttext_models())]
    return bench.drain(bench.peer(command), sink, bench.loaded[source], PEER_SECONDS).per_cpu_second


def plain_faust(bench: Bench, source: str) -> float:
    sink = f"{source}.faust"
    command = [sys.executable, "-m", "benchmarks.peer_scripts.plain_faust", bench.address, source, sink]
    return bench.drain(bench.peer(command), sink, bench.loaded[source], PEER_SECONDS).per_cpu_second


def latency(bench: Bench) -> Iterator[Figure]:
    posts = list(distinct_posts(RATE * (WARM_SECONDS + MEASURED_SECONDS)))
    with bench.worker("posts", "live") as worker:
        worker.wait_until_ready()
        seconds = bench.latencies("live.posts", "live.post-sentiment", posts, RATE)[RATE * WARM_SECONDS :]
    median, p99 = np.quantile(1000 * seconds, [0.5, 0.99], method="higher")
    yield Figure(f"Produce to result at {RATE:,} posts a second: median", median, "ms")
    yield Figure("  99th percentile", p99, "ms", at_most=50)
