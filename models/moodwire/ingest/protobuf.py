"""Protobuf payloads as JSON, with the field names of their schema. This needs the `registry` extra."""

import base64
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from moodwire.errors import BadRecordError
from moodwire.ingest.decoding import PayloadDecoder

Converter = Callable[[Any], Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COMPILE_SECONDS = 60
_MAIN_FILE = "moodwire_schema.proto"
# A registry knows these files, and so lists them in no schema's references.
_BUILT_IN = {
    "google.protobuf": "any api descriptor duration empty field_mask source_context struct timestamp type "
    "wrappers",
    "google.type": "calendar_period color date datetime dayofweek expr fraction latlng money month "
    "phone_number postal_address quaternion timeofday",
    "confluent_kafka.schema_registry.confluent": "meta type.decimal",
}

_encode = msgspec.json.Encoder().encode


def protobuf_decoder(
    schema: str, references: Mapping[str, str], always: Collection[str] = ()
) -> PayloadDecoder:
    """`references` gives each imported file by its name, after the files that it imports itself.

    A schema is the text of a .proto file, or its descriptor in base64. Protobuf does not write a field that
    is empty or zero. Such a field is read as missing, unless it is an enum or its name is in `always`.
    """
    files = _built_in_files()
    for name, text in {**references, _MAIN_FILE: schema}.items():
        if name not in files:
            files[name] = _descriptor(name, text, files)
    pool = DescriptorPool()
    for name in _imports(_MAIN_FILE, files):
        pool.Add(files[name])
    main, as_plain = files[_MAIN_FILE], _MessageConverter(always)
    parsers: dict[tuple[int, ...], Converter] = {}

    def decode(payload: bytes) -> bytes:
        try:
            indexes, start = ((0,), 1) if payload[0] == 0 else _message_indexes(payload)
            if indexes not in parsers:
                message = pool.FindMessageTypeByName(_message_name(main, indexes))
                parsers[indexes] = GetMessageClass(message).FromString
            return _encode(as_plain(parsers[indexes](payload[start:])))
        except (DecodeError, IndexError, ValueError, OverflowError, RecursionError) as error:
            raise BadRecordError(f"the Protobuf does not fit its schema ({type(error).__name__})") from None

    return decode


class _MessageConverter:
    """`MessageToDict` takes several times as long, and makes strings of 64-bit integers."""

    def __init__(self, always: Collection[str]) -> None:
        self._always = always
        self._types: dict[type, tuple[dict[str, Any], dict[Any, tuple[str, Converter | None]]]] = {}

    def __call__(self, message: Any) -> dict[str, Any]:
        defaults, fields = self._types.get(type(message)) or self._learn(message)
        plain = defaults.copy()
        for field, value in message.ListFields():
            if field in fields:  # Extensions are left out.
                name, convert = fields[field]
                plain[name] = convert(value) if convert else value
        return plain

    def _learn(self, message: Any) -> Any:
        defaults, fields = {}, {}
        for field in message.DESCRIPTOR.fields:
            fields[field] = field.name, self._converter(field)
            if field.is_repeated or field.has_presence:
                continue
            if field.enum_type:
                if not (zero := field.enum_type.values[0].name).endswith(("UNSPECIFIED", "UNKNOWN")):
                    defaults[field.name] = zero
            elif field.name in self._always:
                defaults[field.name] = field.default_value
        self._types[type(message)] = defaults, fields
        return defaults, fields

    def _converter(self, field: Any) -> Converter | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_value = self._single(field.message_type.fields_by_name["value"]) or (lambda value: value)
            return lambda values: {str(key): of_value(value) for key, value in values.items()}
        convert = self._single(field)
        if not field.is_repeated:
            return convert
        return (lambda values: list(map(convert, values))) if convert else list

    def _single(self, field: Any) -> Converter | None:
        if field.enum_type:
            names = {value.number: value.name for value in field.enum_type.values}
            return lambda number: names.get(number, number)
        if not field.message_type:
            return None
        well_known: dict[str, Converter] = {
            "google/protobuf/timestamp.proto": _timestamp,
            "google/protobuf/wrappers.proto": attrgetter("value"),
            "google/protobuf/struct.proto": MessageToDict,
        }
        return well_known.get(field.message_type.file.name, self)


def _timestamp(message: Any) -> datetime:
    return _EPOCH + timedelta(0, message.seconds, message.nanos // 1000)


def _message_indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    r"""Which of a file's messages a payload holds, and where that starts. These are a count and the indexes.

    >>> _message_indexes(b"\x04\x02\x00 and the message")
    ((1, 0), 3)
    """
    numbers: list[int] = []
    number = shift = 0
    for place, byte in enumerate(payload[:100], 1):
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]) or (0,), place
    raise IndexError


def _message_name(file: FileDescriptorProto, indexes: tuple[int, ...]) -> str:
    names, messages = [file.package], file.message_type
    for index in indexes:
        names.append(messages[index].name)
        messages = messages[index].nested_type
    return ".".join(filter(None, names))


def _built_in_files() -> dict[str, FileDescriptorProto]:
    modules = [f"{package}.{name}_pb2" for package, names in _BUILT_IN.items() for name in names.split()]
    descriptors = [importlib.import_module(module).DESCRIPTOR for module in modules]
    return {each.name: FileDescriptorProto.FromString(each.serialized_pb) for each in descriptors}


def _imports(name: str, files: Mapping[str, FileDescriptorProto]) -> list[str]:
    """A file's name, after those of all the files that it needs."""
    ordered: dict[str, None] = {}

    def add(each: str) -> None:
        if each not in ordered:
            for dependency in files[each].dependency:
                add(dependency)
            ordered[each] = None

    add(name)
    return list(ordered)


def _descriptor(name: str, schema: str, files: Mapping[str, FileDescriptorProto]) -> FileDescriptorProto:
    file = None
    with suppress(ValueError, DecodeError):
        file = FileDescriptorProto.FromString(base64.b64decode(schema, validate=True))
    file = file or _compiled(schema, files)
    file.name = name
    return file


def _compiled(text: str, files: Mapping[str, FileDescriptorProto]) -> FileDescriptorProto:
    """Some registries give only a schema's text. protoc runs apart, since it may abort on a bad one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / _MAIN_FILE).write_text(text, encoding="utf-8")
        (folder / "imports").write_bytes(FileDescriptorSet(file=files.values()).SerializeToString())
        options = "--proto_path=.", "--descriptor_set_in=imports", "--descriptor_set_out=out"
        command = sys.executable, "-m", "grpc_tools.protoc", *options, _MAIN_FILE
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_COMPILE_SECONDS)
        if done.returncode:
            raise BadRecordError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
        return FileDescriptorSet.FromString((folder / "out").read_bytes()).file[0]
