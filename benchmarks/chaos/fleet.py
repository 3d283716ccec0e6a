"""The brokers and the workers of a run, kept going as Kubernetes would keep them."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import TypeVar

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from benchmarks.chaos.proxy import Proxy
from moodwire.errors import MoodwireError
from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import ends_of, reader
from stream_app.local.broker import Broker
from stream_app.local.worker import Worker, local_worker
from stream_app.settings import load_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS

T = TypeVar("T")

Offsets = dict[tuple[str, TopicPartition], int]
"""Committed offsets, by consumer group and partition."""

PATIENCE_SECONDS = 300

_POLL_SECONDS = 0.5
_RESTART_SECONDS = 2


class Pod:
    """A worker that can be started again."""

    worker: Worker

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.frozen = False
        self._environment = environment
        self._running = ExitStack()
        self.start()

    def start(self) -> None:
        self.kill()
        self.worker = self._running.enter_context(local_worker(self._environment))
        self.started_at = time.monotonic()

    def kill(self) -> None:
        self._running.close()


class Fleet:
    """Workers reach the brokers through the proxies, and everything else reaches them directly.

    During `wait`, `pods` are restarted when they exit or fail /healthz. `exits` counts the reasons.
    """

    def __init__(
        self, brokers: Sequence[Broker], proxies: Sequence[Proxy], environment: Mapping[str, str]
    ) -> None:
        self.brokers, self.proxies = brokers, proxies
        self.environment = {**environment, BOOTSTRAP_SERVERS.variable: ",".join(b.address for b in brokers)}
        self.settings = load_settings({}, self.environment)
        self.pods: list[Pod] = []
        self.exits: Counter[str] = Counter()

    def add(self) -> Pod:
        addresses = ",".join(proxy.address for proxy in self.proxies)
        self.pods.append(Pod({**self.environment, BOOTSTRAP_SERVERS.variable: addresses}))
        return self.pods[-1]

    def close(self) -> None:
        while self.pods:
            self.pods.pop().kill()

    def wait(self, condition: Callable[[], T], what: str) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = "\n\n".join(pod.worker.log[-2000:] for pod in self.pods)
                raise MoodwireError(f"waited {PATIENCE_SECONDS} s for {what}. The workers say:\n{logs}")
            self._restart_those_that_failed()
            time.sleep(_POLL_SECONDS)
        return value

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end, "time to pass")

    def wait_until_ready(self) -> None:
        self.wait(lambda: all(pod.worker.get("/readyz")[0] == 200 for pod in self.pods), "/readyz")

    def wait_until_serving(self) -> None:
        """Ready but for the roles' tables, so the next fault may well fall in their recovery."""
        serving = "ok\n", "not ready: users\n", "not ready: trends\n", "not ready: users, trends\n"
        self.wait(lambda: all(pod.worker.get("/readyz")[1] in serving for pod in self.pods), "the workers")

    def wait_until_moving(self) -> None:
        """Until every busy partition of every group has been committed further than it is now."""
        before = self.wait(self.committed, "the committed offsets")
        busy = [key for key in before if key[1].topic.endswith((".posts", ".links", ".qa"))]

        def moved() -> bool:
            now = self.committed()
            return all(now.get(key, 0) > before[key] for key in busy)

        self.wait(moved, "every partition to move")

    def wait_until_users_are_published(self) -> None:
        """A table's owner reads apart from its group, so the committed offsets say nothing of it."""

        async def published() -> int:
            async with reader(
                self.settings, result_topic(self.settings, "users").name, from_start=False
            ) as results:
                return sum((await ends_of(results)).values())

        before = asyncio.run(published())
        self.wait(lambda: asyncio.run(published()) > before, "new results of users")

    def committed(self) -> Offsets:
        """Nothing, if the brokers cannot say just now."""

        async def ask(admin: AIOKafkaAdminClient) -> Offsets:
            return {
                (group, partition): at.offset
                for group in (f"moodwire.{role}" for role in ("posts", "users", "qa", "training"))
                for partition, at in (await admin.list_consumer_group_offsets(group)).items()
            }

        return self.ask(ask) or {}

    def ask(self, question: Callable[[AIOKafkaAdminClient], Awaitable[T]]) -> T | None:
        async def run() -> T | None:
            async with connected(new_admin(self.settings), self.settings) as admin:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(question(admin), 5)
            return None

        with suppress(MoodwireError):
            return asyncio.run(run())
        return None

    def _restart_those_that_failed(self) -> None:
        for pod in self.pods:
            if time.monotonic() < pod.started_at + _RESTART_SECONDS or pod.frozen:
                continue
            if pod.worker.process.poll() is not None:
                if "The worker has failed" in pod.worker.log:
                    raise MoodwireError(f"a worker failed in an unforeseen way:\n{pod.worker.log[-4000:]}")
                last_line = (pod.worker.log.strip().splitlines() or ["nothing"])[-1]
                self.exits[re.sub(r"127\.0\.0\.1:[\d.:,]+", "...", last_line)] += 1
                pod.start()
            elif (probe := pod.worker.get("/healthz"))[0] == 503:
                self.exits[f"/healthz said {probe[1].strip()}"] += 1
                pod.start()
