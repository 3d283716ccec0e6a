"""Sources of other shapes, from Kafka to Kafka."""

import asyncio
import json
import random
import time
from collections import Counter
from types import SimpleNamespace

import jsonschema
from aiokafka import AIOKafkaProducer

from benchmarks.formats.shapes import SHAPES, START, Said, did, discourse, jetstream, stackexchange
from moodwire.ingest.definition import Source
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from moodwire.users.model import UserGraph
from stream_app.kafka.reading import Fetched
from stream_app.roles.users.live import live_table
from stream_app.schemas.generate import schema_of
from stream_app.settings import Settings
from stream_app.worker.feeds import Feed
from stream_app.worker.steps import RoleThread
from tests.damage import damaged

ERRORS = "__connect.errors."
FORUMS = ("stackexchange", "discourse")

QUESTION = Said(10, 1, "Awful battery, I hate it. Is yours bad?")
ANSWER = Said(11, 2, "Not at all, I love it. It is superb!", QUESTION)
ORPHAN = Said(21, 3, "It is terrible.", Said(20, 1, "Never sent?"))


def produce_to(kafka, ending, partition, *messages, **options):
    async def produce():
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            for message in messages:
                await producer.send_and_wait(
                    kafka.name(ending), json.dumps(message).encode(), partition=partition, **options
                )

    kafka.create(ending)
    asyncio.run(produce())


def check_schemas(kafka, *topics):
    for topic in topics:
        validator = jsonschema.Draft202012Validator(schema_of(topic))
        records = kafka.read(topic, 1)
        for record in records:
            if topic == "dead-letters":
                validator.validate({name: value.decode() for name, value in record.headers})
            elif record.value:
                validator.validate(json.loads(record.value))


def test_one_worker_takes_each_presets_own_shapes_to_post_user_and_qa_results(kafka):
    sources = {name: {"format": name, "id_prefix": f"{name}:"} for name in SHAPES}
    for name, shape in SHAPES.items():
        kafka.produce(name, [shape.write(said) for said in (ANSWER, QUESTION, ORPHAN)])
    kafka.produce("bluesky", [{"did": did(1), "time_us": 1, "kind": "identity", "identity": {}}])
    kafka.produce("posts", [{"id": "native", "text": "As ever"}])
    worker = kafka.worker("posts,users,qa", sources=json.dumps(sources), keep="subreddit")

    posts = kafka.latest("post-sentiment", 3 * len(SHAPES) + 1)
    for name, (_, id, user) in SHAPES.items():
        verdicts = [
            (posts[key := f"{name}:{id(said)}"]["user"], posts[key]["sentiment"])
            for said in (QUESTION, ANSWER)
        ]
        assert verdicts == [(f"{name}:{user(1)}", "negative"), (f"{name}:{user(2)}", "positive")]
    assert posts["reddit:t1_11"]["kept"] == {"subreddit": "gadgets"}

    def sides():
        return {each["user"]: each["sentiment"] for each in kafka.latest("user-sentiment").values() if each}

    def linked():
        """From the table, since a result is not published again for a link that hardly moves it."""
        graph = UserGraph(table=asyncio.run(live_table(kafka.settings)))
        return {each.user for each in graph.results() if (each.posts, each.links) == (1, 1)}

    repliers = {f"{name}:{shape.user(2)}": "positive" for name, shape in SHAPES.items()}
    kafka.wait(lambda: sides().items() >= repliers.items())
    kafka.wait(lambda: linked() >= repliers.keys())

    kafka.wait(lambda: kafka.committed("qa") == 3 * len(FORUMS))
    pairs = kafka.latest("qa-sentiment")
    for name in FORUMS:
        stdin = [SHAPES[name].write(said) for said in (ANSWER, QUESTION, ORPHAN)]
        from_file = map(json.loads, kafka.cli("qa", "--format", name, stdin=stdin).stdout.splitlines())
        assert [(each["sentiment"], each["sentences"]) for each in from_file] == [
            (pairs[f"{name}:{said.id}"]["sentiment"], pairs[f"{name}:{said.id}"]["sentences"])
            for said in (ANSWER, ORPHAN)
        ]
        assert pairs[f"{name}:21"]["sentiment"] == "negative"

    closed = {
        "did": did(2),
        "time_us": (START + 99) * 10**6,
        "account": {"active": False, "status": "deleted"},
    }
    kafka.produce("bluesky", [closed, jetstream(3, START + 99, "app.bsky.feed.post", "3l21", None)])
    kafka.produce("discourse", [discourse(ANSWER)], headers=[("X-Discourse-Event", b"post_destroyed")])
    kafka.wait(lambda: not sides().keys() & {f"bluesky:{did(2)}", f"bluesky:{did(3)}", "discourse:user2"})
    kafka.wait(lambda: kafka.latest("qa-sentiment")["discourse:11"] is None)
    assert worker.metrics().total("moodwire_skipped_messages_total", role="posts") == 2
    assert kafka.read("dead-letters") == []
    check_schemas(kafka, "post-sentiment", "user-sentiment", "qa-sentiment")


def test_a_join_holds_across_two_workers_a_wild_timestamp_and_a_restart_but_forgets_an_erased_user(kafka):
    questions = [Said(100 * n, 1, "Does it break?") for n in range(1, 13)]
    answers = [Said(each.id + 1, 2, "Yes.", each) for each in questions]
    lines = kafka.cli(
        "qa", "--format", "stackexchange", stdin=[*map(stackexchange, questions[:1] + answers[:2])]
    )
    joined, alone = (json.loads(line)["confidence"] for line in lines.stdout.splitlines())
    assert joined != alone

    def send(said, shift):
        for place, each in enumerate(said):
            produce_to(kafka, "posts", (place + shift) % 4, stackexchange(each))

    def confidences():
        return Counter(each["confidence"] for each in kafka.latest("qa-sentiment").values())

    for partition in range(4):
        produce_to(kafka, "posts", partition, {"items": []}, timestamp_ms=int(time.time() + 3000) * 1000)
    # Each answer lies one partition on from its question, and so with the other worker.
    workers = [kafka.worker("qa", format="stackexchange", ready=False) for _ in range(2)]
    for worker in workers * 2:
        worker.wait_until_ready()
    send(questions[:4] + questions[8:10], 0)
    send(answers[4:8] + answers[10:], 1)
    kafka.wait(lambda: confidences() == {alone: 6})
    send(answers[:4], 1)
    send(questions[4:8], 0)
    kafka.wait(lambda: confidences() == {joined: 8, alone: 2})
    for worker in workers:
        worker.process.terminate()
        worker.process.wait()
    assert kafka.committed("qa") == 24

    send(answers[8:10] + questions[10:], 2)
    worker = kafka.worker("users,qa", format="stackexchange")
    kafka.wait(lambda: confidences() == {joined: 12} and kafka.committed("qa") == 28)

    # The erasure comes to another Kafka topic, which the qa role does not read.
    size = worker.metrics().total("moodwire_join_bytes", role="qa")
    kafka.produce("links", [{"user": 1, "deleted": True}])
    kafka.wait(lambda: worker.metrics().total("moodwire_join_bytes", role="qa") != size)
    send([Said(102, 2, "Yes.", questions[0])], 0)
    kafka.wait(lambda: confidences() == {joined: 12, alone: 1})


def test_whatever_bytes_arrive_on_any_input_the_worker_goes_on_and_loses_no_neighbour(kafka):
    draw = random.Random(6)
    writers = {name: shape.write for name, shape in SHAPES.items()} | {
        "posts": lambda said: {"id": said.id, "user": said.user, "text": said.text, "time": said.time},
        "qa": lambda said: {"id": said.id, "question": "Well?", "answer": said.text, "format": "html"},
        "links": lambda said: {
            "source": "fan",
            "target": f"star{said.id}",
            "type": "follow",
            "time": said.time,
        },
        "labels": lambda said: {"user": f"known{said.id}", "sentiment": "positive"},
    }
    good, sent = [Said(1000 + n, 4, "Superb", QUESTION) for n in range(60)], 0
    largest = b'{"padding": "'.ljust(MAX_MESSAGE_BYTES - 2, b"x") + b'"}'
    for name, write in writers.items():
        values = [largest.replace(b"xxxxxxxxxx", b'", "b":  "', 1)]
        for said in good:
            framing = draw.choice([b"%b", b"\0\0\0\0\1%b", b'{"schema": {}, "payload": %b}'])
            values += [damaged(write(ANSWER), draw), damaged(write(QUESTION), draw), None]
            values.append(framing % json.dumps(write(said)).encode())
        kafka.produce(name, values, keys=[draw.choice([b"", b"\xff", b"key"]) for _ in values])
        sent += len(values) * (name in SHAPES or name == "posts")
    sources = {name: {"format": name, "id_prefix": f"{name}:"} for name in SHAPES}
    worker = kafka.worker("posts,users,qa", sources=json.dumps(sources))

    kafka.wait(lambda: kafka.committed("posts") == sent)
    ids = {f"{name}:{shape.id(said)}" for name, shape in SHAPES.items() for said in good}
    assert kafka.latest("post-sentiment").keys() >= ids | {str(said.id) for said in good}
    answers = {f"{prefix}{said.id}" for prefix in ("", "stackexchange:", "discourse:") for said in good}
    kafka.wait(lambda: kafka.latest("qa-sentiment").keys() >= answers)

    users = {f"{name}{said.id}" for name in ("star", "known") for said in good}
    kafka.wait(lambda: users <= set(asyncio.run(live_table(kafka.settings)).names.texts))

    def whole_largest(letters):
        return {
            dict(each.headers)[ERRORS + "topic"] for each in letters if len(each.value or b"") == len(largest)
        }

    letters = kafka.read("dead-letters", until=lambda letters: len(whole_largest(letters)) == len(writers))
    assert not [
        each for each in letters if dict(each.headers)[ERRORS + "exception.message"].startswith(b"unexp")
    ]
    assert worker.get("/healthz")[0] == 200
    check_schemas(kafka, "post-sentiment", "qa-sentiment", "dead-letters")


def test_dead_letters_are_listed_by_cause_and_replayed_once_after_a_fix(kafka):
    def listed():
        lines = kafka.cli("dead-letters", "list", "--json").stdout.splitlines()
        return [(group["count"], group["cause"]) for group in map(json.loads, lines)]

    reviews = [{"id": n, "body": "Superb"} for n in range(3)]
    kafka.produce("posts", [*reviews, b"oops", b" \x1b[2J"], keys=[b"k"] * 5, headers=[("trace", b"1")])
    before = kafka.worker()
    kafka.wait(lambda: kafka.committed("posts") == 5)
    before.process.terminate()
    malformed = 2, "not JSON in UTF-8: JSON is malformed: invalid character"
    assert listed() == [(3, "text is missing"), malformed]

    kafka.worker(fields='{"posts": {"text": "body"}}')
    assert "Replayed 3." in kafka.cli("dead-letters", "replay", "--cause", "missing").stderr
    originals, results = kafka.read("posts")[:3], kafka.latest("post-sentiment", 3)
    assert [(each.key, each.value, each.headers, each.timestamp) for each in kafka.read("posts")[5:]] == [
        (each.key, each.value, each.headers, each.timestamp) for each in originals
    ]
    assert results.keys() == {"0", "1", "2"}

    # Those that are still wrong come back, as new dead letters in the place of the old.
    assert "Replayed 2." in kafka.cli("dead-letters", "replay").stderr
    kafka.read("dead-letters", 7)
    assert listed() == [malformed]

    # `send` translates, and the worker does not translate again.
    done = kafka.cli("send", "posts", "--format", "bluesky", stdin=[SHAPES["bluesky"].write(ANSWER)])
    assert f"1 to {kafka.name('posts')}, 1 to {kafka.name('links')}" in done.stderr
    assert SHAPES["bluesky"].id(ANSWER) in kafka.latest("post-sentiment", 4)


def test_two_handlers_of_one_kind_share_one_translation():
    seen = []

    async def handle(fetched, outbox):
        seen.append(fetched.values)

    feed = Feed("posts", "reviews", None, RoleThread("posts"), Settings())
    for _ in range(2):
        feed.add(Source("reviews", fields={"posts": {"text": "body"}}), "posts", handle)
    values, records = [b'{"schema": {}, "payload": {"body": "Hi"}}'], [SimpleNamespace(headers=[])]
    fetched = Fetched(values, [None], [0.0], "reviews", [0], records)
    asyncio.run(feed(fetched, SimpleNamespace(about=lambda part: None)))
    assert seen == [[b'{"text":"Hi"}']] * 2
    assert seen[0] is seen[1]
