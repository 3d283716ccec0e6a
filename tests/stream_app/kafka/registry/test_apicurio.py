"""A real registry: Apicurio, in memory and on loopback. .ci/run fetches it."""

import asyncio
import json
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference

from moodwire.errors import MoodwireError
from moodwire.messages.batch import Batch
from stream_app.kafka.public import RESULTS
from stream_app.kafka.registry.decoder import MessageDecoder
from stream_app.kafka.registry.results import ResultEncoder
from stream_app.settings import load_settings
from tests.stream_app.conftest import Kafka


@pytest.fixture
def registry(program):
    if not (jars := list(Path(sys.prefix, "tools/apicurio").glob("*-runner.jar"))):
        pytest.skip("Apicurio is not in .venv/tools; .ci/run fetches it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        "-Dquarkus.http.host=127.0.0.1",
        f"-Dquarkus.http.port={port}",
        "-XX:TieredStopAtLevel=1",
        "-Xmx512m",
    )
    with subprocess.Popen([program("java"), *options, "-jar", jars[0]]) as server:
        server.url = f"http://127.0.0.1:{port}/apis/ccompat/v6"

        def answers():
            assert server.poll() is None
            with suppress(OSError), urllib.request.urlopen(f"{server.url}/subjects"):
                return True

        try:
            Kafka.wait(answers)
            yield server
        finally:
            server.kill()


def test_schemas_are_read_from_it_and_registered_with_it(registry, write, protos):
    settings = load_settings({}, {"MOODWIRE_SCHEMA_REGISTRY_URL": registry.url})
    first = {"type": "record", "name": "Post", "fields": [{"name": "id", "type": "long"}]}
    second = first | {"fields": [*first["fields"], {"name": "text", "type": "string", "default": ""}]}
    write.client.register_schema("author", Schema(protos.TEXTS["shop_author.proto"], "PROTOBUF"))
    reference = SchemaReference("shop_author.proto", "author", 1)
    id = write.client.register_schema(
        "post", Schema(protos.TEXTS["shop_post.proto"], "PROTOBUF", [reference])
    )
    values = [
        write.avro(first, {"id": 1}),
        write.avro(second, {"id": 2, "text": "Superb"}),
        b"\0" + id.to_bytes(4) + b"\4\2\0" + protos.Events.Link(from_user={"id": 3}).SerializeToString(),
        b"\0\0\0\1\0",
    ]
    *read, unknown = asyncio.run(MessageDecoder(settings).decode(Batch(values, [None] * 4, [0.0] * 4))).values
    assert list(map(json.loads, read)) == [
        {"id": 1},
        {"id": 2, "text": "Superb"},
        {"from_user": {"id": 3}, "type": "FOLLOW"},
    ]
    assert unknown.cause == "schema 256: the Schema Registry does not have it"

    write.client.register_schema("moodwire.qa-sentiment-value", Schema(json.dumps(first)))
    write.client.set_compatibility("moodwire.qa-sentiment-value", "BACKWARD")
    with pytest.raises(MoodwireError, match=r"cannot register the schema of moodwire\.qa-sentiment-value"):
        asyncio.run(ResultEncoder(settings, "qa").register())
    for kind in RESULTS.keys() - {"qa"}:
        asyncio.run(ResultEncoder(settings, kind).register())
    assert "moodwire.post-sentiment-value" in write.client.get_subjects()
