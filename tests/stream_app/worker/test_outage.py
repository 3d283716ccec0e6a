"""These have a broker of their own, to take away."""

import signal
import sys
from pathlib import Path

import pytest

from stream_app.local.broker import local_broker
from stream_app.settings import Settings
from stream_app.settings.worker import DATA_DIR


@pytest.fixture
def node():
    with local_broker(Settings()[DATA_DIR]) as local:
        yield local


@pytest.fixture
def broker(node):
    return node.address


def test_a_worker_whose_broker_is_away_stays_healthy_and_still_heeds_sigterm(node, kafka):
    """Its role holds a batch for ever, which would count as a stall if the broker answered."""
    command = sys.executable, Path(__file__).with_name("echo_worker.py"), "hanging"
    worker = kafka.worker(command=command, stall_seconds=1)
    kafka.produce("posts", [b"any"])
    kafka.wait(lambda: worker.metrics().total("moodwire_lag_messages") and worker.get("/healthz")[0] == 503)
    node.kill()
    kafka.wait(lambda: "Cannot reach Kafka" in worker.log)
    kafka.wait(lambda: worker.get("/healthz")[0] == 200)
    assert worker.metrics().total("moodwire_broker_up") == 0
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(30) == 0
