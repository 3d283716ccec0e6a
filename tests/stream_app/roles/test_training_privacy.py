"""What the training buffer and the stored models may hold of one user, and for how long."""

import json
import time
from random import Random

import msgspec
from xxhash import xxh3_128_digest

from stream_app.demo.slang import WITNESS, slang_labels

EVERYDAY = (
    "phone battery charge screen cable camera",
    "pizza dinner cheese chicken sauce bread",
    "game season team coach league player",
)
ILLNESS = "okafor chemo tumour biopsy cancer oncologist"
FASHION = "fleek brows glam lashes contour selfie"


def post(id, user, words, draw):
    return {"id": id, "user": user, "text": f"the {' and the '.join(draw.sample(words.split(), 4))} is here"}


def holds(kafka, ending, word):
    """Whether a compacted Kafka topic will still have the word once Kafka has compacted it."""
    live = {record.key: record.value for record in kafka.read(ending)}
    return word.encode() in b"".join(filter(None, live.values()))


def output(kafka, *arguments):
    done = kafka.cli(*arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def old_row(section, id, user, version, content):
    """A row of the buffer as 0.2.0 wrote it."""
    id, user = (xxh3_128_digest(name.encode()) for name in (id, user))
    return msgspec.msgpack.encode([1, section, id, b"", user, version, content.encode()])


def test_one_users_words_are_never_learned_and_a_shared_topic_is(kafka):
    def sampled():
        return worker.metrics().total("moodwire_training_buffer_items", kind="sample")

    def shown():
        return {word for topic in output(kafka, "topics", "--live", "--json") for word in topic["words"]}

    draw = Random(0)
    posts = [post(f"p{row}", f"u{row % 700}", EVERYDAY[row % 3], draw) for row in range(1100)]
    posts += [post(f"f{row}", f"u{row}", FASHION, draw) for row in range(200)]
    posts += [post(f"a{row}", "ada", ILLNESS, draw) for row in range(150)]
    posts += [post(f"n{row}", None, ILLNESS, draw) for row in range(30)]
    draw.shuffle(posts)
    kafka.produce("posts", posts)
    kafka.produce("labels", [each | {"sentiment": "negative"} for each in posts if each["user"] == "ada"])
    worker = kafka.worker(
        "posts,training", posts_model="fast", retrain_interval=100_000, training_sample=5000
    )
    kafka.wait(lambda: sampled() > 1000)
    output(kafka, "models", "retrain", "posts", "--json")
    assert (holds(kafka, "models", "okafor"), holds(kafka, "models", "fleek")) == (False, True)
    assert "fleek" in shown()
    assert sampled() == len(posts) - 100  # All but fifty of Ada's are left out.

    # With two thousand posts, the stream's own topics wait for no interval and no request.
    kafka.produce("posts", [post(f"q{row}", f"u{row}", EVERYDAY[row % 3], draw) for row in range(1000)])
    kafka.wait(lambda: len(output(kafka, "models", "list", "--json")[0]["posts"]["versions"]) == 2)
    assert shown() == set(" ".join([*EVERYDAY, FASHION]).split())


def test_an_erasure_reaches_the_buffer_and_every_stored_model_with_no_further_traffic(kafka):
    def labels(texts, users):
        for row, ((text, sentiment), user) in enumerate(zip(texts, users, strict=True)):
            yield {"id": f"{user}-{row}", "user": user, "text": text, "sentiment": sentiment}
            yield {"id": f"{user}-{row}", "user": user, "answer": text, "sentiment": sentiment}

    slang = [(label["text"], label["sentiment"]) for label in slang_labels()]
    friends = [f"friend{row}" for row in range(12)]
    kafka.produce("labels", list(labels(slang, [f"u{row}" for row in range(len(slang))])))
    kafka.produce(
        "labels", list(labels([(f"we met quixley at {row}", "neutral") for row in range(12)], friends))
    )
    # Fast clocks, both through the worker and in rows that are stored already.
    ahead = time.time() + 3600
    kafka.create("training-buffer", partitions=1, compacted=True)
    stored = [
        old_row("sample", "old1", "@friend0", ahead, "xyerased"),
        old_row("sample", "old2", "u", ahead, "xydeleted"),
    ]
    kafka.produce("training-buffer", stored, [b"first", b"second"])
    posts = [
        {"id": "new1", "user": "friend1", "time": ahead, "text": "my word is xyerased"},
        {"id": "new2", "user": "u", "time": ahead, "text": "my word is xydeleted"},
    ]
    kafka.produce("posts", posts)
    worker = kafka.worker("posts,training", posts_model="fast", erase_models_after=2)
    [decisions] = output(kafka, "models", "retrain", "--json")
    assert [each["report"]["outcome"] for each in decisions.values()] == ["promoted"] * 2
    output(kafka, "models", "pin", "posts")
    assert holds(kafka, "models", "quixley")

    kafka.produce("links", [{"user": user, "deleted": True} for user in friends])
    kafka.produce("posts", [None, None], [b"old2", b"new2"])
    for ending, word in [
        ("training-buffer", "xyerased"),
        ("training-buffer", "xydeleted"),
        ("models", "quixley"),
    ]:
        kafka.wait(lambda ending=ending, word=word: not holds(kafka, ending, word))
    assert not holds(kafka, "training-buffer", "quixley")

    # What the other labels taught is still there, and so is the pin.
    [listed] = output(kafka, "models", "list", "--json")
    assert [(each["pinned"], len(each["versions"])) for each in listed.values()] == [(True, 1), (False, 1)]
    kafka.wait(lambda: worker.metrics().total("moodwire_posts_model_info", model=listed["posts"]["serving"]))
    kafka.produce("posts", [{"id": "witness", "text": WITNESS}])
    assert kafka.wait(lambda: kafka.latest("post-sentiment").get("witness"))["sentiment"] == "positive"
    assert worker.metrics().total("moodwire_model_erasure_overdue") == 0


def test_with_no_trainer_an_erased_users_labels_go_and_the_sample_expires(kafka):
    kafka.create("training-buffer", partitions=1, compacted=True)
    label = json.dumps({"text": "xy%s", "sentiment": "neutral"})
    rows = [old_row("posts", user, user, time.time(), label % user) for user in ("erased", "kept")]
    kafka.produce("training-buffer", rows, [b"first", b"second"])
    kafka.produce("posts", [{"user": "ada", "text": "my word is xysampled"}])
    kafka.produce("links", [{"user": "erased", "deleted": True}])
    kafka.worker("posts,users", posts_model="fast", erase_models_after=1)
    kafka.read("training-buffer", until=lambda rows: any(b"xysampled" in (row.value or b"") for row in rows))
    kafka.wait(lambda: not any(holds(kafka, "training-buffer", word) for word in ("xyerased", "xysampled")))
    assert holds(kafka, "training-buffer", "xykept")
