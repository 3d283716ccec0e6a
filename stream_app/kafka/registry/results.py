"""Results as Avro, with schemas that are derived from their definitions, and back to the same JSON."""

import asyncio
import json
from collections.abc import Sequence
from datetime import datetime
from io import BytesIO
from types import UnionType
from typing import Annotated, Any, TypedDict, Union, get_args, get_origin

import msgspec
from msgspec import Raw, inspect

from moodwire.errors import UsageError
from moodwire.messages.batch import Batch
from moodwire.messages.posts import PostHeading, PostScore
from moodwire.messages.qa import QAResult
from moodwire.messages.trends import Alert, Trend
from moodwire.messages.users import UserResult
from stream_app.kafka.public import RESULTS
from stream_app.kafka.registry.client import registry_client
from stream_app.kafka.registry.decoder import MessageDecoder
from stream_app.settings import Settings
from stream_app.settings.registry import RESULT_FORMAT, SCHEMA_REGISTRY_URL
from stream_app.throttled_log import ThrottledLog

# Each kind of result has a record's name, and the fields of these definitions.
_RECORDS: dict[str, tuple[str, Sequence[type[msgspec.Struct]]]] = {
    "posts": ("PostResult", (PostHeading, PostScore)),
    "users": ("UserResult", (UserResult,)),
    "qa": ("QAResult", (QAResult,)),
    "trends": ("Trend", (Trend,)),
    "alerts": ("Alert", (Alert,)),
}
_PRIMITIVES: dict[type, Any] = {
    inspect.BoolType: "boolean",
    inspect.IntType: "long",
    inspect.FloatType: "double",
    inspect.StrType: "string",
    # An enum would break old readers whenever it gained a value.
    inspect.LiteralType: "string",
    # Kept fields can have any shape, so they are JSON in a string.
    inspect.RawType: "string",
    inspect.NoneType: "null",
    inspect.DateTimeType: {"type": "long", "logicalType": "timestamp-micros"},
}

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


def result_kind(settings: Settings, topic: str) -> str | None:
    """The kind of result that a Kafka topic holds, if any."""
    return next((kind for kind, setting in RESULTS.items() if settings[setting] == topic), None)


def avro_schema(kind: str) -> dict[str, Any]:
    return _record(*_RECORDS[kind], set()) | {"namespace": "moodwire"}


class ResultEncoder:
    """Writes one kind of result as Avro, once `register` has been awaited."""

    def __init__(self, settings: Settings, kind: str) -> None:
        if not (client := registry_client(settings)):
            raise UsageError(f"{RESULT_FORMAT.name} avro needs the setting {SCHEMA_REGISTRY_URL.name}")
        import fastavro

        self._client, self._subject = client, f"{settings[RESULTS[kind]]}-value"
        self._schema, self._frame = avro_schema(kind), b""
        self._parsed, self._write = fastavro.parse_schema(avro_schema(kind)), fastavro.schemaless_writer
        self._raw = _fields_of_type(kind, Raw)
        types: dict[str, Any] = {field["name"]: Any for field in self._schema["fields"]}
        types |= dict.fromkeys(_fields_of_type(kind, datetime), datetime | None) | dict.fromkeys(
            self._raw, Raw
        )
        self._decode = msgspec.json.Decoder(TypedDict("Result", types, total=False)).decode  # type: ignore[operator]

    async def register(self) -> None:
        self._frame = b"\0" + (await self._client.register(self._subject, json.dumps(self._schema))).to_bytes(
            4
        )

    def __call__(self, values: Sequence[bytes | None]) -> list[bytes | None]:
        """A tombstone stays as it is, and so does a result that is produced again and is Avro already."""
        return [self._encode(value) if value and value.startswith(b"{") else value for value in values]

    def _encode(self, value: bytes) -> bytes:
        result, output = self._decode(value), BytesIO()
        for name in self._raw & result.keys():
            result[name] = bytes(result[name]).decode()
        self._write(output, self._parsed, result)
        return self._frame + output.getvalue()


class ResultDecoder:
    """Gives one kind of result as JSON, whichever format it was written in."""

    def __init__(self, settings: Settings, kind: str) -> None:
        self._settings, self._kind = settings, kind
        self._raw, self._optional = _fields_of_type(kind, Raw), _fields_of_type(kind, msgspec.UnsetType)
        self._optional |= {field.encode_name for field in _fields(kind) if field.default is None}
        self._warnings = ThrottledLog()

    async def __call__(self, values: Sequence[bytes | None]) -> Sequence[bytes | None]:
        """A result that cannot be decoded becomes an empty value, with a warning."""
        places = [place for place, value in enumerate(values) if value and value[0] == 0]
        if not places:
            return values
        framed = Batch([values[place] for place in places], [None] * len(places), [0.0] * len(places))
        plain = (await MessageDecoder(self._settings).decode(framed)).values
        restored = await asyncio.to_thread(lambda: [self._restored(value) for value in plain])
        values = list(values)
        for place, value in zip(places, restored, strict=True):
            values[place] = value
        return values

    def _restored(self, value: bytes | None) -> bytes:
        try:
            fields = _decode_fields(value or b"")
            for name in self._optional & fields.keys():
                if bytes(fields[name]) == b"null":
                    del fields[name]
            for name in self._raw & fields.keys():
                fields[name] = Raw(msgspec.json.decode(fields[name], type=str))
            return msgspec.json.encode(fields)
        except ValueError as error:
            cause = getattr(value, "cause", error)
            self._warnings.warning("Some results of %s are passed over: %s", self._kind, cause)
            return b""


def _fields(kind: str) -> list[msgspec.structs.FieldInfo]:
    return [field for part in _RECORDS[kind][1] for field in msgspec.structs.fields(part)]


def _fields_of_type(kind: str, wanted: type) -> set[str]:
    return {field.encode_name for field in _fields(kind) if _allows(field.type, wanted)}


def _allows(annotation: Any, wanted: type) -> bool:
    """Whether a field's own value can be of that type."""
    is_wrapper = get_origin(annotation) in (Annotated, Union, UnionType)
    return annotation is wanted or (
        is_wrapper and any(_allows(each, wanted) for each in get_args(annotation))
    )


def _record(name: str, structs: Sequence[type[msgspec.Struct]], defined: set[str]) -> dict[str, Any]:
    """A field that may be null or absent defaults to null, so adding one keeps the schema compatible."""
    described = []
    for field in (field for struct in structs for field in msgspec.structs.fields(struct)):
        kind = _avro_type(inspect.type_info(field.type), defined)
        options = [option for option in (kind if isinstance(kind, list) else [kind]) if option != "null"]
        if isinstance(kind, list) or not field.required or _allows(field.type, msgspec.UnsetType):
            described.append({"name": field.encode_name, "type": ["null", *options], "default": None})
        else:
            described.append({"name": field.encode_name, "type": kind})
    return {"type": "record", "name": name, "fields": described}


def _avro_type(kind: inspect.Type, defined: set[str]) -> Any:
    match kind:
        case inspect.Metadata(type=inner):
            return _avro_type(inner, defined)
        case inspect.UnionType(types=options):
            return [_avro_type(option, defined) for option in options]
        case inspect.LiteralType(values=values) if None in values:
            return ["null", "string"]
        case inspect.CollectionType(item_type=item):
            return {"type": "array", "items": _avro_type(item, defined)}
        case inspect.DictType(value_type=value):
            return {"type": "map", "values": _avro_type(value, defined)}
        case inspect.StructType(cls=struct):
            if struct.__name__ in defined:
                return struct.__name__
            defined.add(struct.__name__)
            return _record(struct.__name__, [struct], defined)
    return _PRIMITIVES[type(kind)]
