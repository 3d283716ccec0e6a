"""Posts from Kafka to Kafka: throughput beside the peers, latency, and memory."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure
from benchmarks.peers import TRANSFORMERS, fasttext_models, peer_command, roberta_models
from benchmarks.tweets import distinct_posts
from benchmarks.worker.harness import Bench, new_bench

BACKLOG, STARTER_BACKLOG = 3_000_000, 50_000
PEER_SECONDS, SLOW_SECONDS = 6, 12
RATE = 10_000
WARM_SECONDS, MEASURED_SECONDS = 3, 12


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from _starter(bench)
        yield from _fast(bench)


def starter() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from _starter(bench)


def fast() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from _fast(bench)


def _starter(bench: Bench) -> Iterator[Figure]:
    bench.load("tweets", distinct_posts(STARTER_BACKLOG))
    worker = bench.worker("posts", "starter", posts_topic="tweets", posts_model="starter")
    ours = bench.drain(worker, "starter.post-sentiment", STARTER_BACKLOG, SLOW_SECONDS)
    yield Figure("Moodwire's starter: sentiment, emotions and topics", ours.per_cpu_second, "posts/CPU-s")
    yield Figure("  peak memory", ours.peak_memory, "MB", at_most=800)
    for way, name, target in (("transformers", "in transformers", 100), ("int8", "in int8, batched", 15)):
        sink = f"tweets.roberta-{way}"
        arguments = bench.address, "tweets", sink, way, str(roberta_models())
        peer = bench.peer([*peer_command("quix_roberta", TRANSFORMERS), *arguments])
        rate = bench.drain(peer, sink, STARTER_BACKLOG, SLOW_SECONDS).per_cpu_second
        yield Figure(f"Quix Streams with roberta-base {name}: sentiment alone", rate, "posts/CPU-s")
        yield Figure("  the starter against it", ours.per_cpu_second / rate, "x", at_least=target)
    yield from _latency(bench, "starter", round(ours.per_cpu_second / 2), at_most=250)


def _fast(bench: Bench) -> Iterator[Figure]:
    bench.load("backlog", distinct_posts(BACKLOG))
    ours = bench.drain(bench.worker("posts", "ours", posts_topic="backlog"), "ours.post-sentiment", BACKLOG)
    yield Figure("Moodwire's fast: sentiment, emotions and topics", ours.per_cpu_second, "posts/CPU-s")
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
        yield Figure("  fast against it", ours.per_cpu_second / rate, "x", at_least=target)
    yield from _latency(bench, "fast", RATE, at_most=50)


def quix(bench: Bench, source: str, model: str = "fasttext") -> float:
    """Quix Streams' posts per CPU-second on a backlog, which should last it for `PEER_SECONDS`."""
    sink = f"{source}.quix-{model}"
    command = [*peer_command("quix"), bench.address, source, sink, model, str(fasttext_models())]
    return bench.drain(bench.peer(command), sink, bench.loaded[source], PEER_SECONDS).per_cpu_second


def plain_faust(bench: Bench, source: str) -> float:
    sink = f"{source}.faust"
    command = [sys.executable, "-m", "benchmarks.peer_scripts.plain_faust", bench.address, source, sink]
    return bench.drain(bench.peer(command), sink, bench.loaded[source], PEER_SECONDS).per_cpu_second


def _latency(bench: Bench, model: str, rate: int, at_most: float) -> Iterator[Figure]:
    posts, prefix = list(distinct_posts(rate * (WARM_SECONDS + MEASURED_SECONDS))), f"live-{model}"
    with bench.worker("posts", prefix, posts_model=model) as worker:
        worker.wait_until_ready()
        seconds = bench.latencies(f"{prefix}.posts", f"{prefix}.post-sentiment", posts, rate)
    median, p99 = np.quantile(1000 * seconds[rate * WARM_SECONDS :], [0.5, 0.99], method="higher")
    yield Figure(f"{model}, produce to result at {rate:,} posts a second: median", median, "ms")
    yield Figure("  99th percentile", p99, "ms", at_most=at_most)
