"""One run: traffic, faults one after another, and the verdict."""

import asyncio
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from random import Random

from benchmarks.chaos.checker import USER_MARGIN, Checker, published_users, users_that_differ
from benchmarks.chaos.faults import WORKERS, Faults
from benchmarks.chaos.fleet import Fleet
from benchmarks.figures import Figure
from benchmarks.traffic import READERS, Traffic, feed
from moodwire.errors import MoodwireError
from stream_app.local.broker import local_cluster
from stream_app.local.tether import scratch_folder
from stream_app.roles import ROLES
from stream_app.settings import Settings
from stream_app.settings.worker import DATA_DIR

# The brokers notice a loss among them in 4 s and not 9, which only shortens the run.
_BROKERS = {"broker.session.timeout.ms": 4000, "broker.heartbeat.interval.ms": 500}


@dataclass(frozen=True)
class Plan:
    """Traffic goes on until there have been both so many faults and so many messages."""

    faults: int = 100
    messages: int = 5_000_000
    rate: int = 5000
    users: int = 5000
    session_timeout_ms: int = 10_000
    retrain_interval: int = 120
    seed: int = 0
    minutes: float = math.inf
    """No fault is begun after so long."""


def run(plan: Plan, say: Callable[[str], None]) -> Iterator[Figure]:
    environment = {
        "MOODWIRE_SESSION_TIMEOUT_MS": str(plan.session_timeout_ms),
        "MOODWIRE_USERS_INTERVAL": "3",
        # Trainings run and are killed, but the labels are noise and no posts are sampled. So the gate keeps
        # the starter in service, and results can be compared.
        "MOODWIRE_RETRAIN_INTERVAL": str(plan.retrain_interval),
        "MOODWIRE_TRAINING_SAMPLE": "0",
    }
    with (
        local_cluster(Settings()[DATA_DIR], [0, 0, 0], say, _BROKERS) as brokers,
        scratch_folder() as folder,
        closing(Fleet(brokers, environment, folder)) as fleet,
    ):
        checker, faults = Checker(folder), Faults(fleet, Random(plan.seed))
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
        yield from _users(fleet, checker)
        yield from _training(fleet, checker)
        fleet.close()
        yield from checker.messages(fleet.settings)
        for last_words, count in fleet.exits.most_common():
            say(f"{count} workers stopped with: {last_words}")


def _inject(
    plan: Plan, fleet: Fleet, faults: Faults, checker: Checker, say: Callable[[str], None]
) -> Counter[str]:
    done, failed = threading.Event(), threading.Event()

    def wanted(sent: int) -> int:
        return 0 if failed.is_set() else max(0, plan.messages - sent) if done.is_set() else plan.rate

    with ThreadPoolExecutor(1) as pool:
        sending = feed(fleet.settings, Traffic(plan.seed, plan.users), plan.rate, wanted, checker.see)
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
    yield Figure("  with a side, and so published", len(found), at_least=1)
    yield Figure(f"  that differ by over {USER_MARGIN}", users_that_differ(expected, found), at_most=0)
    gaps = (abs(found[key] - expected[key]) for key in found.keys() & expected.keys())
    yield Figure("  the largest difference", max(gaps, default=0))


def _training(fleet: Fleet, checker: Checker) -> Iterator[Figure]:
    def total(name: str, **labels: str) -> float:
        return sum(pod.worker.metrics().total(name, **labels) for pod in fleet.pods)

    def lacking() -> float:
        return abs(checker.post_labels - total("moodwire_training_buffer_items", kind="posts"))

    with suppress(MoodwireError):
        fleet.wait(lambda: not lacking(), "the training buffer")
    yield Figure("Labels of posts", checker.post_labels, at_least=1)
    yield Figure("  more or fewer in the training buffer", lacking(), at_most=0)
