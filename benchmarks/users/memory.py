"""A worker with every role, limited to 2 GB, takes 10 million new users."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.figures import Figure
from benchmarks.users.service import peak_memory, store_events
from benchmarks.worker.harness import new_bench
from moodwire.users.table.events import FULL_SCORE, ROW, EventKind, Events
from moodwire.users.table.names import hashes_of
from stream_app.kafka.topics import KafkaTopic
from stream_app.local.worker import MOODWIRE
from stream_app.roles.users import memory

LIMIT = 2 * 10**9
AUTHORS, LINKS = 2_000_000, 4_000_000
_POSTS_AT_A_TIME = 10_000


def run() -> Iterator[Figure]:
    """Each post brings a new author, and each link two new users. The posts come already scored."""
    with new_bench() as bench, limited_group() as group:
        asyncio.run(store_events(bench, KafkaTopic("full.user-evidence", 1), scored_posts()))
        bench.load(
            "full.links", (b'{"source":"a%d","target":"b%d","type":"follow"}' % (n, n) for n in range(LINKS))
        )
        if group:
            command = "sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh", *MOODWIRE, "worker"
            program = bench.program(command, "full")
        else:
            print("  No control group could be made, so the worker is given the bound that 2 GB leads to.")
            with patch.object(memory, "memory_limit", return_value=LIMIT):
                megabytes = int(memory.table_memory(bench.settings) / memory.MB)
            program = bench.program((*MOODWIRE, "worker"), "full", users_memory_mb=megabytes)
        with program as worker:
            kept = dropped = users = 0.0
            while kept + dropped < AUTHORS + LINKS:
                time.sleep(1)
                worker.check()
                metrics = worker.metrics()
                kept, users = metrics.total("moodwire_user_table_events"), metrics.total("moodwire_users")
                dropped = metrics.total("moodwire_user_table_dropped_events_total", cause="memory")
            peak, said = peak_memory(worker), "has dropped its oldest events" in worker.log
    yield Figure(
        "Limited to 2 GB, every role, 10 million new users: peak memory", peak, "MB", at_most=LIMIT / 1e6
    )
    yield Figure("  users still in the table", users)
    yield Figure("  events counted as dropped", dropped)
    yield Figure("  the log says so", said, at_least=1)


def scored_posts() -> Iterator[Events]:
    random, start = np.random.default_rng(0), time.time() - 3600
    for first in range(0, AUTHORS, _POSTS_AT_A_TIME):
        numbers = first + np.arange(_POSTS_AT_A_TIME)
        names = [*(f"author{number}" for number in numbers.tolist()), '["acme","overall"]']
        rows = np.zeros(len(numbers), ROW)
        rows["key"] = random.integers(2**64, size=len(rows), dtype=np.uint64)
        rows["time"], rows["kind"] = start + numbers / 1000, EventKind.POST
        rows["source"], rows["target"] = np.arange(len(rows)), len(rows)
        rows["score"] = random.integers(-FULL_SCORE, FULL_SCORE, len(rows))
        yield Events(rows, names, hashes_of(names))


@contextmanager
def limited_group() -> Iterator[Path | None]:
    """A control group inside this process's own, with the memory limit. None if the machine allows none."""
    group = None
    with suppress(OSError, StopIteration):
        limit_file = next(file for file in memory.limit_files(Path("/")) if file.exists())
        folder = limit_file.with_name(f"moodwire-bench-{os.getpid()}")
        folder.mkdir()
        try:
            (folder / limit_file.name).write_text(str(LIMIT))
            group = folder
        except OSError:
            folder.rmdir()
    try:
        yield group
    finally:
        while group and (group / "cgroup.procs").read_text():
            time.sleep(0.1)
        if group:
            group.rmdir()
