"""The faults. Each does its harm, and returns when that has been undone."""

import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from random import Random

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from benchmarks.chaos.fleet import PATIENCE_SECONDS, Fleet, Pod
from moodwire.errors import MoodwireError
from stream_app.kafka.public import result_topic
from stream_app.kafka.topics import KafkaTopic
from stream_app.local.worker import MOODWIRE, without_settings
from stream_app.settings.kafka import SESSION_TIMEOUT_MS

WORKERS = 2


class Faults:
    def __init__(self, fleet: Fleet, draw: Random, models: Mapping[str, Path]) -> None:
        """`models` are the folders of the posts models to swap in, by their versions."""
        self.injected = 0
        self._fleet, self._draw, self._models = fleet, draw, cycle(models.items())
        self.outages: list[float] = []
        """Seconds from each fault of the connections until every role had gone on."""
        self.takeovers: list[float] = []
        """Seconds from each kill until the survivors had committed on all partitions."""
        self.drains: list[float] = []
        """Seconds from each SIGTERM until the worker had left."""

    def plan(self, count: int) -> Iterator[Callable[[], None]]:
        """Rounds of one fault of each kind, each round in an order of its own."""
        kinds = [
            self.kill_a_worker,
            self.freeze_a_worker,
            self.add_and_remove_a_worker,
            self.cut_the_connections,
            self.leave_connections_half_open,
            self.slow_the_connections,
            self.swap_the_model,
            self.lose_a_broker,
            self.restart_all_brokers,
            self.refuse_results,
        ]
        for start in range(0, count, len(kinds)):
            yield from self._draw.sample(kinds, len(kinds))[: count - start]

    def kill_a_worker(self) -> None:
        pod, killed_at = self._choose_a_pod(), time.monotonic()
        self._fleet.pods.remove(pod)
        pod.kill()
        time.sleep(0.5)  # A commit of its own may still be on its way.
        self._fleet.wait_until_moving()
        self.takeovers.append(time.monotonic() - killed_at)
        self._fleet.add()

    def freeze_a_worker(self) -> None:
        """Until its session has ended, and the others have gone past what it holds."""
        pod = self._choose_a_pod()
        pod.frozen = True
        pod.worker.process.send_signal(signal.SIGSTOP)
        self._fleet.pause(self._fleet.settings[SESSION_TIMEOUT_MS] / 1000)
        self._fleet.wait_until_moving()
        pod.worker.process.send_signal(signal.SIGCONT)
        pod.frozen = False

    def add_and_remove_a_worker(self) -> None:
        """A rolling update: the oldest gets SIGTERM once the new one serves."""
        self._fleet.add()
        self._fleet.wait_until_serving()
        pod, asked_at = self._fleet.pods.pop(0), time.monotonic()
        try:
            pod.worker.process.terminate()
            if pod.worker.process.wait(PATIENCE_SECONDS):
                raise MoodwireError(f"a worker did not leave cleanly: {pod.worker.log[-2000:]}")
            self.drains.append(time.monotonic() - asked_at)
        finally:
            pod.kill()

    def cut_the_connections(self) -> None:
        with self._outage():
            for _ in range(3):
                for proxy in self._fleet.proxies:
                    proxy.cut()
                self._fleet.pause(self._draw.uniform(0, 1))

    def leave_connections_half_open(self) -> None:
        """Those to one broker, or to all. New connections work."""
        proxies = self._fleet.proxies
        with self._outage():
            for proxy in self._draw.sample(proxies, self._draw.choice((1, len(proxies)))):
                proxy.swallow()

    def slow_the_connections(self) -> None:
        with self._outage():
            for proxy in self._fleet.proxies:
                proxy.delay = self._draw.uniform(0.2, 1)
            self._fleet.pause(5)
            for proxy in self._fleet.proxies:
                proxy.delay = 0

    def swap_the_model(self) -> None:
        version, folder = next(self._models)
        environment = without_settings() | self._fleet.environment
        subprocess.run(
            [*MOODWIRE, "models", "publish", folder], env=environment, check=True, capture_output=True
        )

        def serves(pod: Pod) -> bool:
            return bool(pod.worker.metrics().total("moodwire_posts_model_info", model=version))

        self._fleet.wait(lambda: all(map(serves, self._fleet.pods)), f"every worker to serve {version}")

    def lose_a_broker(self) -> None:
        """The work must go on with two."""
        broker = self._draw.choice(self._fleet.brokers)
        broker.kill()
        self._fleet.wait_until_moving()
        broker.start()
        broker.wait_until_serving()
        self._wait_until_in_sync()

    def restart_all_brokers(self) -> None:
        for broker in self._fleet.brokers:
            broker.kill()
        self._fleet.pause(self._draw.uniform(0, 5))
        for broker in self._fleet.brokers:
            broker.start()
        for broker in self._fleet.brokers:
            broker.wait_until_serving()
        self._wait_until_in_sync()

    def refuse_results(self) -> None:
        """The brokers refuse one kind of result, for its timestamps, until a worker has given up on them."""
        topic = result_topic(self._fleet.settings, self._draw.choice(("posts", "users", "qa")))
        exits = self._fleet.exits.total()
        with self._configured(topic, {"message.timestamp.before.max.ms": "0"}):
            self._fleet.wait(
                lambda: (
                    self._fleet.exits.total() > exits
                    or any(pod.worker.process.poll() is not None for pod in self._fleet.pods)
                ),
                "a worker to stop",
            )

    def _choose_a_pod(self) -> Pod:
        """Once another is there to take over."""
        self._fleet.wait_until_serving()
        return self._draw.choice(self._fleet.pods)

    @contextmanager
    def _outage(self) -> Iterator[None]:
        """Time how long the roles take to go on, by themselves or by failing /healthz."""
        self._fleet.wait_until_ready()
        start = time.monotonic()
        yield
        self._fleet.pause(1)  # What was on its way arrives.
        self._fleet.wait_until_moving()
        self._fleet.wait_until_users_are_published()
        self.outages.append(time.monotonic() - start)

    @contextmanager
    def _configured(self, topic: KafkaTopic, changes: Mapping[str, str]) -> Iterator[None]:
        def alter(config: Mapping[str, str]) -> None:
            async def ask(admin: AIOKafkaAdminClient) -> bool:
                resource = ConfigResource(ConfigResourceType.TOPIC, topic.name, config)
                [answer] = await admin.alter_configs([resource])
                return not any(code for code, *_ in answer.resources)

            self._fleet.wait(lambda: self._fleet.ask(ask), f"a change to {topic.name}")

        alter({**topic.config, **changes})
        yield
        alter(topic.config)

    def _wait_until_in_sync(self) -> None:
        async def in_sync(admin: AIOKafkaAdminClient) -> bool:
            partitions = [each for topic in await admin.describe_topics() for each in topic["partitions"]]
            return bool(partitions) and all(
                len(each["isr"]) == len(self._fleet.brokers) for each in partitions
            )

        self._fleet.wait(lambda: self._fleet.ask(in_sync), "all replicas to be in sync")
