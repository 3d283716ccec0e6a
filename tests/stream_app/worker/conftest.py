import sys
from pathlib import Path

import pytest
from aiokafka.admin import NewTopic

SCRIPT = Path(__file__).with_name("echo_worker.py")


@pytest.fixture
def start(kafka):
    """Starts a worker with roles from echo_worker.py."""

    def start(*roles, **options):
        return kafka.worker(command=(sys.executable, SCRIPT, *(roles or ["echoing"])), **options)

    return start


@pytest.fixture
def create(kafka):
    """Creates a Kafka topic of one partition, with settings such as `segment_ms=1000`."""

    def create(ending, **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        request = NewTopic(kafka.name(ending), 1, 1, topic_configs=config)
        kafka.wait(lambda: not kafka.admin(lambda admin: admin.create_topics([request])).topic_errors[0][1])

    return create
