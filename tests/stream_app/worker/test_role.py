"""What every role promises, on real Kafka, shown with a pipeline that echoes."""

import asyncio
import signal
import time
from collections import Counter

from aiokafka import AIOKafkaProducer
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from stream_app.kafka.topics import KafkaTopic, ensure_topics


def numbered(count, first=0):
    return [b"%d" % number for number in range(first, first + count)]


def echoed(kafka, count):
    return sorted(record.value for record in kafka.read("post-sentiment", count))


def test_a_batch_that_is_not_finished_holds_back_the_commit_of_later_ones(kafka, start, tmp_path):
    start(partitions=1)
    kafka.produce("posts", numbered(5))
    kafka.wait(lambda: kafka.committed("posts") == 5)
    kafka.produce("posts", [b"hold " + bytes(tmp_path / "go")])
    kafka.read("post-sentiment", 6)
    kafka.produce("posts", numbered(5, 5))
    kafka.read("post-sentiment", 11)
    time.sleep(2.5)  # Two turns of the commit timer.
    assert kafka.committed("posts") == 5
    (tmp_path / "go").touch()
    kafka.wait(lambda: kafka.committed("posts") == 11)


def test_a_failed_delivery_stops_the_worker_and_is_not_committed(kafka, start):
    worker = start(partitions=1)
    kafka.produce("posts", [b"small"])
    kafka.wait(lambda: kafka.committed("posts") == 1)
    sink = ConfigResource(
        ConfigResourceType.TOPIC, kafka.name("post-sentiment"), {"max.message.bytes": "2000"}
    )
    kafka.admin(lambda admin: admin.alter_configs([sink]))
    kafka.wait(lambda: asyncio.run(ensure_topics(kafka.settings, [KafkaTopic(sink.name)]))[sink.name] == 2000)
    kafka.produce("posts", [b"large" * 500, b"after"])

    assert worker.process.wait(60) == 1
    assert f"Kafka did not take the messages for {sink.name}" in worker.log
    assert "Traceback" not in worker.log
    assert kafka.committed("posts") == 1

    start()  # It reads the new limit.
    [letter] = kafka.read("dead-letters", 1)
    assert letter.value == b"large" * 500
    assert b"max.message.bytes" in dict(letter.headers)["__connect.errors.exception.message"]
    assert set(echoed(kafka, 2)) == {b"after", b"small"}


def test_a_message_that_makes_a_pipeline_raise_is_the_only_one_lost_to_dead_letters(kafka, start):
    kafka.produce("posts", [*numbered(40), b"raise", *numbered(40, 40)])
    start()
    assert echoed(kafka, 80) == sorted(numbered(80))
    [letter] = kafka.read("dead-letters", 1)
    assert letter.value == b"raise"


def test_compressed_and_transactional_input_is_read_and_committed_to_its_end(kafka, start):
    kafka.create("posts", partitions=1)
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        kafka.produce("posts", [codec.encode() * 50], compression_type=codec)

    async def transact():
        async with AIOKafkaProducer(
            bootstrap_servers=kafka.address, transactional_id=kafka.prefix
        ) as producer:
            for value in (b"aborted", b"committed", b"aborted again"):
                await producer.begin_transaction()
                await producer.send_and_wait(kafka.name("posts"), value)
                await (producer.commit_transaction if value == b"committed" else producer.abort_transaction)()

    asyncio.run(transact())
    start(compression_type="zstd")
    kafka.wait(lambda: kafka.committed("posts") == 4 + 3 * 2)  # Each transaction ends with a marker.
    assert echoed(kafka, 5) == sorted([b"committed", *(codec.encode() * 50 for codec in codecs)])


def test_workers_share_the_load_and_one_that_gets_sigterm_repeats_nothing(kafka, start):
    workers = [start(ready=False), start(ready=False)]
    sent = []

    def feed():
        values = numbered(500, len(sent))
        kafka.produce("posts", values, keys=values)
        sent.extend(values)

    def both_have_worked():
        feed()
        return all(each.metrics().total("moodwire_consumed_messages_total") for each in workers)

    kafka.wait(both_have_worked)
    feed()
    workers[0].process.send_signal(signal.SIGTERM)
    feed()
    assert workers[0].process.wait(30) == 0
    feed()
    kafka.wait(lambda: kafka.committed("posts") == len(sent))
    assert echoed(kafka, len(sent)) == sorted(sent)


def test_a_group_that_starts_from_latest_skips_the_past_and_loses_nothing_while_it_is_down(kafka, start):
    kafka.produce("posts", [b"past"])
    worker = start(start_from="latest")
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    kafka.produce("posts", [b"meanwhile"])
    start(start_from="latest")
    assert echoed(kafka, 1) == [b"meanwhile"]


def test_a_group_that_the_broker_refuses_stops_the_worker(kafka, start):
    worker = start(ready=False, session_timeout_ms=1000)
    assert worker.process.wait(60) == 1
    assert "InvalidSessionTimeoutError" in worker.log
    assert "Traceback" not in worker.log


def test_a_worker_that_wakes_from_a_freeze_joins_its_group_again(kafka, start, tmp_path):
    frozen = start(partitions=1)
    kafka.produce("posts", [b"freeze " + bytes(tmp_path / "once")])
    kafka.wait((tmp_path / "once").exists)
    successor = start()
    kafka.wait(lambda: kafka.committed("posts") == 1)
    successor.process.terminate()
    successor.process.wait(30)
    frozen.process.send_signal(signal.SIGCONT)
    kafka.produce("posts", [b"later"])
    kafka.wait(lambda: kafka.committed("posts") == 2)
    assert b"later" in echoed(kafka, 2)
    assert frozen.process.poll() is None


def test_a_flow_is_gathered_into_batches(kafka, start):
    """A batch's results are all stamped alike."""
    start(partitions=1, linger_ms=500)

    async def trickle():
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            for value in numbered(40):
                await producer.send_and_wait(kafka.name("posts"), value)
                await asyncio.sleep(0.02)

    asyncio.run(trickle())
    assert len({record.timestamp for record in kafka.read("post-sentiment", 40)}) < 20


def test_healthz_fails_when_consuming_has_stalled_but_not_when_it_is_idle(kafka, start):
    worker = start("hanging", stall_seconds=3)
    time.sleep(4)
    kafka.wait(lambda: worker.get("/healthz")[0] == 200)
    kafka.produce("posts", [b"any"])
    kafka.wait(lambda: worker.get("/healthz") == (503, "stalled: hang\n"))
    kafka.wait(lambda: worker.metrics().total("moodwire_role_stalled", role="hang"))


def test_a_worker_that_may_not_create_kafka_topics_names_those_of_all_its_roles(kafka):
    worker = kafka.worker("posts,users,qa,training", ready=False, create_topics=False)
    assert worker.process.wait(120) == 1
    for ending in ("posts", "links", "qa", "labels", "user-evidence", "user-sentiment", "training-buffer"):
        assert kafka.name(ending) in worker.log


def test_a_background_task_that_hangs_fails_healthz_before_the_role_is_ready(kafka, start):
    worker = start("stuck_in_recovery", ready=False, stall_seconds=2)
    kafka.wait(lambda: "its table" in worker.log)
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (503, 503)


def test_a_slow_pipeline_holds_up_no_other_role_and_no_shutdown(kafka, start):
    """The backlog is a minute's work, and one fetch is twelve seconds'."""
    backlog = [b"slow %d" % number for number in range(30_000)]
    kafka.produce("posts", backlog, linger_ms=100, max_batch_size=2**18)
    worker = start("echoing", "second")
    kafka.read("post-sentiment", 1)
    kafka.produce("qa", [b"quick"])
    kafka.read("qa-sentiment", 1)
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    assert "Leaving" not in worker.log
    results = kafka.read("post-sentiment")
    assert len(results) == kafka.committed("posts") < len(backlog)
    assert max(Counter(record.timestamp for record in results).values()) <= 200
