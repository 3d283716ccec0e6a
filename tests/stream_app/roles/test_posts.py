"""The posts role, from Kafka to Kafka."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from aiokafka.admin import NewTopic
from aiokafka.partitioner import DefaultPartitioner

from moodwire.messages.fields import MAX_MESSAGE_BYTES, MAX_TEXT_LENGTH
from stream_app.demo.sample_posts import sample_post

ERRORS = "__connect.errors."


def sample_posts(count):
    draw = random.Random(0)
    return [sample_post(draw, n) | {"id": f"p{n}", "time": 1_700_000_000 + n, "n": n} for n in range(count)]


def padded(size, **fields):
    start = json.dumps(fields | {"padding": ""}).encode()[:-2]
    return start + b"x" * (size - len(start) - 2) + b'"}'


def test_results_are_those_of_score_and_are_partitioned_as_java_would(kafka):
    posts = [*sample_posts(3000), {"id": 2**63, "text": "", "time": 1}, {"text": "no id 😍", "time": 2}]
    assert kafka.cli("send", "posts", stdin=posts).returncode == 0
    worker = kafka.worker(keep="n")
    results = kafka.read("post-sentiment", len(posts))

    scored = kafka.cli("score", "--keep", "n", stdin=posts).stdout.splitlines()
    assert sorted(each.value.decode() for each in results) == sorted(scored)
    assert all(each.key.decode() == json.loads(each.value)["id"] for each in results)
    assert all(each.partition == DefaultPartitioner()(each.key, [0, 1, 2, 3], []) for each in results)

    kafka.wait(lambda: kafka.committed("posts") == len(posts))
    metrics = worker.metrics()
    sentiments = Counter(json.loads(line)["sentiment"] for line in scored)
    assert metrics.by("status", "moodwire_posts_total") == {"ok": len(posts) - 1, "empty": 1, "unreadable": 0}
    assert metrics.by("sentiment", "moodwire_post_sentiments_total") == {
        k: n for k, n in sentiments.items() if k
    }
    assert metrics.total("moodwire_latency_seconds_count") == len(posts)
    assert worker.get("/healthz") == (200, "ok\n")


def test_every_post_has_a_result_after_sigkill_in_mid_stream(kafka):
    doomed = kafka.worker()
    ids, killed = [], threading.Event()

    def feed():
        while True:
            last = killed.is_set()
            posts = [{"id": str(len(ids) + n), "text": "still going strong"} for n in range(2000)]
            kafka.produce("posts", posts)
            ids.extend(post["id"] for post in posts)
            if last:
                return

    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed)
        try:
            kafka.wait(lambda: kafka.committed("posts") > 0)
            doomed.process.kill()
        finally:
            killed.set()
        feeding.result()
    assert kafka.committed("posts") < len(ids)
    kafka.worker()
    kafka.wait(lambda: kafka.committed("posts") == len(ids))
    assert {each.key.decode() for each in kafka.read("post-sentiment")} == set(ids)


def test_bad_messages_go_to_dead_letters_and_their_neighbours_are_scored(kafka):
    bad = {
        b"not json": "not JSON",
        b"\xff\xfe": "not JSON",
        b"": "not JSON",
        b"[1]": "Expected `object`",
        b'{"id": "x"}': "text is missing",
        b'{"text": 3}': "text: Expected `str",
        json.dumps({"text": "a" * (MAX_TEXT_LENGTH + 1)}).encode(): "100,000",
        padded(MAX_MESSAGE_BYTES + 1, text="fine"): "1 MiB",
        padded(MAX_MESSAGE_BYTES): "text is missing",
    }
    good = [padded(MAX_MESSAGE_BYTES, id="p0", text="the largest"), *sample_posts(len(bad))[1:]]
    kafka.create("posts", partitions=1)
    values = [value for pair in zip(bad, good, strict=True) for value in pair]
    kafka.produce("posts", values, keys=[b"author"] * len(values), headers=[("trace", b"1")])
    kafka.produce("posts", [None, {"id": "p2", "deleted": True}], keys=[b"p1", None])
    worker = kafka.worker()

    results = kafka.latest("post-sentiment", len(good) + 2)
    assert results.keys() == {f"p{n}" for n in range(len(good))}
    assert [key for key in sorted(results) if results[key] is None] == ["p1", "p2"]
    letters = kafka.read("dead-letters", len(bad))
    assert [letter.value for letter in letters] == list(bad)
    for place, letter in enumerate(letters):
        headers = {name: value.decode() for name, value in letter.headers}
        assert (letter.key, headers["trace"]) == (b"author", "1")
        assert bad[letter.value] in headers[ERRORS + "exception.message"]
        assert [headers[ERRORS + name] for name in ("topic", "partition", "offset")] == [
            kafka.name("posts"),
            "0",
            str(2 * place),
        ]
    kafka.wait(lambda: worker.metrics().total("moodwire_dead_letters_total") == len(bad))


def test_existing_kafka_topics_keep_their_limits_and_what_will_not_fit_is_cut(kafka):
    small = NewTopic(kafka.name("post-sentiment"), 3, 1, topic_configs={"max.message.bytes": "5000"})
    kafka.admin(lambda admin: admin.create_topics([small, NewTopic(kafka.name("dead-letters"), 1, 1)]))
    largest = padded(MAX_MESSAGE_BYTES, id="largest", text="its kept padding makes the result too large")
    kafka.produce("posts", [largest, *sample_posts(100)])
    kafka.worker(keep="padding")

    assert len(kafka.latest("post-sentiment", 100)) == 100
    [letter] = kafka.read("dead-letters", 1)
    assert len(letter.value) > 1_000_000
    assert largest.startswith(letter.value)
    assert dict(letter.headers)["moodwire.cut.value"] == b"%d" % MAX_MESSAGE_BYTES


def test_whatever_bytes_arrive_each_message_gets_a_result_or_a_dead_letter(kafka):
    draw = random.Random(2)
    values = [bytearray(json.dumps(post).encode()) for post in sample_posts(3000)]
    for value in values[::2]:
        at = draw.randrange(len(value))
        value[at : at + draw.randrange(3)] = draw.choice(
            [draw.randbytes(2), b"\\ud800", b"9e999", b'"', b"[" * 5000]
        )
    kafka.produce("posts", [bytes(value) for value in values])
    kafka.worker()
    kafka.wait(lambda: kafka.committed("posts") == len(values))
    results, letters = kafka.read("post-sentiment"), kafka.read("dead-letters")
    assert len(results) + len(letters) == len(values)
    assert {b"p%d" % n for n in range(1, 3000, 2)} <= {each.key for each in results}
    assert not any(b"unexpected" in dict(each.headers)[ERRORS + "exception.message"][:10] for each in letters)


def test_a_wrong_role_or_setting_exits_with_2(kafka):
    done = kafka.cli("worker", "--only", "post")
    assert (done.returncode, "Did you mean posts?" in done.stderr) == (2, True)
    done = kafka.cli("worker", "--start-from", "lates")
    assert (done.returncode, "Did you mean latest?" in done.stderr) == (2, True)
