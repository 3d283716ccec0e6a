"""One run: traffic, faults one after another, and the verdict."""

import asyncio
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from benchmarks.chaos.checker import (
    USER_MARGIN,
    Checker,
    published_users,
    published_windows,
    users_that_differ,
)
from benchmarks.chaos.faults import WORKERS, Faults
from benchmarks.chaos.fleet import Fleet
from benchmarks.chaos.proxy import proxied_cluster
from benchmarks.figures import Figure
from benchmarks.traffic import READERS, Traffic, feed
from moodwire.errors import MoodwireError
from moodwire.storage import Stored, model_folder
from stream_app.local.tether import scratch_folder
from stream_app.roles import ROLES
from stream_app.settings import Settings
from stream_app.settings.worker import DATA_DIR, STALL_SECONDS

# The brokers notice a loss among them in 4 s and not 9, which only shortens the run.
# They take any timestamp, as Kafka 3 does.
_BROKERS = {
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "log.message.timestamp.after.max.ms": 2**62,
}
_SECONDS_BETWEEN_ERASURES = 10


@dataclass(frozen=True)
class Plan:
    """Traffic goes on until there have been both so many faults and so many messages."""

    faults: int = 100
    messages: int = 5_000_000
    rate: int = 2500
    users: int = 5000
    session_timeout_ms: int = 10_000
    request_timeout_ms: int = 40_000
    retrain_interval: int = 120
    model: str = "fast"
    seed: int = 0
    minutes: float = math.inf
    """No fault is begun after so long."""


def run(plan: Plan, say: Callable[[str], None]) -> Iterator[Figure]:
    environment = {
        "MOODWIRE_SESSION_TIMEOUT_MS": str(plan.session_timeout_ms),
        "MOODWIRE_REQUEST_TIMEOUT_MS": str(plan.request_timeout_ms),
        "MOODWIRE_USERS_INTERVAL": "3",
        "MOODWIRE_TRENDS_PARTITIONS": str(WORKERS),
        "MOODWIRE_TRENDS_MAX_POSTS": str(4 * max(plan.messages, Plan.messages)),
        "MOODWIRE_POSTS_MODEL": plan.model,
        "MOODWIRE_QA_MODEL": plan.model,
        # Trainings run and are killed, but the labels are noise and no posts are sampled. So no new model
        # is promoted, and results can be compared.
        "MOODWIRE_RETRAIN_INTERVAL": str(plan.retrain_interval),
        "MOODWIRE_TRAINING_SAMPLE": "0",
    }
    with (
        proxied_cluster(Settings()[DATA_DIR], 3, _BROKERS) as (brokers, proxies),
        scratch_folder() as folder,
        closing(Fleet(brokers, proxies, environment)) as fleet,
    ):
        model = Stored.load(model_folder(plan.model, "posts"))
        twins = _twins(model, folder)
        checker, faults = Checker(folder, plan.model), Faults(fleet, Random(plan.seed), twins)
        for _ in range(WORKERS):
            fleet.add()
        fleet.wait_until_ready()
        sent = _inject(plan, fleet, faults, checker, say)
        fleet.wait(lambda: _all_committed(fleet, sent), "all input to be committed")

        yield Figure("Faults", faults.injected, at_least=plan.faults)
        yield Figure(f"Messages for {', '.join(ROLES)}", sent.total())
        yield Figure(
            "From a kill until all partitions move: the longest",
            max(faults.takeovers, default=0),
            "s",
            at_most=30,
        )
        yield Figure(
            "From SIGTERM until the worker has left: the longest",
            max(faults.drains, default=0),
            "s",
            at_most=10,
        )
        yield Figure(
            "From a fault of the connections until all roles go on: the longest",
            max(faults.outages, default=0),
            "s",
            at_most=fleet.settings[STALL_SECONDS] + 60,
        )
        yield from _users(fleet, checker)
        yield from _training(fleet, checker)
        yield from _trends(fleet, checker)
        fleet.close()
        yield from checker.messages(fleet.settings, dict.fromkeys(twins, model.version))
        for reason, count in fleet.exits.most_common():
            say(f"{count} workers stopped with: {reason}")


def _twins(model: Stored, folder: Path) -> dict[str, Path]:
    """Two models that score as this one does, under other versions, so that results can be compared."""
    twins = [replace(model, details={**model.details, "copy": number}) for number in (1, 2)]
    for twin in twins:
        twin.save(folder / twin.version)
    return {twin.version: folder / twin.version for twin in twins}


def _inject(
    plan: Plan, fleet: Fleet, faults: Faults, checker: Checker, say: Callable[[str], None]
) -> Counter[str]:
    done, failed = threading.Event(), threading.Event()

    def wanted(sent: int) -> int:
        return 0 if failed.is_set() else max(0, plan.messages - sent) if done.is_set() else plan.rate

    with ThreadPoolExecutor(1) as pool:
        traffic = Traffic(plan.seed, plan.users, _SECONDS_BETWEEN_ERASURES * plan.rate)
        sending = feed(fleet.settings, traffic, plan.rate, wanted, checker.see)
        feeding = pool.submit(asyncio.run, sending)
        try:
            fleet.wait_until_moving()
            end = time.monotonic() + 60 * plan.minutes
            for number, fault in enumerate(faults.plan(plan.faults), 1):
                if (start := time.monotonic()) > end:
                    break
                fault()
                faults.injected = number
                fleet.wait_until_moving()
                say(f"{number:3} {fault.__name__.replace('_', ' ')}: {time.monotonic() - start:.0f} s")
            done.set()
            while not feeding.done():
                fleet.pause(0.5)
        except BaseException:
            if feeding.done():
                feeding.result()
            failed.set()
            raise
        return feeding.result()


def _all_committed(fleet: Fleet, sent: Counter[str]) -> bool:
    totals: Counter[tuple[str, str]] = Counter()
    for (group, partition), offset in fleet.committed().items():
        totals[group, partition.topic] += offset
    return all(totals[f"moodwire.{role}", f"moodwire.{kind}"] >= sent[kind] for role, kind in READERS)


def _users(fleet: Fleet, checker: Checker) -> Iterator[Figure]:
    expected = checker.expected_users()
    fleet.wait_until_ready()
    with suppress(MoodwireError):
        fleet.wait(lambda: not users_that_differ(expected, published_users(fleet.settings)), "users' results")
    found = published_users(fleet.settings)
    yield Figure("Results of `moodwire users`", len(expected))
    yield Figure("  with a verdict, and so published", len(found), at_least=1)
    yield Figure(f"  that differ by over {USER_MARGIN}", users_that_differ(expected, found), at_most=0)
    gaps = (abs(found[key] - expected[key]) for key in found.keys() & expected.keys())
    yield Figure("  the largest difference", max(gaps, default=0))
    yield Figure("Erased users", len(checker.erased), at_least=1)
    yield Figure("  still published", sum(user in checker.erased for _, user in found), at_most=0)


def _trends(fleet: Fleet, checker: Checker) -> Iterator[Figure]:
    expected = checker.expected_windows()
    with suppress(MoodwireError):
        fleet.wait(lambda: published_windows(fleet.settings) == expected, "the windows")
    yield Figure("Windows of `moodwire trends`", len(expected), at_least=1)
    yield Figure(
        "  that differ, or are in one alone", len(published_windows(fleet.settings) ^ expected), at_most=0
    )


def _training(fleet: Fleet, checker: Checker) -> Iterator[Figure]:
    def total(name: str, **labels: str) -> float:
        return sum(pod.worker.metrics().total(name, **labels) for pod in fleet.pods)

    def lacking() -> float:
        return abs(checker.post_labels - total("moodwire_training_buffer_items", kind="posts"))

    with suppress(MoodwireError):
        fleet.wait(lambda: not lacking(), "the training buffer")
    yield Figure("Labels of posts", checker.post_labels, at_least=1)
    yield Figure("  more or fewer in the training buffer", lacking(), at_most=0)
