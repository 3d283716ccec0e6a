"""Posts in Avro and in Protobuf, from Kafka to Kafka, beside Quix Streams with its own deserializers."""

import base64
import json
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

import fastavro
from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from benchmarks.figures import Figure
from benchmarks.formats.schema_registry import local_registry
from benchmarks.peers import REQUIREMENTS, fasttext_models, peer_command
from benchmarks.tweets import distinct_posts
from benchmarks.worker.harness import Bench, new_bench

Serializer = Callable[[dict[str, str]], bytes]

_BACKLOG, _SECONDS = 500_000, 8
_FIELDS = "id", "user", "text"
_PEERS = tuple(each.replace("quixstreams", "quixstreams[avro,protobuf]") for each in REQUIREMENTS)


def run() -> Iterator[Figure]:
    with new_bench() as bench:
        yield from throughput(bench, _BACKLOG)


def throughput(bench: Bench, count: int, prefix: str = "registry") -> Iterator[Figure]:
    with local_registry() as registry:
        for format, (schema, serialize) in {"avro": _avro(), "protobuf": _protobuf()}.items():
            name = f"{prefix}-{format}"
            frame = b"\0" + registry.register(f"{name}.posts-value", schema).to_bytes(4)
            bench.load(
                f"{name}.posts", (frame + serialize(json.loads(post)) for post in distinct_posts(count))
            )
            worker = bench.worker("posts", name, schema_registry_url=registry.url, posts_model="fast")
            ours = bench.drain(worker, f"{name}.post-sentiment", count, _SECONDS).per_cpu_second
            arguments = (
                bench.address,
                f"{name}.posts",
                f"{name}.quix",
                format,
                registry.url,
                str(fasttext_models()),
            )
            peer = bench.peer([*peer_command("quix_registry", _PEERS), *arguments])
            theirs = bench.drain(peer, f"{name}.quix", count, _SECONDS).per_cpu_second
            yield Figure(f"Moodwire's fast model, on {format.title()}", ours, "posts/CPU-s")
            yield Figure("  Quix Streams with fastText: sentiment and emotions", theirs, "posts/CPU-s")
            yield Figure("  Moodwire against it", ours / theirs, "x", at_least=2)


def _avro() -> tuple[dict[str, Any], Serializer]:
    schema = {
        "type": "record",
        "name": "Post",
        "fields": [{"name": name, "type": "string"} for name in _FIELDS],
    }
    parsed = fastavro.parse_schema(schema)

    def serialize(post: dict[str, str]) -> bytes:
        fastavro.schemaless_writer(output := BytesIO(), parsed, post)
        return output.getvalue()

    return {"schema": json.dumps(schema)}, serialize


def _protobuf() -> tuple[dict[str, Any], Serializer]:
    file = FileDescriptorProto(name="post.proto", syntax="proto3")
    message = file.message_type.add(name="Post")
    for number, name in enumerate(_FIELDS, 1):
        message.field.add(name=name, number=number, type=FieldDescriptorProto.TYPE_STRING)
    post_class = message_factory.GetMessages([file])["Post"]
    schema = {"schemaType": "PROTOBUF", "schema": base64.b64encode(file.SerializeToString()).decode()}
    return schema, lambda post: b"\0" + post_class(**post).SerializeToString()
