"""What the worker does when Kafka loses or refuses something: it goes on or stops, and always says so."""

import asyncio
import json
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType


def expire(kafka, source, before):
    kafka.admin(lambda admin: admin.delete_records({source: RecordsToDelete(before)}))


def test_input_that_expired_unread_is_logged_and_counted_and_what_is_left_is_read(kafka, start):
    """`start_from=latest` is only for a new group."""
    [source] = kafka.create("posts", partitions=1)
    first = start(start_from="latest")
    first.process.terminate()
    first.process.wait(30)
    kafka.produce("posts", [b"%d" % number for number in range(10)])
    expire(kafka, source, 7)
    worker = start(start_from="latest")
    kafka.wait(lambda: kafka.committed("posts") == 10)
    assert [int(record.value) for record in kafka.read("post-sentiment")] == [7, 8, 9]
    kafka.wait(lambda: worker.metrics().total("moodwire_expired_messages_total", role="echo") == 7)
    assert f"Kafka deleted 7 messages of {source.topic}" in worker.log


def test_evidence_that_expired_before_the_first_users_worker_is_counted(kafka):
    [source] = kafka.create("user-evidence", partitions=1)
    kafka.produce("user-evidence", [b"any"] * 5)
    expire(kafka, source, 5)
    worker = kafka.worker("users")
    kafka.wait(lambda: kafka.committed("users", "user-evidence") == 5)
    assert kafka.wait(lambda: worker.metrics().total("moodwire_expired_messages_total")) == 5


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_deleted_kafka_topic_stops_the_worker_and_the_next_creates_it_rightly(
    kafka, start, create, comes_back
):
    worker = start("keeping")
    kafka.produce("posts", [b"value"], keys=[b"key"])
    kafka.wait(lambda: kafka.committed("posts") == 1)
    if comes_back:
        # A check that finds the Kafka topic wrongly configured has seen its message too.
        alter(kafka, "kept", {"cleanup.policy": "delete"})
        kafka.wait(lambda: worker.metrics().total("moodwire_kafka_topic_misconfigured"))
        assert f"Set cleanup.policy=compact on {kafka.name('kept')}" in worker.log
    kafka.admin(lambda admin: admin.delete_topics([kafka.name("kept")]))
    if comes_back:
        create("kept", cleanup_policy="compact")
    assert worker.process.wait(60) == 1
    assert f"were deleted while the worker ran: {kafka.name('kept')};" in worker.log
    if not comes_back:
        assert kafka.name("kept") not in kafka.admin(lambda admin: admin.list_topics())
        successor = start("keeping")
        faults = kafka.wait(
            lambda: successor.metrics().by("kafka_topic", "moodwire_kafka_topic_misconfigured")
        )
        assert faults == {kafka.name("kept"): 0}


def alter(kafka, ending, config):
    resource = ConfigResource(ConfigResourceType.TOPIC, kafka.name(ending), config)
    kafka.admin(lambda admin: admin.alter_configs([resource]))


def test_a_keyless_bad_message_reaches_compacted_dead_letters_and_is_replayed_keyless(kafka, start, create):
    create("dead-letters", cleanup_policy="compact")
    worker = start()
    kafka.produce("posts", [b"bad", b"bad"])
    kafka.wait(lambda: worker.check() or kafka.committed("posts") == 2)
    assert len({letter.key for letter in kafka.read("dead-letters", 2)}) == 2
    worker.process.kill()
    kafka.cli("dead-letters", "replay")
    assert [(record.key, record.value) for record in kafka.read("posts", 4)] == [(None, b"bad")] * 4


def test_a_message_of_the_workers_own_that_is_too_large_is_dropped_and_counted(kafka, start, create):
    create("kept", cleanup_policy="compact", max_message_bytes=20_000)
    worker = start("keeping")
    kafka.produce("posts", [b"x" * 30_000, b"small"], keys=[b"a", b"b"])
    kafka.wait(lambda: worker.check() or kafka.committed("posts") == 2)
    assert [record.value for record in kafka.read("kept")] == [b"small"]
    assert worker.metrics().total("moodwire_oversize_messages_total", kafka_topic=kafka.name("kept")) == 1
    assert "Dropped a message" in worker.log


def test_a_post_with_many_long_subjects_stops_no_worker_where_kafka_topics_take_20_kb(kafka, create):
    for ending in ("post-sentiment", "dead-letters", "user-evidence"):
        create(ending, max_message_bytes=20_000)
    for ending in ("user-table", "training-buffer"):
        create(ending, max_message_bytes=20_000, cleanup_policy="compact")
    subjects = [f"{number}" + "語" * 250 for number in range(30)]
    posts = [{"id": "long", "subjects": subjects}, {"id": "short"}]
    kafka.produce("posts", [post | {"user": "ada", "text": "I love it"} for post in posts])
    worker = kafka.worker(ready=False)
    kafka.wait(lambda: worker.check() or kafka.committed("posts") == 2)
    assert list(kafka.latest("post-sentiment")) == ["short"]
    assert len(kafka.read("dead-letters")) == 1


def test_a_compressed_batch_takes_little_memory_however_large_it_is_inside(kafka, start):
    """Each batch holds 200 MB of legal messages, and then one message of 100 MB."""
    worker = start("measuring")
    before = peak_megabytes(worker)
    values = [b"x" * 1_000_000] * 200 + [b"x" * 100_000_000, b"last"]
    [source] = kafka.create("posts")[:1]
    for count, codec in enumerate(("zstd", "gzip", "lz4"), 1):
        produce_one_batch(kafka, source, values, codec)
        kafka.wait(lambda count=count: worker.check() or kafka.committed("posts") == count * len(values))
        assert peak_megabytes(worker) - before < 100, codec
    sizes = [json.loads(record.value) for record in kafka.read("post-sentiment")]
    assert sorted(sizes) == sorted([*[1_000_000] * 200, 0, 4] * 3)


def peak_megabytes(worker):
    status = Path(f"/proc/{worker.process.pid}/status")
    if not status.exists():
        pytest.skip("peak memory is read from /proc")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000


def produce_one_batch(kafka, source, values, codec):
    async def produce():
        options = {"compression_type": codec, "max_batch_size": 2**30}
        async with AIOKafkaProducer(bootstrap_servers=kafka.address, **options) as producer:
            batch = producer.create_batch()
            assert all(batch.append(key=None, value=value, timestamp=None) for value in values)
            await (await producer.send_batch(batch, source.topic, partition=source.partition))

    asyncio.run(produce())


def test_workers_report_a_hash_of_each_setting_that_changes_results(kafka, start):
    def hashes(worker):
        samples = [each for each in worker.metrics().samples if each.name == "moodwire_role_setting"]
        return {each.labels["setting"]: each.labels["hash"] for each in samples}

    first = start(ready=False, subjects='{"acme": {"keywords": ["acme"]}}', keep="lang", linger_ms=1)
    second = start(ready=False, subjects='{"acme": {"keywords": ["acme co"]}}', keep="lang", format="native")
    first, second = (hashes(worker.wait_until_ready()) for worker in (first, second))
    assert first.keys() == second.keys() == {"subjects", "keep", "posts_model", "qa_model"}
    assert [name for name in first if first[name] != second[name]] == ["subjects"]
