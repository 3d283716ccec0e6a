"""The first step for every input: from what a Kafka serializer wrote to plain JSON.

The worker and the file commands do this once for each batch, so no later step knows of frames or envelopes.
"""

import codecs
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import TypeVar

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.messages.batch import Batch, Refused
from moodwire.messages.fields import MAX_MESSAGE_BYTES

B = TypeVar("B", bound=Batch)

PayloadDecoder = Callable[[bytes], bytes]
"""Gives the JSON of what one schema wrote, or raises BadRecordError."""
PayloadDecoders = Mapping[bytes, PayloadDecoder]
"""The decoder for each frame."""

# A Schema Registry's frame is a magic byte and the schema's id: 0 and four bytes, or 1 and a GUID of sixteen.
_FRAME_BYTES = {0: 5, 1: 17}

_is_bare = re.compile(rb'\s*\{\s*(?!\s|"(?:schema|payload)")').match
_is_bare_start = re.compile(rb'\{"(?!sc|pa)..').match
_is_json = re.compile(rb"\s*[{\[]").match
_is_binary = re.compile(rb"[^{]{0,64}?[\x00-\x08\x0e-\x1a]").match
_start = itemgetter(slice(4))


class RecordKey(bytes):
    """A key that was serialized as a record with fields, and is now a JSON object."""


class _ConnectEnvelope(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    schema: Raw
    payload: Raw


_decode_envelope = msgspec.json.Decoder(_ConnectEnvelope).decode


def is_plain(values: Sequence[bytes | None]) -> bool:
    """A quick check that no value needs decoding. It may say no when the answer is yes."""
    try:
        return all(map(_is_bare_start, set(map(_start, values))))  # type: ignore[arg-type]
    except TypeError:  # There is a tombstone.
        return False


def frames_in(batch: Batch) -> list[bytes]:
    """The frame of each value that has one, and of each tombstone's key that has one."""
    parts = [key if value is None else value for key, value in zip(batch.keys, batch.values, strict=True)]
    sizes = _FRAME_BYTES.get
    return [part[:size] for part in parts if part and (size := sizes(part[0])) and len(part) >= size]


def decoded(batch: B, decoders: PayloadDecoders | None = None) -> B:
    r"""The batch with plain JSON for its values, and with plain keys for its tombstones.

    With no `decoders`, a Schema Registry's frame can only hold JSON.

    >>> values = [b'\0\0\0\0\7{"text": "hi"}', b'{"schema": null, "payload": {"text": "hi"}}', None]
    >>> batch = decoded(Batch(values, [None, None, b'{"schema": {}, "payload": 7}'], [0.0] * 3))
    >>> batch.values, batch.keys[2]
    ([b'{"text": "hi"}', b'{"text": "hi"}', None], b'7')
    """
    if is_plain(batch.values):
        return batch
    values, keys = [_value(value, decoders) for value in batch.values], list(batch.keys)
    for place in [place for place, value in enumerate(values) if value is None]:
        try:
            keys[place] = _key(keys[place], decoders)
        except BadRecordError as error:
            values[place] = Refused(f"key: {error}")
    return replace(batch, values=values, keys=keys)


def _value(value: bytes | None, decoders: PayloadDecoders | None) -> bytes | None:
    if not value or len(value) > MAX_MESSAGE_BYTES:
        return value
    if size := _FRAME_BYTES.get(value[0]):
        try:
            value = _unframed(value, size, decoders)
        except BadRecordError as error:
            return Refused(str(error))
        if decoders is None and not _is_json(value):
            return Refused("Avro or Protobuf in a Schema Registry's frame; set schema_registry_url")
    if _is_bare(value):
        return value
    if _is_binary(value):
        return Refused("not JSON but binary, such as Avro or Protobuf without a Schema Registry's frame")
    value = value.removeprefix(codecs.BOM_UTF8)
    with suppress(ValueError, RecursionError):
        payload = bytes(_decode_envelope(value).payload)
        # A connector that reads text, such as a file's lines, sends their JSON as a string.
        if payload.startswith(b'"'):
            return msgspec.json.decode(payload, type=str).encode()
        return None if payload == b"null" else payload
    return value


def _key(key: bytes | None, decoders: PayloadDecoders | None) -> bytes | None:
    """A key in a frame or an envelope holds a string, an integer or a record. Any other stays as it is."""
    if not key:
        return key
    size = _FRAME_BYTES.get(key[0])
    inner = _unframed(key, size, decoders) if size else None
    with suppress(ValueError, RecursionError):
        inner = inner or bytes(_decode_envelope(key).payload)
        content = msgspec.json.decode(inner, type=str | int | dict[str, Raw])
        return RecordKey(inner) if isinstance(content, dict) else str(content).encode()
    if size:
        raise BadRecordError(
            "neither a string, an integer nor a record"
            if decoders is not None
            else "binary, or in a Schema Registry's frame; set schema_registry_url"
        )
    return key


def _unframed(framed: bytes, size: int, decoders: PayloadDecoders | None) -> bytes:
    if decoders is None:
        return framed[size:]
    if decode := decoders.get(framed[:size]):
        return decode(framed[size:])
    raise BadRecordError("a Schema Registry's frame is cut short, or lies where none is expected")
