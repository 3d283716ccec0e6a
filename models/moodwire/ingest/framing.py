"""What Kafka's serializers put around JSON: a Schema Registry's frame, and Kafka Connect's envelope."""

import codecs
import re
from contextlib import suppress

import msgspec
from msgspec import Raw

from moodwire.messages.batch import Refused
from moodwire.messages.fields import MAX_MESSAGE_BYTES

# A frame is a magic byte and then the schema's id: 0 and four bytes, or 1 and a GUID of sixteen.
_FRAME_BYTES = {0: 5, 1: 17}

_is_bare = re.compile(rb'\s*\{\s*(?!\s|"(?:schema|payload)")').match
_is_json = re.compile(rb"\s*[{\[]").match
_is_binary = re.compile(rb"[^{]{0,64}?[\x00-\x08\x0e-\x1a]").match


class _Envelope(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    schema: Raw
    payload: Raw


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def unwrapped(value: bytes | None) -> bytes | None:
    r"""The JSON within a value, which is the value itself if nothing wraps it. A null payload is a tombstone.

    >>> unwrapped(b'\0\0\0\0\7{"text": "hi"}'), unwrapped(b'{"schema": null, "payload": {"text": "hi"}}')
    (b'{"text": "hi"}', b'{"text": "hi"}')
    """
    if not value or _is_bare(value) or len(value) > MAX_MESSAGE_BYTES:
        return value
    if value[0] in _FRAME_BYTES:
        value = value[_FRAME_BYTES[value[0]] :]
        if not _is_json(value):
            return Refused(
                "not JSON but Avro or Protobuf in a Schema Registry's frame; use its JSON serializer"
            )
        if _is_bare(value):
            return value
    elif _is_binary(value):
        return Refused("not JSON but binary, such as Avro or Protobuf")
    value = value.removeprefix(codecs.BOM_UTF8)
    with suppress(ValueError, RecursionError):
        payload = bytes(_decode_envelope(value).payload)
        # A connector that reads text, such as a file's lines, sends their JSON as a string.
        if payload.startswith(b'"'):
            return msgspec.json.decode(payload, type=str).encode()
        return None if payload == b"null" else payload
    return value


def key_text(key: bytes) -> str:
    """A key as text. One that is framed, or in an envelope, holds a JSON string or integer.

    >>> key_text(b'{"schema": {"type": "int64"}, "payload": 7}'), key_text(b"p1")
    ('7', 'p1')
    """
    with suppress(ValueError, RecursionError):
        inner = key[_FRAME_BYTES[key[0]] :] if key[0] in _FRAME_BYTES else _decode_envelope(key).payload
        return str(msgspec.json.decode(inner, type=str | int))
    return key.decode()
