"""What one post with 100 subjects costs a worker that has 300,000 linked users."""

import asyncio
import time
from collections.abc import Iterator

import orjson
import psutil

from benchmarks.figures import Figure
from benchmarks.users.crowd import Crowd, as_messages
from benchmarks.users.service import store_events, wait_until_idle
from benchmarks.worker.harness import Bench, new_bench
from stream_app.kafka.topics import KafkaTopic
from stream_app.local.worker import Worker

RERUNS = 10


def run() -> Iterator[Figure]:
    crowd = Crowd(300_000, time=time.time())
    with new_bench() as bench:
        table = KafkaTopic("wide.user-table", 1, compacted=True)
        asyncio.run(store_events(bench, table, crowd.table(1_500_000, posts=100_000, labels=100)))
        with bench.worker("posts,users", "wide", users_interval=0.1) as worker:
            post = {"user": "user1000", "text": "this is wonderful, I love it"}
            bench.load("wide.posts", [orjson.dumps(post)])
            wait_until_idle(worker.wait_until_ready())
            memory, seconds = measure(bench, worker, crowd)
            bench.load(
                "wide.posts", [orjson.dumps(post | {"id": 1, "subjects": [f"s{n}" for n in range(100)]})]
            )
            while len(worker.metrics().by("subject", "moodwire_users_by_sentiment")) < 100:
                worker.check()
                time.sleep(0.2)
            later_memory, later_seconds = measure(bench, worker, crowd)
    yield Figure("A worker with 300,000 users and 1.5 million links: memory", memory, "MB")
    yield Figure("  its growth after one post with 100 subjects", later_memory / memory - 1, at_most=0.1)
    yield Figure("  a rerun after 100 links, before that post", seconds, "s")
    yield Figure("  and after it, against that", later_seconds / seconds, "x", at_most=10)


def measure(bench: Bench, worker: Worker, crowd: Crowd) -> tuple[float, float]:
    """The highest resident memory after some reruns, in MB, and the mean time of one."""

    def total(name: str) -> float:
        return worker.metrics().total(name)

    seconds, count, memory = total("moodwire_bp_seconds_sum"), total("moodwire_bp_seconds_count"), 0
    for _ in range(RERUNS):
        events = total("moodwire_user_table_events")
        bench.load("wide.links", as_messages(crowd.links(100)))
        while total("moodwire_user_table_events") <= events:
            worker.check()
            time.sleep(0.1)
        memory = max(memory, psutil.Process(worker.process.pid).memory_info().rss)
    return memory / 1e6, (total("moodwire_bp_seconds_sum") - seconds) / (
        total("moodwire_bp_seconds_count") - count
    )
