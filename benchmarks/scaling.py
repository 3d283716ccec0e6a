"""`python -m benchmarks.scaling`: one backlog drained by 1, 2 and 4 workers, and through a slow broker."""

import asyncio
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import click
import psutil

from benchmarks.chaos.checker import last_results, messages_in, published_users, users_that_differ
from benchmarks.figures import Figure
from benchmarks.traffic import Traffic, feed
from benchmarks.worker.harness import Bench
from moodwire.errors import MoodwireError
from stream_app.local.broker import Broker, local_broker
from stream_app.local.worker import Worker
from stream_app.settings import Settings
from stream_app.settings.kafka import PREFIX
from stream_app.settings.worker import DATA_DIR

_PATIENCE_SECONDS = 900


@click.command(context_settings={"show_default": True})
@click.option("--messages", default=2_500_000, help="The size of the backlog.")
@click.option("--one-core", is_flag=True, help="Keep the workers on one core, however many they are.")
def main(messages: int, one_core: bool) -> None:
    missed = False
    with local_broker(Settings()[DATA_DIR]) as broker:
        bench = Bench(broker.address)
        sent = asyncio.run(feed(bench.settings, Traffic(0, 20_000), 200_000, lambda sent: messages - sent))
        bench.loaded.update(sent)
        if one_core:
            psutil.Process().cpu_affinity([0])  # They inherit it.
        for figures in (scale_out(bench, broker), slow_broker(bench, broker)):
            for figure in figures:
                print(figure, flush=True)
                missed |= figure.missed
    sys.exit(missed)


def scale_out(bench: Bench, broker: Broker) -> Iterator[Figure]:
    costs = {}
    for count in (1, 2, 4):
        with ExitStack() as stack:
            workers = _start(stack, bench, "posts", f"by{count}", count)
            before = _cpu_seconds(broker.process.pid)
            costs[count] = _microseconds_each(workers, bench.loaded["posts"])
            brokers = 1e6 * (_cpu_seconds(broker.process.pid) - before) / bench.loaded["posts"]
            memory = max(psutil.Process(each.process.pid).memory_info().rss for each in workers) / 1e6
        yield Figure(
            f"{bench.loaded['posts']:,} posts by {count} workers: their CPU", costs[count], "us a post"
        )
        yield Figure("  the broker's", brokers, "us a post")
        yield Figure("  the largest worker's memory", memory, "MB")
        with ExitStack() as stack:
            _drain_the_rest(bench, _start(stack, bench, "users,qa", f"by{count}", count))
        if count > 1:
            yield Figure(
                "  CPU a post, against one worker", 100 * (costs[count] / costs[1] - 1), "%", -15, 15
            )
            yield Figure(
                "  results of posts, pairs and users that differ", _differences(bench, count), at_most=0
            )


def slow_broker(bench: Bench, broker: Broker) -> Iterator[Figure]:
    """For half a minute of a backlog, the broker runs for a tenth of each two seconds."""
    with ExitStack() as stack:
        [worker] = _start(stack, bench, "posts", "slow", 1)
        while _consumed([worker]) < bench.loaded["posts"] / 10:
            time.sleep(0.1)
        process, sizes, unhealthy = psutil.Process(worker.process.pid), [], 0
        for _ in range(15):
            sizes.append(process.memory_info().rss / 1e6)
            broker.process.send_signal(signal.SIGSTOP)
            time.sleep(1.8)
            unhealthy += worker.get("/healthz")[0] != 200
            broker.process.send_signal(signal.SIGCONT)
            time.sleep(0.2)
        yield Figure("With a slow broker: the worker's growth", max(sizes) - sizes[0], "MB", at_most=25)
        yield Figure("  posts left waiting in Kafka", bench.loaded["posts"] - _consumed([worker]), at_least=1)
        yield Figure("  failures of /healthz", unhealthy, at_most=0)


def _start(stack: ExitStack, bench: Bench, roles: str, prefix: str, count: int) -> list[Worker]:
    inputs = {f"{kind}_topic": f"moodwire.{kind}" for kind in bench.loaded}
    starting = (bench.worker(roles, prefix, **inputs, users_partitions=count) for _ in range(count))
    return [worker.wait_until_ready() for worker in list(map(stack.enter_context, starting))]


def _microseconds_each(workers: Sequence[Worker], count: int) -> float:
    """From when all have joined the group until the backlog is gone."""

    def used() -> float:
        return sum(_cpu_seconds(worker.process.pid) for worker in workers)

    first, before = _consumed(workers), used()
    _wait_for(workers, count)
    return 1e6 * (used() - before) / (_consumed(workers) - first)


def _drain_the_rest(bench: Bench, workers: Sequence[Worker]) -> None:
    _wait_for(workers, bench.loaded.total() - bench.loaded["posts"])
    reruns = -1.0
    while reruns < (reruns := sum(each.metrics().total("moodwire_bp_seconds_count") for each in workers)):
        time.sleep(10)


def _differences(bench: Bench, count: int) -> int:
    one, many = (bench.settings.replace({PREFIX: f"by{each}"}) for each in (1, count))
    differences = users_that_differ(published_users(one), published_users(many))
    for ending in ("post-sentiment", "qa-sentiment"):
        ours, theirs = (last_results(messages_in(each, f"{each[PREFIX]}.{ending}")) for each in (one, many))
        differences += len(ours ^ theirs)
    return differences


def _wait_for(workers: Sequence[Worker], count: int) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _consumed(workers) < count:
        if time.monotonic() > deadline:
            raise MoodwireError(f"the backlog was not drained: {workers[0].log}")
        time.sleep(0.5)


def _consumed(workers: Sequence[Worker]) -> float:
    """Of the inputs, which alone have the prefix moodwire."""
    total = 0.0
    for worker in workers:
        worker.check()
        counts = worker.metrics().by("kafka_topic", "moodwire_consumed_messages_total")
        total += sum(count for topic, count in counts.items() if topic.startswith("moodwire."))
    return total


def _cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


if __name__ == "__main__":
    main()
