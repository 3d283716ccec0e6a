"""An id's last result is that of its newest version, on real Kafka."""

import json
import random
import signal
import sys
import time
from itertools import groupby


def post(id, text="I love it", **fields):
    return {"id": id, "text": text, "time": "2026-01-01T08:00:00Z", **fields}


def edit(id):
    return post(id, "I hate it", updated="2026-01-01T09:00:00Z")


def deletion(id):
    return {"id": id, "deleted": True}


def verdicts(kafka, count, role="posts"):
    """The last verdict of each id, once so many messages are committed."""
    kafka.wait(lambda: kafka.committed(role) == count)
    results = kafka.latest("post-sentiment" if role == "posts" else "qa-sentiment")
    return {id: result and result["sentiment"] for id, result in results.items()}


def stop(worker):
    worker.process.terminate()
    assert worker.process.wait(60) == 0


def test_an_older_version_never_has_the_last_word_even_after_a_restart(kafka):
    histories = {
        "deleted": [post("deleted"), deletion("deleted"), post("deleted")],
        "edited": [edit("edited"), post("edited")],
        "later": [post("later", "I hate it", time="2026-01-01T08:00:01Z"), post("later")],
        "restored": [deletion("restored") | {"time": "2025-01-01"}, post("restored")],
    }
    expected = {"deleted": None, "edited": "negative", "later": "negative", "restored": "positive"}
    records = [record for history in histories.values() for record in history]
    pairs = [record | {"answer": record.get("text")} for record in records]
    keys = [record["id"].encode() for record in records]
    kafka.produce("posts", records, keys)
    kafka.produce("qa", pairs, keys)
    worker = kafka.worker("posts,qa")
    assert verdicts(kafka, len(records)) == verdicts(kafka, len(pairs), "qa") == expected
    assert worker.metrics().total("moodwire_older_versions_total", role="posts") == 3

    stop(worker)
    kafka.produce("posts", [post(id) for id in histories])
    kafka.worker()
    assert verdicts(kafka, len(records) + len(histories)) == expected
    assert kafka.latest("post-sentiment")["edited"]["updated"] == "2026-01-01T09:00:00Z"
    assert kafka.latest("qa-sentiment")["edited"]["updated"] == "2026-01-01T09:00:00Z"
    tombstone = next(each for each in kafka.read("post-sentiment") if each.key == b"restored")
    assert (tombstone.value, dict(tombstone.headers)) == (None, {"moodwire.updated": b"2025-01-01T00:00:00Z"})


def test_keyless_deletions_and_edits_win_across_workers_that_race(kafka):
    def status(number, text="I love it", **fields):
        fields |= {"id": str(number), "account": {"id": "7"}, "created_at": "2026-01-01T08:00:00Z"}
        return {"event": "update", "payload": json.dumps(fields | {"content": f"<p>{text}</p>"})}

    messages = [status(number) for number in range(1500)]
    messages += [{"event": "delete", "payload": str(number)} for number in range(1000)]
    messages += [status(n, "I hate it", edited_at="2026-01-01T09:00:00Z") for n in range(1000, 1400)]
    random.Random(0).shuffle(messages)
    workers = [kafka.worker(format="mastodon", ready=False) for _ in range(2)]

    def both_hold_partitions():
        [group] = kafka.admin(lambda admin: admin.describe_consumer_groups([kafka.name("posts")]))[0].groups
        return group[2] == "Stable" and len(group[5]) == 2

    for worker in workers:
        worker.wait_until_ready()
    kafka.wait(both_hold_partitions)
    kafka.produce("posts", messages)
    expected = [None] * 1000 + ["negative"] * 400 + ["positive"] * 100
    assert verdicts(kafka, len(messages)) == {str(number): each for number, each in enumerate(expected)}
    assert all(worker.metrics().total("moodwire_consumed_messages_total") for worker in workers)


def test_a_deletion_takes_back_a_post_from_a_fast_clock(kafka):
    now = time.time()
    kafka.produce("posts", [post("local time", time=now + 3600), post("a minute fast", time=now + 60)])
    kafka.produce("posts", [{"id": "stamped ahead", "text": "I love it"}], timestamp_ms=int(now + 600) * 1000)
    kafka.worker()
    assert set(verdicts(kafka, 3).values()) == {"positive"}
    kafka.produce("posts", [None] * 3, [b"local time", b"a minute fast", b"stamped ahead"])
    kafka.wait(lambda: kafka.committed("posts") == 6)
    kafka.produce("posts", [post("local time", time=now + 3600)], timestamp_ms=int(now) * 1000)
    assert set(verdicts(kafka, 7).values()) == {None}


def test_the_result_of_a_worker_that_was_frozen_is_overwritten_again(kafka, tmp_path):
    kafka.create("posts", partitions=1)
    kafka.produce("posts", [post("edited"), post("deleted"), post("kept")])
    frozen = kafka.worker(command=freezing_worker(tmp_path / "frozen"), ready=False)
    kafka.wait((tmp_path / "frozen").exists)
    kafka.produce("posts", [edit("edited"), deletion("deleted")])
    kafka.worker()
    kafka.wait(lambda: kafka.committed("posts") == 5)
    frozen.process.send_signal(signal.SIGCONT)
    kafka.wait(lambda: frozen.metrics().total("moodwire_republished_results_total") >= 2)
    edits = [
        json.loads(each.value)["sentiment"] for each in kafka.read("post-sentiment") if each.key == b"edited"
    ]
    # Delivery is at least once, so the frozen worker may repeat the newest result too.
    assert [verdict for verdict, _ in groupby(edits)] == ["positive", "negative", "positive", "negative"]
    assert verdicts(kafka, 5) == {"edited": "negative", "deleted": None, "kept": "positive"}


def freezing_worker(mark):
    """The command of a posts worker that stops just before it sends its first results."""
    script = f"""
import os, pathlib, signal
from stream_app.cli.main import main
from stream_app.worker.outbox import Outbox

async def freeze_and_publish(*arguments, publish=Outbox.publish):
    Outbox.publish = publish
    pathlib.Path({str(mark)!r}).touch()
    os.kill(os.getpid(), signal.SIGSTOP)
    return await publish(*arguments)

Outbox.publish = freeze_and_publish
main()
"""
    return sys.executable, "-c", script, "worker", "--only", "posts"


def test_dead_letters_do_not_bring_back_what_was_deleted_or_erased_since(kafka):
    reviews = [{"id": user, "user": user, "body": "I love it"} for user in ("deleted", "erased", "kept")]
    kafka.produce("posts", [*reviews, deletion("deleted")], timestamp_ms=int(time.time() - 60) * 1000)
    kafka.produce("links", [{"user": "erased", "deleted": True}])
    before = kafka.worker("posts,users")
    kafka.wait(lambda: kafka.committed("posts") == 4 and kafka.committed("users", "links") == 1)
    stop(before)
    listed = kafka.cli("dead-letters", "list", "--each").stdout.splitlines()

    kafka.worker("posts,users", fields='{"posts": {"text": "body"}}', users_interval=0.2)
    assert "Replayed 3." in kafka.cli("dead-letters", "replay").stderr
    assert verdicts(kafka, 7) == {"deleted": None, "erased": None, "kept": "positive"}
    values = "\n".join(json.loads(line)["value"] for line in listed)
    assert "Sent 3" in kafka.cli("send", "posts", "--text-column", "body", stdin=values).stderr
    assert verdicts(kafka, 10) == {"deleted": None, "erased": None, "kept": "positive"}

    kafka.produce("posts", [{"user": "last", "body": "I love it"}])
    kafka.wait(lambda: '["overall","last"]' in kafka.latest("user-sentiment"))
    assert kafka.latest("user-sentiment").keys() == {'["overall","kept"]', '["overall","last"]'}
