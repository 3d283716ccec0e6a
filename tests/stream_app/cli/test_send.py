import json
import socket

import pytest

from moodwire.ingest.reading import Reader
from moodwire.ingest.versions import latest
from moodwire.messages.batch import Batch
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from stream_app.kafka.stamping import stamps
from stream_app.local.worker import without_settings


def as_batch(records):
    return Batch([r.value for r in records], [r.key for r in records], [r.timestamp / 1000 for r in records])


def test_good_lines_are_sent_as_they_stand_and_bad_ones_are_reported(kafka):
    done = kafka.cli("send", "posts", stdin='{"id": 7,  "text": "a", "more": 1}\r\nnot json\n\n{"id": "b"}\n')
    assert done.returncode == 1
    assert "<stdin>:2: not JSON" in done.stderr
    assert "<stdin>:4: text is missing" in done.stderr
    assert [(each.key, each.value) for each in kafka.read("posts")] == [
        (b"7", b'{"id": 7,  "text": "a", "more": 1}')
    ]


def test_in_a_file_with_no_times_the_later_line_wins(kafka):
    posts = [{"id": "a", "text": text} for text in "zyxwvutsr"]
    posts += [{"id": "b", "deleted": True}, {"id": "b", "text": "back"}]
    posts += [{"id": "c", "text": "gone"}, {"id": "c", "deleted": True}]
    assert kafka.cli("send", "posts", stdin=posts).returncode == 0
    entries, _ = Reader(Post)(as_batch(kafka.read("posts")))
    assert {entry.id: entry.record.text for entry in latest(entries)} == {"a": "r", "b": "back"}


def test_labels_that_replace_each_other_are_counted_aloud(kafka):
    done = kafka.cli("send", "labels", stdin="text,sentiment\n" + "good,positive\n" * 3 + "bad,negative\n")
    assert (done.returncode, "2 of the labels replace an earlier one" in done.stderr) == (0, True)


def test_an_erasure_is_stamped_between_the_lines_before_it_and_those_after():
    follow = {"source": "ada", "type": "follow"}
    links = [follow | {"target": "bob"}, {"user": "ada", "deleted": True}, follow | {"target": "cy"}]
    entries, _ = Reader(Link)(Batch([json.dumps(link).encode() for link in links], [None] * 3, [0] * 3))
    assert stamps(entries, 100) == [100, 101, 102]


@pytest.mark.parametrize(
    "command", [("send", "posts"), ("tail", "posts"), ("worker", "--only=posts", "--http-port=0")]
)
def test_a_broker_that_cannot_be_reached_gives_one_line_with_its_address(cli, command):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        done = cli(*command, "--bootstrap-servers", address, env=without_settings())
    assert done.returncode == 1
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert f"cannot reach Kafka at {address}" in line
