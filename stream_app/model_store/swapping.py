"""Keeping a role on the version that the store names. A swap falls between two batches."""

import asyncio
import logging
import time
from typing import Any, Protocol

from prometheus_client import Info

from moodwire.errors import MoodwireError
from stream_app.kafka.log import persist
from stream_app.model_store.catalogue import DEFAULT, Version
from stream_app.model_store.kinds import checked_model, unpacked
from stream_app.model_store.store import DamagedModelError, ModelStore, open_store, store_topics
from stream_app.printable import printable
from stream_app.roles.retraining.metrics import AGE, LOAD_FAILURES
from stream_app.worker.role import Role

_LOOK_SECONDS = 1
_RETRY_DAMAGED_SECONDS = 60

log = logging.getLogger("moodwire")


class Scoring(Protocol):
    model: Any


def follow_store(role: Role, kind: str, pipeline: Scoring, info: Info) -> None:
    """The pipeline's present model is the default. The role scores nothing until it has the right one."""
    for topic in store_topics(role.settings):
        role.uses(topic)
    swapper = _Swapper(role, kind, pipeline, info)
    role.before_start(swapper.look_once)
    role.in_background(lambda: persist(f"Following the {kind} models", swapper.keep_looking))


class _Swapper:
    def __init__(self, role: Role, kind: str, pipeline: Scoring, info: Info) -> None:
        self._role, self._kind, self._pipeline, self._info = role, kind, pipeline, info
        self._default, self._started = pipeline.model, time.time()
        self._name, self._born = DEFAULT, self._started
        self._damaged_until: dict[str, float] = {}
        info.info({"model": self._default.version})
        LOAD_FAILURES.labels(kind)
        AGE.labels(kind).set_function(lambda: time.time() - self._born)

    async def look_once(self) -> None:
        async with open_store(self._role.settings, self._role.sender) as store:
            await self._look(store)

    async def keep_looking(self) -> None:
        async with open_store(self._role.settings, self._role.sender) as store:
            while True:
                await self._look(store)
                await asyncio.sleep(_LOOK_SECONDS)

    async def _look(self, store: ModelStore) -> None:
        """Where the serving version is damaged, every worker falls back to the same one before it."""
        for version in (await store.read()).shelf(self._kind).fallbacks():
            if version.name == self._name:
                return
            if model := await self._load(store, version):
                self._swap(model, version.name, version.time)
                return
        if self._name != DEFAULT:
            self._swap(self._default, DEFAULT, self._started)

    async def _load(self, store: ModelStore, version: Version) -> Any:
        if time.monotonic() < self._damaged_until.get(version.parcel.id, 0):
            return None
        try:
            return await asyncio.to_thread(_model_of, await store.fetch(version))
        except DamagedModelError as error:
            self._damaged_until[version.parcel.id] = time.monotonic() + _RETRY_DAMAGED_SECONDS
            LOAD_FAILURES.labels(self._kind).inc()
            log.error("Not serving %s: %s", version.name, printable(str(error)))
            return None

    def _swap(self, model: Any, name: str, born: float) -> None:
        self._pipeline.model, self._name, self._born = model, name, born
        self._info.info({"model": model.version})
        log.info("Now serving %s", model.version)


def _model_of(content: bytes) -> Any:
    try:
        return checked_model(unpacked(content))
    except (MoodwireError, ValueError) as error:
        raise DamagedModelError(str(error)) from error
