"""The users role on real Kafka: throughput, and memory, recovery and latency on a million users."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import psutil

from benchmarks.figures import Figure
from benchmarks.tweets import distinct_posts
from benchmarks.users.crowd import Crowd, as_messages
from benchmarks.worker import quix
from benchmarks.worker.harness import Bench, new_bench
from moodwire.numerics.kernels import Doubles
from moodwire.users.table.events import Events
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.reading import reader, take
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.local.worker import Worker
from stream_app.roles import ROLES
from stream_app.roles.users.store import as_segments

BACKLOG = 2_000_000
EVENTS_A_SECOND, PROBES_A_SECOND, PROBE_SECONDS = 1000, 20, 30


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from throughput(bench)
    for subjects, posts in ((1, 500_000), (10, 100_000)):
        with new_bench() as bench:
            yield from large_graph(bench, 1_000_000, subjects, posts, most_megabytes=2000, most_recovery=60)


def largest_graph(users: int = 5_000_000) -> Iterator[Figure]:
    """This takes several minutes, and 5 GB of disk."""
    with new_bench() as bench:
        yield from large_graph(bench, users, 1, users // 2, most_megabytes=4000, most_recovery=None)


def throughput(bench: Bench) -> Iterator[Figure]:
    """The work counts until the last user result is out."""
    crowd = Crowd(200_000, time=time.time())
    bench.load("links.labels", as_messages(crowd.labels(2000)))
    bench.load(
        "links.links", (link for _ in range(BACKLOG // 1000) for link in as_messages(crowd.links(1000)))
    )
    bench.load("backlog", distinct_posts(BACKLOG))
    alone = bench.worker("posts", "alone", posts_topic="backlog", users_from_posts=False)
    posts = bench.drain(alone, "alone.post-sentiment", BACKLOG).per_cpu_second
    links = BACKLOG / cpu_until_settled(bench.worker("users", "links"), BACKLOG)
    both = BACKLOG / cpu_until_settled(bench.worker(",".join(ROLES), "both", posts_topic="backlog"), BACKLOG)
    peer = quix(bench, "backlog")
    yield Figure("Links from Kafka to user results", links, "links/CPU-s")
    yield Figure("  posts, with the posts role alone", posts, "posts/CPU-s")
    yield Figure("  links against posts", links / posts, "x", at_least=1)
    yield Figure("Posts that each have a user, in a default worker with every role", both, "posts/CPU-s")
    yield Figure("  Quix Streams with fastText", peer, "posts/CPU-s")
    yield Figure("  Moodwire against it", both / peer, "x", at_least=2.5)


def cpu_until_settled(program: AbstractContextManager[Worker], events: float) -> float:
    """From when the worker first answers on HTTP, before it has consumed anything, until it is idle."""
    with program as worker:
        while not worker.get("/healthz")[0]:
            worker.check()
            time.sleep(0.02)
        process = psutil.Process(worker.process.pid)
        before = sum(process.cpu_times()[:2])
        while worker.metrics().total("moodwire_user_table_events") < events:
            worker.check()
            time.sleep(0.5)
        wait_until_idle(worker)
        return float(sum(process.cpu_times()[:2]) - before)


def wait_until_idle(worker: Worker) -> None:
    process = psutil.Process(worker.process.pid)
    while process.cpu_percent(interval=2) > 5:
        worker.check()


def large_graph(
    bench: Bench, users: int, subjects: int, posts: int, most_megabytes: float, most_recovery: float | None
) -> Iterator[Figure]:
    """Ten links for each user. The bounds are out of the way, so that the table holds them all."""
    crowd = Crowd(users, subjects, time=time.time())
    worker = partial(bench.worker, "users", "large", users_max_events=20 * users, users_memory_mb=16_000)
    table = KafkaTopic("large.user-table", 1, compacted=True)
    asyncio.run(store_events(bench, table, crowd.table(10 * crowd.users, posts, labels=5000)))
    with worker() as first:
        wait_until_idle(first.wait_until_ready())
        seconds = asyncio.run(probe(bench, crowd))
        peak = peak_memory(first)
        first.process.kill()
    started = time.monotonic()
    with worker() as second:
        second.wait_until_ready()
        used = sum(psutil.Process(second.process.pid).cpu_times()[:2])
        recovery, peak = time.monotonic() - started, max(peak, peak_memory(second))
    size = f"{users / 1e6:g}M users, {users / 1e5:g}M links, {subjects} x {posts:,} posts"
    yield Figure(f"{size}: peak memory", peak, "MB", at_most=most_megabytes)
    yield Figure("  from a kill until a new worker is ready", recovery, "s", at_most=most_recovery)
    yield Figure("  the new worker's CPU time until then", used, "CPU-s")
    yield Figure("  from a link to its result: median", float(np.median(seconds)), "s")
    yield Figure("  99th percentile", float(np.quantile(seconds, 0.99, method="higher")), "s", at_most=3)


def peak_memory(worker: Worker) -> float:
    """Linux's high-water mark of resident memory."""
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


async def store_events(bench: Bench, topic: KafkaTopic, parts: Iterable[Events]) -> None:
    limits = await ensure_topics(bench.settings, [topic])
    async with connected(new_producer(bench.settings), bench.settings) as producer:
        sender = Sender(producer, limits)
        for events in parts:
            await sender.deliver(topic.name, as_segments(events, sender.room(topic.name)), 0)


async def probe(bench: Bench, crowd: Crowd) -> Doubles:
    """Amid other links, new users follow and repost a hub. Time each until it has all its results."""
    count = PROBES_A_SECOND * PROBE_SECONDS
    waiting = {(subject, f"probe{number}"): number for subject in crowd.subjects for number in range(count)}
    arrived = np.zeros(count)
    limits = await ensure_topics(bench.settings, [KafkaTopic("large.links")])
    async with (
        connected(new_producer(bench.settings), bench.settings) as producer,
        reader(bench.settings, "large.user-sentiment", from_start=False) as results,
    ):
        sender, start, sent = Sender(producer, limits), time.monotonic(), 0
        while waiting and time.monotonic() < start + 2 * PROBE_SECONDS:
            while sent < min(count, (time.monotonic() - start) * PROBES_A_SECOND):
                links = as_messages(crowd.links(EVENTS_A_SECOND // PROBES_A_SECOND))
                links += [
                    orjson.dumps({"source": f"probe{sent}", "target": "user0", "type": type})
                    for type in ("follow", "repost")
                ]
                await sender.send("large.links", Messages([None] * len(links), links))
                sent += 1
            for batch in await take(results, (), 0.01):
                for key in batch.keys:
                    if (
                        key
                        and b"probe" in key
                        and (number := waiting.pop(tuple(orjson.loads(key)), None)) is not None
                    ):
                        arrived[number] = time.monotonic() - start
    arrived[list(waiting.values())] = np.inf
    return np.asarray(arrived - np.arange(count) / PROBES_A_SECOND)
