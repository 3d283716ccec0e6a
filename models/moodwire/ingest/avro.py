"""Avro payloads as JSON, each read with the schema that wrote it. This needs the `registry` extra."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from fastavro import _read_py
from fastavro.read import LOGICAL_READERS

from moodwire.errors import BadRecordError
from moodwire.ingest.decoding import PayloadDecoder

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_DECIMAL_BYTES = 512

_encode = msgspec.json.Encoder(decimal_format="number").encode
_read_decimal: Any = LOGICAL_READERS["bytes-decimal"]


def avro_decoder(schema: str, references: Sequence[str] = ()) -> PayloadDecoder:
    r"""`references` are the schemas of the named types that it uses, each after those that it uses itself.

    >>> decode = avro_decoder('{"type": "record", "name": "A", "fields": [{"name": "id", "type": "long"}]}')
    >>> decode(b"\x0e")
    b'{"id":7}'
    """
    named: dict[str, Any] = {}
    for text in [*references, schema]:
        parsed = fastavro.parse_schema(json.loads(text), named)
    for each in _within(parsed, named, set()):
        if (
            isinstance(each, dict)
            and each["type"] == "array"
            and _takes_no_bytes(each["items"], named, set())
        ):
            raise BadRecordError("it has an array of empty items, so a few bytes could hold endless values")
    # A type that holds itself can be nested deeply enough to overflow the stack of the compiled reader.
    read: Any = _read_py.schemaless_reader if _is_recursive(named) else fastavro.schemaless_reader

    def decode(payload: bytes) -> bytes:
        try:
            return _encode(read(BytesIO(payload), parsed))
        except Exception as error:  # fastavro raises whatever the bytes happen to cause.
            raise BadRecordError(f"the Avro does not fit its schema ({type(error).__name__})") from None

    return decode


def _parts(schema: Any, named: dict[str, Any]) -> list[Any]:
    """The types directly within a type."""
    if isinstance(schema, str):
        return [named[schema]] if schema in named else []
    if isinstance(schema, list):
        return schema
    inner = [schema[key] for key in ("items", "values") if key in schema]
    return inner + [field["type"] for field in schema.get("fields", ())]


def _within(schema: Any, named: dict[str, Any], seen: set[int]) -> Iterator[Any]:
    """A type and all the types within it, each once."""
    if id(schema) not in seen:
        seen.add(id(schema))
        yield schema
        for part in _parts(schema, named):
            yield from _within(part, named, seen)


def _is_recursive(named: dict[str, Any]) -> bool:
    return any(name in _within(schema, named, set()) for name, schema in named.items())


def _takes_no_bytes(schema: Any, named: dict[str, Any], seen: set[str]) -> bool:
    if isinstance(schema, str):
        if schema not in named or schema in seen:
            return schema == "null" or schema in seen
        return _takes_no_bytes(named[schema], named, seen | {schema})
    if isinstance(schema, dict) and "fields" in schema:
        return all(_takes_no_bytes(part, named, seen) for part in _parts(schema, named))
    return isinstance(schema, dict) and (schema["type"] == "null" or schema.get("size") == 0)


def _short_decimal(data: bytes, *schemas: Any) -> Decimal:
    """The time to convert a decimal grows with the square of its length."""
    if len(data) > _MOST_DECIMAL_BYTES:
        raise OverflowError
    number: Decimal = _read_decimal(data, *schemas)
    return number


def _nanoseconds(data: int, *schemas: Any) -> datetime:
    return _EPOCH + timedelta(microseconds=data // 1000)


LOGICAL_READERS["bytes-decimal"] = _short_decimal
LOGICAL_READERS.setdefault("long-timestamp-nanos", _nanoseconds)
LOGICAL_READERS.setdefault("long-local-timestamp-nanos", _nanoseconds)
