"""Avro and Protobuf from Kafka to Kafka."""

import json
from datetime import UTC, datetime

import fastavro
import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from stream_app.kafka.public import RESULTS
from stream_app.kafka.registry.results import avro_schema
from stream_app.schemas.generate import schema_of
from stream_app.settings import Settings

TIME = datetime(2026, 1, 2, 12, 0, 0, 250000, UTC)
TEXTS = ["I love it 😍", "", "Awful battery, I hate it"]
POSTS = [
    {"id": id, "user": "ada", "text": text, "time": TIME, "subjects": ["acme"]}
    for id, text in enumerate(TEXTS)
]
FIELDS = {
    "id": "long",
    "user": ["null", "string"],
    "text": "string",
    "time": {"type": "long", "logicalType": "timestamp-millis"},
    "subjects": {"type": "array", "items": "string"},
}
POST = {"type": "record", "name": "Post", "fields": [{"name": n, "type": t} for n, t in FIELDS.items()]}
CHANGE = {
    "type": "record",
    "name": "Envelope",
    "fields": [
        {"name": "before", "type": ["null", POST]},
        {"name": "after", "type": ["null", "Post"]},
        {"name": "op", "type": "string"},
    ],
}


def as_json(post):
    return json.dumps(post, default=datetime.isoformat).encode()


def test_the_same_posts_in_each_format_give_the_same_results_once_the_registry_is_up(
    kafka, registry, write, protos
):
    schema = registry.register("json-value", {"schemaType": "JSON", "schema": '{"type": "object"}'})
    values = {
        "json": list(map(as_json, POSTS)),
        "json-schema": [b"\0" + schema.to_bytes(4) + as_json(post) for post in POSTS],
        "avro": [write.avro(POST, post) for post in POSTS],
        "protobuf": [write.protobuf(protos.Post(**post)) for post in POSTS],
        "debezium": [write.avro(CHANGE, {"before": None, "after": post, "op": "c"}) for post in POSTS],
    }
    for name, messages in values.items():
        kafka.produce(name, messages)
    for post in POSTS:
        value = write.avro(
            POST, post, headers=(headers := []), **{"schema.id.serializer": header_schema_id_serializer}
        )
        kafka.produce("header", [value], headers=headers)
    kafka.produce("posts", [b"\0\0\0\1\0\2", write.avro(POST, POSTS[0])])
    sources = {name: {"id_prefix": f"{name}:"} for name in [*values, "header"]}
    sources["debezium"]["format"] = "debezium"

    registry.failures = {"/": 503}
    worker = kafka.worker(sources=json.dumps(sources), schema_registry_url=registry.url, posts_model="fast")
    kafka.wait(lambda: "Cannot use the Schema Registry" in worker.log)
    assert worker.metrics().total("moodwire_schema_registry_up") == 0
    assert kafka.read("dead-letters") == []
    registry.failures = {}

    results = kafka.latest("post-sentiment", len(sources) * len(POSTS) + 1)
    for name in sources:
        for id in range(len(POSTS)):
            assert results[f"{name}:{id}"] == results[f"json:{id}"] | {
                "id": f"{name}:{id}",
                "user": f"{name}:ada",
            }
    assert [results[f"avro:{id}"]["sentiment"] for id in range(3)] == ["positive", None, "negative"]
    [letter] = kafka.read("dead-letters", 1)
    assert dict(letter.headers)["__connect.errors.exception.message"].startswith(b"schema 256: the Schema")
    assert (letter.value, worker.metrics().total("moodwire_schema_registry_up")) == (b"\0\0\0\1\0\2", 1)

    key = {"type": "record", "name": "Key", "fields": [{"name": "id", "type": "long"}]}
    kafka.produce("posts", [None], keys=[write.avro(key, {"id": 0})])
    kafka.wait(lambda: kafka.latest("post-sentiment")["0"] is None)


def test_results_in_avro_are_read_by_confluents_deserializer_and_by_our_own_commands(
    kafka, registry, write, tmp_path
):
    def lines(*arguments, **options):
        done = kafka.cli(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def start():
        options = {"schema_registry_url": registry.url, "posts_model": "fast", "keep": "order"}
        return kafka.worker("posts,users,qa", result_format="avro", **options)

    now = datetime.now(UTC).isoformat()
    posts = [{"id": "p1", "user": "ada", "text": "I love it", "time": now, "order": {"number": 2**70}}]
    pairs = [{"id": "a1", "answer": "I love it. It ships with two filters.", "time": now}]
    kafka.produce("posts", posts)
    kafka.produce("qa", pairs)
    kafka.produce("labels", [{"user": "bob", "sentiment": "negative"}])
    worker = start()

    deserialize, context = AvroDeserializer(write.client), SerializationContext("any", MessageField.VALUE)
    [post] = [deserialize(each.value, context) for each in kafka.read("post-sentiment", 1)]
    assert (post["sentiment"], post["time"].isoformat(), post["kept"]) == (
        "positive",
        now,
        f'{{"order":{{"number": {2**70}}}}}',
    )
    assert kafka.name("post-sentiment-value") in registry.subjects

    (tmp_path / "moodwire.toml").write_text(f'schema_registry_url = "{registry.url}"')
    url = "--config", tmp_path / "moodwire.toml"
    tail = "--from-start", "--count", 1, *url
    assert lines("tail", "posts", *tail) == lines("score", "--model", "fast", "--keep", "order", stdin=posts)
    assert lines("tail", "qa", *tail) == lines("qa", "--keep", "order", stdin=pairs)
    kafka.read("user-sentiment", until=lambda records: len({each.key for each in records}) >= 2)
    assert {each["user"]: each["sentiment"] for each in lines("users", "--live", *url)} == {
        "ada": "positive",
        "bob": "negative",
    }

    # The next owner of the user table must read the results back, to know that bob's needs a tombstone.
    worker.process.terminate()
    worker.process.wait()
    kafka.produce("links", [{"user": "bob", "deleted": True}])
    kafka.produce("posts", [posts[0] | {"text": "I hate it", "time": "2020-01-01"}])
    start()
    kafka.wait(
        lambda: {each.key: each.value for each in kafka.read("user-sentiment")}[b'["overall","bob"]'] is None
    )
    assert deserialize(kafka.read("post-sentiment", 2)[-1].value, context) == post


@pytest.mark.parametrize("kind", RESULTS)
def test_each_kind_of_result_has_a_valid_avro_schema_with_the_fields_of_its_json(kind):
    fields = [field["name"] for field in fastavro.parse_schema(avro_schema(kind))["fields"]]
    assert fields == list(schema_of(Settings()[RESULTS[kind]].removeprefix("moodwire."))["properties"])
