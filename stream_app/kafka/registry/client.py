"""Asking a Schema Registry, through Confluent's client. Every request waits until the registry answers."""

import asyncio
import logging
import re
import uuid
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from prometheus_client import Gauge

from moodwire.errors import BadRecordError, MoodwireError, UsageError
from stream_app.printable import printable
from stream_app.settings import Settings
from stream_app.settings.definition import Secret
from stream_app.settings.registry import CLIENT_SETTINGS, SCHEMA_REGISTRY_URL
from stream_app.throttled_log import ThrottledLog

T = TypeVar("T")

REGISTRY_UP = Gauge("moodwire_schema_registry_up", "0 while the worker waits for the Schema Registry.")
REGISTRY_UP.set(1)

_EXTRA_MODULES = "confluent_kafka", "authlib", "fastavro", "grpc_tools"
_RETRY_SECONDS = 2
# These say nothing about one schema: a wrong login, a timeout, a rate limit, or a gateway with no registry.
_ALWAYS_WAIT = (401, 408, 429, 502, 503, 504)
_NOT_FOUND = (40401, 40402, 40403)
_MOST_SERVER_ERRORS = 15
_MOST_REFERENCES = 500

log = logging.getLogger("moodwire")


class StoredSchema(NamedTuple):
    """`type` is AVRO, PROTOBUF or JSON. Each of the `references` stands after those that it needs."""

    type: str
    text: str
    references: dict[str, str]


class RegistryClient:
    def __init__(self, config: dict[str, Any]) -> None:
        if not all(map(find_spec, _EXTRA_MODULES)):
            raise UsageError(
                f"{SCHEMA_REGISTRY_URL.name} needs more packages: pip install 'moodwire[registry]'"
            )
        from confluent_kafka.schema_registry import SchemaRegistryClient

        try:
            self._client: Any = SchemaRegistryClient(config | {"max.retries": 0})
        except (ValueError, TypeError, OSError) as error:
            raise UsageError(f"the Schema Registry's settings cannot be used: {error}") from None
        self._address = re.sub(r"//[^/]*@", "//", config["url"])
        self._is_away = False
        self._warnings = ThrottledLog(60)

    async def schema(self, frame: bytes) -> StoredSchema:
        """The schema that a message's frame names. BadRecordError says why the registry does not give it."""
        return await self._answer(lambda: self._fetch(frame))

    async def register(self, subject: str, avro_schema: str) -> int:
        from confluent_kafka.schema_registry import Schema

        try:
            return int(await self._answer(lambda: self._client.register_schema(subject, Schema(avro_schema))))
        except BadRecordError as error:
            raise MoodwireError(f"cannot register the schema of {subject}: {error}") from None

    def _fetch(self, frame: bytes) -> StoredSchema:
        # Protobuf schemas then come as descriptors, from the registries that can do that.
        if frame[0] == 0:
            schema = self._client.get_schema(int.from_bytes(frame[1:]), fmt="serialized")
        else:
            schema = self._client.get_schema_by_guid(str(uuid.UUID(bytes=frame[1:])), fmt="serialized")
        references: dict[str, str] = {}
        self._add_references(schema, references, set())
        return StoredSchema(schema.schema_type or "AVRO", schema.schema_str or "", references)

    def _add_references(self, schema: Any, texts: dict[str, str], seen: set[str]) -> None:
        for reference in (schema.references or ()) if schema.schema_type != "JSON" else ():
            if reference.name not in seen:
                seen.add(reference.name)
                if len(seen) > _MOST_REFERENCES:
                    raise BadRecordError(f"it has over {_MOST_REFERENCES} references")
                found = self._client.get_version(reference.subject, reference.version, True, "serialized")
                self._add_references(found.schema, texts, seen)
                texts[reference.name] = found.schema.schema_str

    async def _answer(self, request: Callable[[], T]) -> T:
        """Repeat a request until it works, or until a registry that otherwise works refuses it."""
        server_errors = 0
        while True:
            try:
                answer = await asyncio.to_thread(request)
            except BadRecordError:
                raise
            except Exception as error:  # The client passes on whatever HTTP, TLS, OAuth or JSON raises.
                status = getattr(error, "http_status_code", None)
                if getattr(error, "error_code", None) in _NOT_FOUND:
                    raise self._refusal("the Schema Registry does not have it") from None
                if status and status not in _ALWAYS_WAIT and await self._lists_subjects():
                    server_errors += 1
                    if status < 500 or server_errors >= _MOST_SERVER_ERRORS:
                        raise self._refusal(f"the Schema Registry says: {_words(error)}") from None
                self._note_away(error)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._note_back()
                return answer

    async def _lists_subjects(self) -> bool:
        try:
            return isinstance(await asyncio.to_thread(self._client.get_subjects, limit=1), list)
        except Exception:
            return False

    def _refusal(self, cause: str) -> BadRecordError:
        self._note_back()
        return BadRecordError(cause)

    def _note_away(self, error: Exception) -> None:
        self._is_away = True
        REGISTRY_UP.set(0)
        words = "Cannot use the Schema Registry at %s; waiting for it: %s"
        self._warnings.warning(words, self._address, _words(error))

    def _note_back(self) -> None:
        if self._is_away:
            self._is_away = False
            REGISTRY_UP.set(1)
            log.info("The Schema Registry at %s is back", self._address)


def registry_client(settings: Settings) -> RegistryClient | None:
    """The one client of this process, or None if no registry is set."""
    if not settings[SCHEMA_REGISTRY_URL]:
        return None
    config = {}
    for name, setting in CLIENT_SETTINGS.items():
        if value := setting.reveal(settings) if isinstance(setting, Secret) else settings[setting]:
            config[name] = str(value) if isinstance(value, Path) else value
    return _client(tuple(config.items()))


@cache
def _client(config: tuple[tuple[str, Any], ...]) -> RegistryClient:
    return RegistryClient(dict(config))


def _words(error: Exception) -> str:
    status = getattr(error, "http_status_code", None)
    words = f"HTTP {status}, {getattr(error, 'error_message', '')}" if status else str(error)
    return printable(words[:300] or type(error).__name__)
