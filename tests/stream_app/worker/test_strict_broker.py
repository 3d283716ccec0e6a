"""These share a broker behind a proxy. It takes requests as small as Event Hubs', and compacts at once."""

from types import SimpleNamespace

import pytest

from benchmarks.chaos.proxy import proxied_cluster
from stream_app.settings import Settings
from stream_app.settings.worker import DATA_DIR

REQUEST_BYTES = 1_046_528


@pytest.fixture(scope="module")
def strict():
    properties = {
        "socket.request.max.bytes": REQUEST_BYTES,
        "log.cleaner.backoff.ms": 200,
        "log.segment.delete.delay.ms": 0,
    }
    with proxied_cluster(Settings()[DATA_DIR], properties=properties) as ([node], [proxy]):
        yield SimpleNamespace(node=node, proxy=proxy)


@pytest.fixture
def broker(strict):
    return strict.node.address


def test_every_role_recovers_from_cut_and_half_open_connections(kafka, strict):
    options = {"bootstrap_servers": strict.proxy.address, "request_timeout_ms": 5000}
    worker = kafka.worker("posts,users,qa,training", **options)

    def all_roles_answer(name):
        kafka.produce("posts", [{"id": name, "user": name, "text": "I love it, it is wonderful"}])
        kafka.produce("qa", [{"id": name, "question": "Any good?", "answer": "It is great."}])
        kafka.produce("labels", [{"text": f"{name} is fine", "sentiment": "positive"}])
        for ending in ("post-sentiment", "qa-sentiment", "user-sentiment"):
            kafka.read(ending, until=lambda records: any(name.encode() in each.key for each in records))

    all_roles_answer("before")
    strict.proxy.swallow()
    all_roles_answer("swallowed")
    strict.proxy.cut()
    all_roles_answer("cut")
    kafka.wait(lambda: worker.metrics().total("moodwire_training_buffer_items", kind="posts") == 3)
    assert worker.get("/healthz")[0] == 200
    assert "Cannot reach Kafka" not in worker.log


def test_requests_fit_the_brokers_limit_and_so_does_the_largest_dead_letter(kafka, start):
    backlog = [b"%d=" % number + b"x" * 3000 for number in range(3000)]
    kafka.produce("posts", backlog)
    kafka.produce("posts", [b"x" * (REQUEST_BYTES - 300)])
    start()
    kafka.wait(lambda: kafka.committed("posts") == len(backlog) + 1)
    assert len(kafka.read("post-sentiment")) == len(backlog)
    assert len(kafka.read("dead-letters")) == 1


def test_a_delivery_that_never_ends_fails_healthz(kafka, start):
    """The broker hangs up on each try."""
    worker = start("undeliverable", stall_seconds=2)
    kafka.produce("posts", [b"any"])
    kafka.wait(lambda: worker.metrics().total("moodwire_lag_messages") and worker.get("/healthz")[0] == 503)
    kafka.wait(lambda: "makes no progress with a batch of" in worker.log)
    assert kafka.committed("posts") == 0


def test_what_was_erased_leaves_an_idle_compacted_kafka_topic_and_the_brokers_disk(
    kafka, strict, start, create
):
    times = {"segment_ms": 1000, "max_compaction_lag_ms": 1000, "delete_retention_ms": 1000}
    create("kept", cleanup_policy="compact", **times)
    kafka.produce("kept", [b"marigold's words", b"other words", None], [b"marigold", b"other", b"marigold"])
    folder = strict.node.log.parent / "data" / f"{kafka.name('kept')}-0"

    def on_disk():
        try:
            return b"".join(path.read_bytes() for path in folder.glob("*.log*"))
        except FileNotFoundError:
            return on_disk()

    assert b"marigold" in on_disk()
    start("keeping")
    kafka.wait(lambda: b"marigold" not in on_disk())
    assert {(each.key, each.value) for each in kafka.read("kept")} == {
        (b"other", b"other words"),
        (b'["",""]', None),
    }
