"""Quix Streams, with its deserializers: `quix_registry ADDRESS SOURCE SINK avro|protobuf URL MODELS`."""

import json
import sys
import urllib.request
from base64 import b64decode
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from quixstreams.models import SchemaRegistryClientConfig  # type: ignore[import-not-found]
from quixstreams.models.serializers.avro import AvroDeserializer  # type: ignore[import-not-found]
from quixstreams.models.serializers.protobuf import ProtobufDeserializer  # type: ignore[import-not-found]

from benchmarks.peer_scripts.quix import serve
from benchmarks.peer_scripts.scorers import fasttext_scorer


def main(address: str, source: str, sink: str, format: str, url: str, folder: str) -> None:
    registry = SchemaRegistryClientConfig(url=url)
    if format == "avro":
        deserializer = AvroDeserializer(schema_registry_client_config=registry)
    else:
        deserializer = ProtobufDeserializer(
            _generated_class(url, source), schema_registry_client_config=registry
        )
    serve(address, source, sink, fasttext_scorer(Path(folder), emotions=True), deserializer)


def _generated_class(url: str, source: str) -> Any:
    """The class that a user of Quix Streams would have from protoc."""
    with urllib.request.urlopen(f"{url}/subjects/{source}-value/versions/1") as answer:
        file = descriptor_pb2.FileDescriptorProto.FromString(b64decode(json.load(answer)["schema"]))
    return message_factory.GetMessages([file])["Post"]


if __name__ == "__main__":
    main(*sys.argv[1:])
