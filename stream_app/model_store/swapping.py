"""Keeping a role on the version that the store names. A swap falls between two batches."""

import asyncio
import logging
import time
from typing import Any, Protocol

from prometheus_client import Counter, Gauge, Info

from moodwire.model import Model
from stream_app.kafka.log import persist
from stream_app.model_store.catalogue import DEFAULT, Catalogue, Version
from stream_app.model_store.store import DamagedModelError, ModelStore, open_store, store_topics
from stream_app.printable import printable
from stream_app.settings.training import ERASE_AFTER
from stream_app.worker.progress import Progress
from stream_app.worker.role import Role

AGE = Gauge(
    "moodwire_model_age_seconds", "Since the serving model was stored, or a default loaded.", ["kind"]
)
LOAD_FAILURES = Counter("moodwire_model_load_failures", "Stored models that could not be served.", ["kind"])
FALLBACK = Gauge(
    "moodwire_model_fallback",
    "Whether this worker serves an older model, as it cannot load the right one.",
    ["kind"],
)
ERASURE_OVERDUE = Gauge(
    "moodwire_model_erasure_overdue",
    "Whether a stored model has outlived its expiry, or no trainer has checked for erasures for as long.",
    ["kind"],
)

_CHECK_SECONDS = 1
_RETRY_DAMAGED_SECONDS = 60

log = logging.getLogger("moodwire")


class HasModel(Protocol):
    model: Any


def follow_store(role: Role, kind: str, pipeline: HasModel, info: Info) -> None:
    """The pipeline's present model is the default. The role scores nothing until it has the right one."""
    for topic in store_topics(role.settings):
        role.uses(topic)
    follower = _StoreFollower(role, kind, pipeline, info)
    role.before_start(follower.check_once)
    role.in_background(follower.run)


class _StoreFollower:
    def __init__(self, role: Role, kind: str, pipeline: HasModel, info: Info) -> None:
        self._role, self._kind, self._pipeline, self._info = role, kind, pipeline, info
        self._default, self._started = pipeline.model, time.time()
        self._name, self._stored_at = DEFAULT, self._started
        self._damaged_until: dict[str, float] = {}
        info.info({"model": self._default.version})
        LOAD_FAILURES.labels(kind)
        AGE.labels(kind).set_function(lambda: time.time() - self._stored_at)

    async def check_once(self) -> None:
        with self._role.watchdog.watch(f"{self._kind} models"):
            async with open_store(self._role.settings, self._role.sender) as store:
                await self._check(store)

    async def run(self) -> None:
        with self._role.watchdog.watch(f"{self._kind} models") as progress:
            await persist(f"Following the {self._kind} models", lambda: self._keep_checking(progress))

    async def _keep_checking(self, progress: Progress) -> None:
        async with open_store(self._role.settings, self._role.sender) as store:
            while True:
                await self._check(store)
                progress.report()
                await asyncio.sleep(_CHECK_SECONDS)

    async def _check(self, store: ModelStore) -> None:
        """If the serving version is damaged, fall back to the one before it."""
        catalogue = await store.read()
        history = catalogue.history(self._kind)
        for version in history.fallbacks():
            if version.name == self._name:
                break
            if model := await self._load(store, version):
                self._swap(model, version.name, version.time)
                break
        else:
            if self._name != DEFAULT:
                self._swap(self._default, DEFAULT, self._started)
        FALLBACK.labels(self._kind).set(self._name != history.serving)
        ERASURE_OVERDUE.labels(self._kind).set(self._is_overdue(catalogue))

    def _is_overdue(self, catalogue: Catalogue) -> bool:
        trained = [each for each in catalogue.history(self._kind).versions if each.origin != "published"]
        unchecked = time.time() > catalogue.trainer_seen + self._role.settings[ERASE_AFTER]
        return any(unchecked or version.has_expired(time.time()) for version in trained)

    async def _load(self, store: ModelStore, version: Version) -> Model[Any] | None:
        if time.monotonic() < self._damaged_until.get(version.blob.id, 0):
            return None
        try:
            return await store.model(version)
        except DamagedModelError as error:
            self._damaged_until[version.blob.id] = time.monotonic() + _RETRY_DAMAGED_SECONDS
            LOAD_FAILURES.labels(self._kind).inc()
            log.error("Not serving %s: %s", version.name, printable(str(error)))
            return None

    def _swap(self, model: Model[Any], name: str, stored_at: float) -> None:
        self._pipeline.model, self._name, self._stored_at = model, name, stored_at
        self._info.info({"model": model.version})
        log.info("Now serving %s", model.version)
