"""`python -m benchmarks.soak`: a worker for each role, under traffic of every format from new users."""

import asyncio
import json
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import click
import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.formats.shapes import SHAPES
from benchmarks.traffic import READERS, Traffic, feed
from benchmarks.worker.harness import Bench
from stream_app.local.broker import local_broker
from stream_app.local.worker import Metrics, Worker
from stream_app.roles import ROLES
from stream_app.settings import Settings
from stream_app.settings.users import USERS_INTERVAL, USERS_MAX_EVENTS
from stream_app.settings.worker import DATA_DIR

# Half an hour's messages would take 30 GB. Any that went before they were read would show as not consumed.
_SMALL_DISK = {
    "log.retention.bytes": 2**30,
    "log.segment.bytes": 64 * 2**20,
    "log.retention.check.interval.ms": 10_000,
    "log.segment.delete.delay.ms": 1000,
    "log.cleaner.delete.retention.ms": 120_000,
    "log.cleaner.dedupe.buffer.size": 128 * 2**20,
}
_SOURCES = json.dumps({name: {"format": name, "id_prefix": f"{name}:"} for name in SHAPES})
_SAMPLE_SECONDS = 5
_SECONDS_TO_FINISH = 60


class Sample(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float
    lag: float
    events: float
    dropped: float
    consumed: float
    delay: float


@click.command(context_settings={"show_default": True})
@click.option("--minutes", default=30.0)
@click.option("--rate", default=20_000, help="Messages a second.")
@click.option("--cap", default=Settings()[USERS_MAX_EVENTS], help="Events in the user-link table.")
@click.option("--interval", default=float(Settings()[USERS_INTERVAL]), help="Seconds between reruns of BP.")
def main(minutes: float, rate: int, cap: int, interval: float) -> None:
    with local_broker(Settings()[DATA_DIR], properties=_SMALL_DISK) as broker, ExitStack() as running:
        bench = Bench(broker.address)
        starting = (
            bench.worker(role, "moodwire", users_max_events=cap, users_interval=interval, sources=_SOURCES)
            for role in ROLES
        )
        workers = [worker.wait_until_ready() for worker in list(map(running.enter_context, starting))]
        figures = list(soak(bench, workers, int(minutes * 60 * rate), rate))
    print(*figures, sep="\n")
    sys.exit(any(figure.missed for figure in figures))


def soak(bench: Bench, workers: Sequence[Worker], count: int, rate: int) -> Iterator[Figure]:
    start, samples = time.monotonic(), []
    with ThreadPoolExecutor(1) as pool:
        sending = feed(
            bench.settings,
            Traffic(0, users=None, erase_every=100_000, formats=True),
            rate,
            lambda sent: count - sent,
        )
        feeding = pool.submit(asyncio.run, sending)
        while not feeding.done():
            time.sleep(_SAMPLE_SECONDS)
            samples.append(_sample(workers, start))
            if len(samples) % 6 == 0:
                print(*(f"{name} {value:,.0f}" for name, value in samples[-1]._asdict().items()), flush=True)
        feeding.result()
    ended, last = time.monotonic(), _sample(workers, start)
    while (
        last.lag or last.consumed < count or last.delay > 30
    ) and time.monotonic() < ended + _SECONDS_TO_FINISH:
        time.sleep(0.5)
        last = _sample(workers, start)

    yield Figure(f"{count:,} messages for {', '.join(ROLES)}, sent at", count / (ended - start), "a second")
    yield Figure("  not consumed at the end", count - last.consumed, at_most=0)
    yield Figure("  lag at the end", last.lag, at_most=0)
    yield Figure("  the table's delay", last.delay, "s", at_most=30)
    yield Figure("  from the last message until then", time.monotonic() - ended, "s")
    yield Figure("  the largest lag on the way", max(sample.lag for sample in samples))
    yield Figure("  the workers' CPU", last.cpu_seconds / last.seconds, "cores")
    capped = [sample for sample in samples if sample.dropped]
    yield Figure(
        "  time at the table's cap", len(capped) and last.seconds - capped[0].seconds, "s", at_least=60
    )
    if len(capped) >= 5:
        fifths = np.array_split(np.array([sample.megabytes for sample in capped]), 5)
        for number, fifth in enumerate(fifths, 1):
            yield Figure(f"  resident memory in fifth {number} of that time: mean", fifth.mean(), "MB")
        yield Figure("  its peak", max(sample.megabytes for sample in samples), "MB")
        growth = 100 * (fifths[-1].mean() / fifths[1].mean() - 1)
        yield Figure("  its growth from the second fifth to the last", growth, "%", at_most=5)


def _sample(workers: Sequence[Worker], start: float) -> Sample:
    """Of all the workers together."""
    processes = [psutil.Process(worker.process.pid) for worker in workers]
    metrics = Metrics([sample for worker in workers for sample in _scrape(worker).samples])
    consumed = "moodwire_consumed_messages_total"
    return Sample(
        time.monotonic() - start,
        sum(process.memory_info().rss for process in processes) / 1e6,
        sum(sum(process.cpu_times()[:2]) for process in processes),
        metrics.total("moodwire_lag_messages"),
        metrics.total("moodwire_user_table_events"),
        metrics.total("moodwire_user_table_dropped_events_total", cause="cap"),
        sum(
            metrics.total(consumed, role=role, kafka_topic=f"moodwire.{kind}")
            for role, kind in (*READERS, *(("posts", name) for name in SHAPES))
            if role != "training"
        ),
        metrics.total("moodwire_user_table_delay_seconds"),
    )


def _scrape(worker: Worker) -> Metrics:
    while not (metrics := worker.metrics()).samples:
        worker.check()
    return metrics


if __name__ == "__main__":
    main()
