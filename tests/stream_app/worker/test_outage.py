"""These have a broker of their own, to take away."""

import signal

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


def test_a_worker_whose_broker_is_away_stays_healthy_and_still_heeds_sigterm(node, kafka, start):
    """Its role holds a batch for ever, which would count as a stall if the broker answered."""
    worker = start("hanging", stall_seconds=1)
    kafka.produce("posts", [b"any"])
    kafka.wait(lambda: f"a batch of {kafka.name('posts')}" in worker.log)
    assert worker.get("/healthz")[0] == 503
    node.kill()
    kafka.wait(lambda: "Cannot reach Kafka" in worker.log)
    kafka.wait(lambda: worker.get("/healthz")[0] == 200)
    assert worker.metrics().total("moodwire_broker_up") == 0
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(30) == 0
    assert "Leaving with work in hand" in worker.log
