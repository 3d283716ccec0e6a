import asyncio
import json
import uuid
from contextlib import suppress
from itertools import pairwise

import psutil
import pytest
from aiokafka.admin import NewTopic

from moodwire.posts.model import PostModel
from moodwire.text.fingerprints import fingerprints, trained_on
from moodwire.text.tokens import tokenize
from stream_app.demo.slang import WITNESS, slang_labels
from stream_app.model_store.catalogue import DEFAULT
from stream_app.model_store.store import connect_store

LABELS = [label | {"id": f"l{row}", "user": f"u{row}"} for row, label in enumerate(slang_labels())]
FAST = PostModel.named("fast").version


def catalogue(kafka):
    async def read():
        async with connect_store(kafka.settings) as store:
            return await store.read()

    return asyncio.run(read())


def decided(kafka, count):
    """The posts' history, once it has that many decisions."""
    return kafka.wait(
        lambda: len((history := catalogue(kafka).history("posts")).decisions) >= count and history
    )


def models(kafka, *arguments, status=0):
    done = kafka.cli("models", *arguments)
    assert done.returncode == status, done.stderr
    return done


def serves(worker, version, kind="posts"):
    return worker.metrics().total(f"moodwire_{kind}_model_info", model=version) == 1


def scored(kafka):
    id = uuid.uuid4().hex
    kafka.produce("posts", [{"id": id, "text": WITNESS}])
    kafka.read("post-sentiment", until=lambda records: id.encode() in [record.key for record in records])
    result = kafka.latest("post-sentiment")[id]
    return result["model"], result["sentiment"]


def training_child(worker):
    for child in psutil.Process(worker.process.pid).children():
        with suppress(psutil.Error):
            if "stream_app.roles.retraining.child" in child.cmdline():
                return child
    return None


def buffered(worker, kind="posts"):
    return worker.metrics().total("moodwire_training_buffer_items", kind=kind)


def test_two_workers_train_once_both_swap_and_a_rollback_holds(kafka):
    workers = [kafka.worker("posts,training", ready=False, retrain_interval=2) for _ in range(2)]
    for worker in workers:
        worker.wait_until_ready()
    kafka.wait(lambda: all(worker.get("/readyz")[0] == 200 for worker in workers))
    assert scored(kafka) == (FAST, "neutral")
    # In one batch to one partition, so that no interval can see only some of them.
    kafka.produce("labels", LABELS, [b"all"] * len(LABELS), linger_ms=1000, max_batch_size=2**19)
    history = decided(kafka, 1)
    assert history.decisions[0].report.outcome == "promoted"
    kafka.wait(lambda: all(serves(worker, history.serving) for worker in workers))
    assert scored(kafka) == (history.serving, "positive")

    def intervals_pass():
        looked = [catalogue(kafka).history("posts").interval_start]
        while len(looked) < 3:
            looked.append(
                kafka.wait(
                    lambda: (now := catalogue(kafka).history("posts").interval_start) > looked[-1] and now
                )
            )
        assert all(later - earlier >= 2 for earlier, later in pairwise(looked))

    kafka.produce("labels", LABELS)
    intervals_pass()
    scrapes = [worker.metrics() for worker in workers]
    assert sum(each.total("moodwire_trainings_total") for each in scrapes) == 1
    assert sum(each.total("moodwire_training_buffer_items", kind="posts") for each in scrapes) == len(LABELS)
    assert sum(each.total("moodwire_held_out_accuracy", model="candidate") for each in scrapes) > 0.9
    assert sum(each.total("moodwire_drift_words_total") for each in scrapes) == 6

    models(kafka, "rollback")
    kafka.wait(lambda: all(serves(worker, FAST) for worker in workers))
    more = [
        label | {"id": f"more{row}", "text": f"{label['text']} today"} for row, label in enumerate(LABELS)
    ]
    kafka.produce("labels", more)
    intervals_pass()
    assert (len(catalogue(kafka).history("posts").decisions), scored(kafka)) == (1, (FAST, "neutral"))

    models(kafka, "unpin")
    newer = decided(kafka, 2).serving
    assert newer not in (DEFAULT, history.serving)
    kafka.wait(lambda: all(serves(worker, newer) for worker in workers))


def test_a_trainer_killed_while_training_or_publishing_harms_nothing(kafka):
    # Small pieces make publishing slow enough to be caught.
    config = {"max.message.bytes": "10000", "cleanup.policy": "compact"}
    kafka.admin(
        lambda admin: admin.create_topics([NewTopic(kafka.name("models"), 1, 1, topic_configs=config)])
    )
    server, trainer = kafka.worker("posts", ready=False), kafka.worker("training")
    kafka.produce("labels", LABELS)

    models(kafka, "retrain", "posts", "--no-wait")
    kafka.wait(lambda: training_child(trainer)).kill()
    [crash] = decided(kafka, 1).decisions
    assert (crash.report.outcome, crash.report.reason) == ("failed", "the training was killed by signal 9")
    kafka.wait(lambda: trainer.metrics().total("moodwire_trainings_total", outcome="failed") == 1)

    models(kafka, "retrain", "posts", "--no-wait")
    child = kafka.wait(lambda: training_child(trainer))
    trainer.process.kill()
    with suppress(psutil.NoSuchProcess):
        kafka.wait(lambda: child.status() == psutil.STATUS_ZOMBIE)

    # The next holder reports that, tries again, and is killed with some of the pieces sent.
    trainer = kafka.worker("training", ready=False)

    async def kill_while_publishing():
        async with asyncio.timeout(120), connect_store(kafka.settings) as store:
            while not (await store.read()).orphans:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.05)
            trainer.process.kill()

    asyncio.run(kill_while_publishing())
    left = catalogue(kafka)
    assert len(kafka.read("models")) < left.orphans[0].blob.pieces
    assert (left.history("posts").versions, scored(kafka)) == ([], (FAST, "neutral"))

    kafka.worker("training", ready=False)
    decided(kafka, 3)
    assert (
        json.loads(models(kafka, "retrain", "posts", "--json").stdout)["posts"]["report"]["outcome"]
        == "promoted"
    )
    history = catalogue(kafka).history("posts")
    assert [each.report.outcome for each in history.decisions] == ["failed"] * 3 + ["promoted"]
    kafka.wait(lambda: serves(server, history.serving))


def test_deletions_are_honoured_and_a_restart_on_an_empty_disk_finds_all(kafka, tmp_path):
    worker = kafka.worker("posts,qa,training", data_dir=tmp_path / "first")
    pairs = [
        {"id": f"a{row}", "answer": f"{each['text']}.", "sentiment": each["sentiment"]}
        for row, each in enumerate(LABELS)
    ]
    secrets = [
        {"id": id, "user": f"by-{id}", "text": f"my word is {id}", "sentiment": "neutral"}
        for id in ("xylabel", "xypost", "xyuser", "xykept")
    ]
    kafka.produce("labels", [*LABELS, *pairs, *secrets, {"text": "no verdict"}])
    kafka.produce("labels", [None], [b"xylabel"])
    kafka.produce("posts", [{"id": "sampled", "text": "a sampled post"}, {"id": "xypost", "deleted": True}])
    kafka.produce("qa", [{"id": "a0", "deleted": True}])
    kafka.produce("links", [{"user": "by-xyuser", "deleted": True}])

    decisions = json.loads(models(kafka, "retrain", "--json").stdout)
    assert [each["report"]["outcome"] for each in decisions.values()] == ["promoted"] * 2
    kafka.wait(lambda: all(serves(worker, each["version"], kind) for kind, each in decisions.items()))
    models(kafka, "export", "--out", tmp_path / "model")
    model = PostModel.load(tmp_path / "model")
    assert model.version == decisions["posts"]["version"]
    assert not model.knows(tokenize([" ".join(each["id"] for each in secrets)])).any()
    assert trained_on(model.stored, fingerprints(each["text"] for each in secrets)).sum() == 1
    assert len(kafka.read("dead-letters", 1)) == 1
    rows = {record.key: record.value for record in kafka.read("training-buffer")}
    assert [
        each["id"] for each in secrets if any(each["id"].encode() in row for row in rows.values() if row)
    ] == ["xykept"]

    worker.process.terminate()
    worker.process.wait()
    kafka.produce("posts", [{"id": "waiting", "text": WITNESS}])
    worker = kafka.worker("posts,training", data_dir=tmp_path / "second")
    assert kafka.latest("post-sentiment", 3)["waiting"]["model"] == model.version
    kafka.wait(
        lambda: (
            [buffered(worker, kind) for kind in ("posts", "qa", "sample")]
            == [len(LABELS) + 1, len(pairs) - 1, 2]
        )
    )


@pytest.fixture
def published(kafka, tmp_path):
    def publish(labels):
        model = PostModel.train(labels, sweeps=1)
        model.save(tmp_path / model.version)
        models(kafka, "publish", tmp_path / model.version)
        return model.version

    return publish


def test_a_corrupt_model_is_never_served_and_a_pin_is_obeyed(kafka, published):
    first, second = published(LABELS[::2]), published(LABELS[1::2])

    async def corrupt():
        async with connect_store(kafka.settings) as store:
            version = (await store.read()).history("posts").find(second)
            content = bytearray(await store.fetch(version))
            content[len(content) // 2] ^= 1
            version.blob = await store.send(bytes(content))
            await store.change(lambda catalogue: catalogue.add("posts", version, 5))

    asyncio.run(corrupt())
    worker = kafka.worker("posts")
    assert scored(kafka)[0] == first
    assert worker.metrics().total("moodwire_model_load_failures_total") == 1
    assert worker.metrics().total("moodwire_model_fallback") == 1

    models(kafka, "pin", FAST)
    kafka.wait(lambda: serves(worker, FAST))
    kafka.wait(lambda: worker.metrics().total("moodwire_model_fallback") == 0)
    listed = json.loads(models(kafka, "list", "--json").stdout)["posts"]
    assert (listed["serving"], listed["pinned"]) == (FAST, True)
    assert [each["version"] for each in listed["versions"]] == [first, second]
    assert "no version posts-0" in models(kafka, "pin", "posts-0", status=2).stderr
