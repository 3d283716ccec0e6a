"""Messages as Confluent's own serializers write them."""

import importlib.util
import json
import subprocess
import sys

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from benchmarks.formats.schema_registry import local_registry

PROTOS = {
    "shop_author.proto": 'syntax = "proto3"; package shop; message Author { int64 id = 1; }',
    "shop_post.proto": """
        syntax = "proto3";
        package shop;
        import "google/protobuf/timestamp.proto";
        import "google/protobuf/wrappers.proto";
        import "shop_author.proto";
        message Post {
          uint64 id = 1;
          string user = 2;
          string text = 3;
          google.protobuf.Timestamp time = 4;
          repeated string subjects = 5;
          string updated = 6;
        }
        message Events {
          enum Kind { FOLLOW = 0; LIKE = 1; }
          message Link {
            Author from_user = 1;
            repeated Author others = 2;
            Kind type = 3;
            google.protobuf.Int32Value stars = 4;
            map<int32, Author> seen = 5;
          }
        }
    """,
}


@pytest.fixture
def registry():
    with local_registry() as registry:
        yield registry


@pytest.fixture(scope="session")
def protos(tmp_path_factory):
    """The module that protoc makes of the files above, which it has as `TEXTS`."""
    folder = tmp_path_factory.mktemp("protos")
    for name, text in PROTOS.items():
        (folder / name).write_text(text)
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", *PROTOS], cwd=folder, check=True
    )
    for name in ("shop_author_pb2", "shop_post_pb2"):
        spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    module.TEXTS = PROTOS
    return module


class Serializers:
    def __init__(self, url):
        self.client = SchemaRegistryClient({"url": url})
        self._options = {"subject.name.strategy.type": "TOPIC"}

    def avro(self, schema, value, references=(), headers=None, **options):
        named = []
        for each in references:
            self.client.register_schema(each["name"], Schema(json.dumps(each)))
            named.append(SchemaReference(each["name"], each["name"], 1))
        serialize = AvroSerializer(
            self.client, Schema(json.dumps(schema), "AVRO", named), conf=self._options | options
        )
        return serialize(value, SerializationContext("avro", MessageField.VALUE, headers))

    def protobuf(self, message):
        serialize = ProtobufSerializer(type(message), self.client, self._options)
        return serialize(message, SerializationContext("protobuf", MessageField.VALUE))


@pytest.fixture
def write(registry):
    return Serializers(registry.url)
