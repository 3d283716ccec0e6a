"""The model store: one compacted Kafka topic for the catalogue, and one for the models, in pieces.

A model's pieces are delivered before the catalogue names it, and are checked by hash when they are read.
Of two catalogues with one revision, the first in the log counts, and the writer of the other tries again.
So a rollback and a promotion can race, and neither is lost.
"""

import asyncio
import hashlib
import logging
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeVar

import msgspec

from moodwire.errors import MoodwireError
from moodwire.model import Model
from stream_app.kafka.connection import BATCH_BYTES, connected, new_producer
from stream_app.kafka.log import Log, open_log
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.model_store.catalogue import FORMAT, BlobRef, Catalogue, OrphanBlob, Version
from stream_app.model_store.kinds import checked_model, unpacked
from stream_app.settings import Settings
from stream_app.settings.training import MODEL_CATALOGUE_TOPIC, MODELS_TOPIC

T = TypeVar("T")

# After this, the pieces of a model whose sender died are removed.
_SENDING_SECONDS = 3600

log = logging.getLogger("moodwire")


class DamagedModelError(MoodwireError):
    """Kafka answered, and what it has of a model cannot be served."""


class _Revision(msgspec.Struct):
    format: int
    revision: int


def store_topics(settings: Settings) -> list[KafkaTopic]:
    return [KafkaTopic(settings[name], 1, compacted=True) for name in (MODEL_CATALOGUE_TOPIC, MODELS_TOPIC)]


class ModelStore:
    """Only one task may use it at a time."""

    def __init__(self, settings: Settings, catalogues: Log, sender: Sender) -> None:
        self._settings, self._catalogues, self._sender = settings, catalogues, sender
        self._models = settings[MODELS_TOPIC]
        self._latest, self._revision = msgspec.json.encode(Catalogue()), 0
        self._key: bytes | None = None
        self._outdated: set[bytes] = set()
        self._accepted: set[bytes] = set()

    async def read(self) -> Catalogue:
        """The catalogue as it is now."""
        self._accepted.clear()
        async for records in self._catalogues.news():
            for record in records:
                self._apply(record.key or b"", record.value)
        return msgspec.json.decode(self._latest, type=Catalogue)

    async def change(self, edit: Callable[[Catalogue], T]) -> T:
        """Apply an edit to the newest catalogue. It may be called again. If it raises, nothing changes."""
        catalogue = await self.read()
        while True:
            outcome, key = edit(catalogue), uuid.uuid4().hex.encode()
            catalogue.revision += 1
            outdated = list(self._outdated)
            messages = Messages([key, *outdated], [msgspec.json.encode(catalogue), *[None] * len(outdated)])
            await self._sender.deliver(self._catalogues.source.topic, messages, 0)
            catalogue = await self.read()
            if key in self._accepted:
                return outcome

    async def send(self, content: bytes) -> BlobRef:
        """Deliver a model's pieces. They are an orphan blob until `Catalogue.add` gives them a version."""
        size = min(self._sender.room(self._models), BATCH_BYTES) - 1000
        digest = await asyncio.to_thread(_sha256, content)
        async with open_log(self._settings, self._models) as pieces:
            blob = BlobRef(uuid.uuid4().hex, -(-len(content) // size), digest, await pieces.end())
        await self.change(
            lambda catalogue: catalogue.orphans.append(OrphanBlob(blob, time.time() + _SENDING_SECONDS))
        )
        for place, key in enumerate(blob.piece_keys()):
            await self._sender.deliver(
                self._models, Messages([key], [content[place * size : (place + 1) * size]]), 0
            )
        return blob

    async def fetch(self, version: Version) -> bytes:
        """A model's bytes, whole and as they were sent."""
        blob = version.blob
        found: dict[bytes | None, Any] = dict.fromkeys(blob.piece_keys())
        async with open_log(self._settings, self._models) as pieces:
            # A copy of the Kafka topic on another cluster may have other offsets.
            for start in (min(blob.offset, await pieces.end()), await pieces.position()):
                pieces.seek(start)
                async with aclosing(pieces.news()) as news:
                    async for records in news:
                        found.update((record.key, record.value) for record in records if record.key in found)
                        if all(found.values()):
                            return await asyncio.to_thread(_checked, version, list(found.values()))
        raise DamagedModelError(f"pieces of {version.name} are missing from {self._models}")

    async def model(self, version: Version) -> Model[Any]:
        """A stored model, checked and ready to score."""
        content = await self.fetch(version)
        try:
            return await asyncio.to_thread(lambda: checked_model(unpacked(content)))
        except (MoodwireError, ValueError) as error:
            raise DamagedModelError(str(error)) from error

    async def remove_orphans(self) -> None:
        """Remove the pieces of pruned versions, and of those whose sender died."""
        due = [each for each in (await self.read()).orphans if each.due <= time.time()]
        if keys := [key for each in due for key in each.blob.piece_keys()]:
            await self._sender.deliver(self._models, Messages(keys, [None] * len(keys)), 0)

            def forget(catalogue: Catalogue) -> None:
                catalogue.orphans = [each for each in catalogue.orphans if each not in due]

            await self.change(forget)

    def _apply(self, key: bytes, value: bytes | None) -> None:
        if value is None:
            self._outdated.discard(key)
            return
        try:
            header = msgspec.json.decode(value, type=_Revision)
            if header.format > FORMAT:
                raise MoodwireError(
                    f"the model store has format {header.format}, which needs a newer Moodwire"
                )
            msgspec.json.decode(value, type=Catalogue)
        except ValueError:
            log.warning("Skipping a message in %s that is not a catalogue", self._catalogues.source.topic)
            return
        if header.revision > self._revision:
            self._outdated.update(filter(None, [self._key]))
            self._key, self._latest, self._revision = key, value, header.revision
            self._accepted.add(key)
        elif key != self._key:
            self._outdated.add(key)


@asynccontextmanager
async def open_store(settings: Settings, sender: Sender) -> AsyncIterator[ModelStore]:
    """For a worker, whose role has declared `store_topics`."""
    async with open_log(settings, settings[MODEL_CATALOGUE_TOPIC]) as catalogues:
        yield ModelStore(settings, catalogues, sender)


@asynccontextmanager
async def connect_store(settings: Settings) -> AsyncIterator[ModelStore]:
    """For a command, which has no producer of its own."""
    limits = await ensure_topics(settings, store_topics(settings))
    async with (
        connected(new_producer(settings), settings) as producer,
        open_store(settings, Sender(producer, limits)) as store,
    ):
        yield store


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checked(version: Version, pieces: list[bytes]) -> bytes:
    if _sha256(content := b"".join(pieces)) != version.blob.sha256:
        raise DamagedModelError(f"the pieces of {version.name} do not match its hash")
    return content
