import json
import select
import signal
import subprocess
from datetime import UTC, datetime

from stream_app.local.tether import tethered
from stream_app.local.worker import MOODWIRE, without_settings


def test_from_the_start_it_prints_results_and_deletions_up_to_the_count(kafka):
    kafka.create("post-sentiment", partitions=1)
    kafka.produce(
        "post-sentiment",
        ['{"id":"a\u202e"}'.encode(), None, {"id": "c"}],
        keys=[b"a", "b\x9b".encode(), b"c"],
    )
    done = kafka.cli("tail", "posts", "--from-start", "--count", 2)
    assert (done.returncode, done.stdout.isascii()) == (0, True)
    assert [json.loads(line) for line in done.stdout.splitlines()] == [
        {"id": "a\u202e"},
        {"id": "b\x9b", "deleted": True},
    ]


def test_by_default_it_prints_only_what_is_new_until_ctrl_c(kafka):
    kafka.create("user-sentiment", compacted=True)
    kafka.produce("user-sentiment", [{"user": "old"}], keys=[b'["acme","old"]'])
    options = {
        "env": without_settings() | kafka.environment,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    with tethered([*MOODWIRE, "tail", "users"], **options) as tail:

        def has_printed():
            kafka.produce("user-sentiment", [None], keys=[b'["acme","ada"]'])
            return select.select([tail.stdout], [], [], 0.2)[0]

        kafka.wait(has_printed)
        tail.send_signal(signal.SIGINT)
        printed, complaints = tail.communicate(timeout=60)
    assert (tail.returncode, complaints) == (0, b"")
    assert set(printed.splitlines()) == {b'{"user":"ada","subject":"acme","deleted":true}'}


def test_filters_select_by_subject_sentiment_and_the_results_own_time(kafka):
    recent = {"time": datetime.now(UTC).isoformat(), "subjects": ["Acme"], "sentiment": "negative"}
    liked = [{"subject": "Acme", "sentiment": "positive"}]
    disliked = [{"subject": "Acme", "sentiment": "negative"}]
    results = [
        recent | {"id": "old", "time": "2015-02-22T14:48:00Z"},
        recent | {"id": "other", "subjects": ["Bolt"]},
        recent | {"id": "happy", "sentiment": "positive"},
        recent | {"id": "happy with acme", "targets": liked},
        None,
        b"not JSON",
        recent | {"id": "first"},
        recent | {"id": "second", "sentiment": "positive", "targets": disliked},
    ]
    kafka.create("post-sentiment", partitions=1)
    kafka.produce("post-sentiment", results, keys=[b"key"] * len(results))
    done = kafka.cli(
        "tail", "posts", "--subject", "acme", "--sentiment", "negative", "--since", "2h", "--to-end"
    )
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ["first", "second"]
    for wrong in (("trends", "--sentiment", "negative"), ("posts", "--since", "lately")):
        done = kafka.cli("tail", *wrong)
        assert (done.returncode, wrong[1] in done.stderr) == (2, True)
