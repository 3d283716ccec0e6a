"""Real Kafka for tests: one broker for the session, and Kafka topics of its own for each test."""

import asyncio
import json
import os
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import psutil
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.topics import KafkaTopic, ensure_topics, partitions_of
from stream_app.local.broker import local_broker
from stream_app.local.worker import MOODWIRE, local_worker, without_settings
from stream_app.settings import Settings, load_settings
from stream_app.settings.worker import DATA_DIR
from tests.conftest import FAST_MODELS

PATIENCE = 120


def docker_answers():
    import docker

    with suppress(docker.errors.DockerException, OSError):
        return docker.from_env(timeout=3).ping()
    return False


@pytest.fixture(scope="session")
def broker():
    """The address of a broker: testcontainers' where Docker answers, and else one run from Kafka's jars.

    `TEST_BROKER` names one that `moodwire broker` already runs, which saves starting one for each run.
    """
    if address := os.environ.get("TEST_BROKER"):
        yield address
    elif docker_answers():
        from testcontainers.community.kafka import KafkaContainer

        container = KafkaContainer().with_kraft()
        container.with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "2000")
        container.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
        container.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
        with container:
            yield container.get_bootstrap_server()
    else:
        with local_broker(Settings()[DATA_DIR]) as local:
            yield local.address


@dataclass
class Kafka:
    """A prefix on the broker. Kafka topics and groups are named by what follows it, such as "posts".

    It writes and reads with plain aiokafka, so that it checks the product's own batches independently.
    """

    address: str
    prefix: str
    _stack: ExitStack
    _cli: object

    @property
    def environment(self):
        return {
            "MOODWIRE_BOOTSTRAP_SERVERS": self.address,
            "MOODWIRE_PREFIX": self.prefix,
            "MOODWIRE_SESSION_TIMEOUT_MS": "4000",
            **FAST_MODELS,
        }

    @property
    def settings(self):
        return load_settings({}, self.environment)

    def name(self, ending):
        return f"{self.prefix}.{ending}"

    def worker(self, only="posts", *, command=None, ready=True, **settings):
        """Start a worker with settings such as `keep="lang"`. It is killed after the test."""
        variables = {f"MOODWIRE_{name.upper()}": str(value) for name, value in settings.items()}
        command = command or (*MOODWIRE, "worker", "--only", only)
        worker = self._stack.enter_context(local_worker(self.environment | variables, command))
        return worker.wait_until_ready() if ready else worker

    def cli(self, *arguments, **options):
        """Run a command against this broker and prefix."""
        return self._cli(*arguments, env=without_settings() | self.environment, **options)

    def create(self, ending, **options):
        """Create a Kafka topic as the product would, if it is missing, and give its partitions."""

        async def create():
            await ensure_topics(self.settings, [KafkaTopic(self.name(ending), **options)])
            return [
                TopicPartition(self.name(ending), p)
                for p in await partitions_of(self.settings, self.name(ending))
            ]

        return asyncio.run(create())

    def admin(self, ask):
        """The outcome of `ask(admin_client)`."""

        async def run():
            async with connected(new_admin(self.settings), self.settings) as admin:
                return await ask(admin)

        return asyncio.run(run())

    def produce(self, ending, values, keys=None, headers=None, timestamp_ms=None, **options):
        """Produce dictionaries as JSON, bytes as they are, and None as a tombstone."""

        async def produce():
            async with AIOKafkaProducer(
                bootstrap_servers=self.address, max_request_size=2**22, **options
            ) as producer:
                deliveries = []
                for value, key in zip(values, keys or [None] * len(values), strict=True):
                    value = json.dumps(value).encode() if isinstance(value, dict) else value
                    deliveries.append(
                        await producer.send(self.name(ending), value, key, None, timestamp_ms, headers)
                    )
                await asyncio.gather(*deliveries)

        self.create(ending)
        asyncio.run(produce())

    def read(self, ending, count=0, until=lambda records: True):
        """All that a Kafka topic holds, as aiokafka's records, once there are `count` and `until` holds."""
        partitions = self.create(ending, compacted=ending == "user-sentiment")

        async def read():
            records, deadline = [], time.monotonic() + PATIENCE
            options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 50}
            async with AIOKafkaConsumer(bootstrap_servers=self.address, **options) as consumer:
                consumer.assign(partitions)
                while True:
                    for arrived in (await consumer.getmany(timeout_ms=100)).values():
                        records += arrived
                    ends = await consumer.end_offsets(partitions)
                    at_end = all([await consumer.position(each) >= end for each, end in ends.items()])
                    if at_end and len(records) >= count and until(records):
                        return records
                    assert time.monotonic() < deadline, f"{ending} has only {len(records)} messages"

        return asyncio.run(read())

    def latest(self, ending, count=0):
        """The last value for each key, decoded. A tombstone is None."""
        return {each.key.decode(): each.value and json.loads(each.value) for each in self.read(ending, count)}

    def committed(self, group, ending=None):
        """The sum of a group's committed offsets, on one Kafka topic or on all."""
        offsets = self.admin(lambda admin: admin.list_consumer_group_offsets(self.name(group)))
        return sum(
            at.offset for source, at in offsets.items() if not ending or source.topic == self.name(ending)
        )

    @staticmethod
    def wait(condition):
        """Poll until a condition is true, and give its value."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.1)
        return value


@pytest.fixture
def kafka(broker, cli):
    with ExitStack() as stack:
        yield Kafka(broker, f"test-{uuid.uuid4().hex[:8]}", stack, cli)


@pytest.fixture
def all_gone():
    """Waits until psutil's processes have ended and a folder has been removed."""

    def ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return lambda processes, folder: Kafka.wait(lambda: all(map(ended, processes)) and not folder.exists())
