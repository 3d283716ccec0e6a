"""Decoding batches from Kafka, with the schemas that their frames name."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NoReturn, TypeVar

from moodwire.errors import BadRecordError
from moodwire.ingest.decoding import PayloadDecoder, PayloadDecoders, decoded, frames_in, is_plain
from moodwire.messages.batch import Batch
from stream_app.kafka.private.records import Record
from stream_app.kafka.registry.client import RegistryClient, StoredSchema, registry_client
from stream_app.settings import Settings

B = TypeVar("B", bound=Batch)

# Confluent's serializers can put the frame in a header, and leave the key or the value bare.
_KEY_HEADER, _VALUE_HEADER = "__key_schema_id", "__value_schema_id"
_LARGEST_ID = b"\0\x7f\xff\xff\xff"
# How long a failed lookup is remembered, and how many may fail: at once, and then each second.
_REMEMBER_SECONDS, _BURST, _FAILURES_A_SECOND = 10, 20, 2
_NOT_ASKED = "its schema was not looked up, since too many messages name unknown schemas; replay it later"


class SchemaCache:
    """The schemas that the registry has given, and those that it has lately refused.

    Lookups that fail are limited, so that messages with made-up ids neither flood the registry nor hold up
    the rest for long. Those that succeed are bounded by the number of schemas that the registry has.
    """

    def __init__(self, client: RegistryClient) -> None:
        self._client = client
        self._decoders: dict[tuple[bytes, frozenset[str]], PayloadDecoder] = {}
        self._refused: dict[bytes, tuple[float, PayloadDecoder]] = {}
        self._spent_until = 0.0

    async def decoders(self, frames: Sequence[bytes], always: frozenset[str]) -> PayloadDecoders:
        now = time.monotonic()
        self._refused = {frame: entry for frame, entry in self._refused.items() if entry[0] > now}
        decoders, counts, has_asked = {}, Counter(frames), False
        # A real id is shared by many messages, and is small, so those are asked for first.
        for frame in sorted(counts, key=lambda frame: (-counts[frame], frame)):
            if (frame, always) in self._decoders:
                decoders[frame] = self._decoders[frame, always]
            elif frame in self._refused:
                decoders[frame] = self._refused[frame][1]
            elif frame[0] == 0 and frame > _LARGEST_ID:
                decoders[frame] = partial(_refuse, "its frame names no possible schema")
            elif has_asked and self._spent_until > time.monotonic():
                decoders[frame] = partial(_refuse, _NOT_ASKED)
            else:
                await asyncio.sleep(self._spent_until - time.monotonic())
                decoders[frame] = await self._look_up(frame, always)
                has_asked = has_asked or frame in self._refused
        return decoders

    async def _look_up(self, frame: bytes, always: frozenset[str]) -> PayloadDecoder:
        name = f"schema {int.from_bytes(frame[1:]) if frame[0] == 0 else uuid.UUID(bytes=frame[1:])}"
        try:
            schema = await self._client.schema(frame)
        except BadRecordError as error:
            now = time.monotonic()
            self._spent_until = (
                max(self._spent_until, now - _BURST / _FAILURES_A_SECOND) + 1 / _FAILURES_A_SECOND
            )
            self._refused[frame] = now + _REMEMBER_SECONDS, partial(_refuse, f"{name}: {error}")
            return self._refused[frame][1]
        self._decoders[frame, always] = await asyncio.to_thread(_payload_decoder, name, schema, always)
        return self._decoders[frame, always]


class MessageDecoder:
    """Makes plain JSON of batches. `always` names the fields that Protobuf gives even when they are empty."""

    def __init__(self, settings: Settings, always: Collection[str] = ()) -> None:
        client = registry_client(settings)
        self._schemas = _schema_cache(client) if client else None
        self.always = frozenset(always)

    async def prepare(self, batch: B) -> tuple[B, PayloadDecoders | None]:
        """The two arguments for `decoded`. This waits for as long as the registry is away."""
        if not self._schemas:
            return batch, None
        batch = _with_header_frames(batch, getattr(batch, "records", ()))
        frames = () if is_plain(batch.values) else frames_in(batch)
        return batch, await self._schemas.decoders(frames, self.always)

    async def decode(self, batch: B) -> B:
        batch, decoders = await self.prepare(batch)
        return batch if is_plain(batch.values) else await asyncio.to_thread(decoded, batch, decoders)


@cache
def _schema_cache(client: RegistryClient) -> SchemaCache:
    return SchemaCache(client)


def _payload_decoder(name: str, schema: StoredSchema, always: frozenset[str]) -> PayloadDecoder:
    if schema.type == "JSON":
        return bytes
    if schema.type not in ("AVRO", "PROTOBUF"):
        return partial(_refuse, f"{name} is of a type other than Avro, Protobuf or JSON Schema")
    from moodwire.ingest.avro import avro_decoder
    from moodwire.ingest.protobuf import protobuf_decoder

    try:
        if schema.type == "AVRO":
            return avro_decoder(schema.text, list(schema.references.values()))
        return protobuf_decoder(schema.text, schema.references, always)
    except (MemoryError, OSError):
        raise
    except Exception as error:  # The parsers raise many types for a schema that they do not accept.
        return partial(_refuse, f"{name} cannot be used: {error}")


def _refuse(cause: str, payload: bytes) -> NoReturn:
    raise BadRecordError(cause)


def _with_header_frames(batch: B, records: Sequence[Record]) -> B:
    if not any(record.headers for record in records):
        return batch
    keys, values = list(batch.keys), list(batch.values)
    for place, record in enumerate(records):
        headers = dict(record.headers)
        for column, name in ((keys, _KEY_HEADER), (values, _VALUE_HEADER)):
            # A value that is not the record's own stands for a refusal.
            if (frame := headers.get(name)) and type(payload := column[place]) is bytes:
                column[place] = frame + payload
    return replace(batch, keys=keys, values=values)
