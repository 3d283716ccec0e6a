"""When to train, and what becomes of the outcome.

A training is claimed in the catalogue, and only the holder of the claim can promote its model. So there is
one training to an interval, however the buffer's partition moves, and a frozen trainer can do no harm.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable

from msgspec.structs import replace

from moodwire.retraining.gate import RetrainingReport
from stream_app.model_store.catalogue import Catalogue, Decision, ModelHistory, Origin, Run, Version
from stream_app.model_store.kinds import KINDS, default_folder
from stream_app.model_store.store import DamagedModelError, ModelStore
from stream_app.printable import printable
from stream_app.roles.retraining import metrics
from stream_app.roles.retraining.buffer import KeptBuffer
from stream_app.roles.retraining.child import Product, Task, failure, train_in_child
from stream_app.settings import Settings
from stream_app.settings.training import (
    MODELS_KEPT,
    RETRAIN_INTERVAL,
    RETRAIN_MIN_LABELS,
    RETRAIN_TIMEOUT,
    TRAINING_SAMPLE,
)

_LOOK_SECONDS = 1
# Topics are refreshed once this many of the sampled posts are new, or all that the sample can hold.
_NEW_POSTS = 1_000
_INTERRUPTED = "the worker that was training stopped, or lost the buffer's partition"

log = logging.getLogger("moodwire")


class Trainer:
    def __init__(self, settings: Settings, buffer: KeptBuffer, store: ModelStore) -> None:
        self._settings, self._buffer, self._store = settings, buffer, store

    async def run(self) -> None:
        while True:
            await self._buffer.read()
            for kind in KINDS:
                await self._consider(kind)
            await self._store.sweep()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _consider(self, kind: str) -> None:
        shelf = (await self._store.read()).shelf(kind)
        metrics.show_decisions(kind, shelf)
        due = shelf.looked is not None and time.time() >= shelf.looked + self._settings[RETRAIN_INTERVAL]
        if run := shelf.running:
            # It is tried again at once, but only once: the training itself may be what stops the workers.
            request = run.request if run.is_retry else shelf.answered
            if await self._finish(kind, run, request, lambda _: failure(_INTERRUPTED)) and not run.is_retry:
                await self._train(kind, is_retry=True)
        elif shelf.requests > shelf.answered or (due and not shelf.pinned and any(self._enough(kind, shelf))):
            await self._train(kind)
        elif due or shelf.looked is None:
            await self._store.change(lambda catalogue: setattr(catalogue.shelf(kind), "looked", time.time()))

    def _enough(self, kind: str, shelf: ModelHistory) -> tuple[bool, bool]:
        """Whether enough labels are new to learn from, and enough posts to refresh the topics."""
        learn = self._buffer.news(kind, shelf.labels_from) >= self._settings[RETRAIN_MIN_LABELS]
        posts = min(_NEW_POSTS, self._settings[TRAINING_SAMPLE])
        return learn, kind == "posts" and 0 < posts <= self._buffer.news("sample", shelf.sample_from)

    async def _train(self, kind: str, is_retry: bool = False) -> None:
        def claim(catalogue: Catalogue) -> tuple[ModelHistory, Run | None]:
            shelf = catalogue.shelf(kind)
            if shelf.running:
                return shelf, None
            shelf.looked, shelf.running = (
                time.time(),
                Run(uuid.uuid4().hex, time.time(), shelf.requests, is_retry),
            )
            return shelf, shelf.running

        before, run = await self._store.change(claim)
        if run and before.pinned:
            reason = f"{before.serving} is pinned, until `moodwire models unpin`"
            await self._finish(kind, run, run.request, lambda _: Product(RetrainingReport("skipped", reason)))
        elif run:
            await self._finish(kind, run, run.request, await self._attempt(kind, before, run))

    async def _attempt(self, kind: str, before: ModelHistory, run: Run) -> Callable[[Catalogue], Product]:
        """Train, send the model if there is one, and give the edit that puts it into service."""
        await self._buffer.catch_up(kind)
        learn, refresh = self._enough(kind, before)
        learn |= run.request > before.answered
        product = await self._product(kind, before, learn, refresh)
        parcel = await self._store.send(product.model) if product.model else None

        def conclude(catalogue: Catalogue) -> Product:
            shelf, outcome = catalogue.shelf(kind), product.report.outcome
            if parcel and (shelf.pinned or (shelf.serving, shelf.base) != (before.serving, before.base)):
                reason = "a model was pinned, published or rolled back meanwhile"
                return Product(replace(product.report, outcome="refused", reason=reason), product.serving)
            if outcome != "failed":
                shelf.labels_from = self._buffer.position if learn else shelf.labels_from
                shelf.sample_from = self._buffer.position if refresh or parcel else shelf.sample_from
            if parcel and product.version:
                origin: Origin = "refreshed" if outcome == "refreshed" else "promoted"
                version = Version(product.version, origin, time.time(), shelf.base, parcel)
                catalogue.add(kind, version, self._settings[MODELS_KEPT])
                shelf.next_topic = product.next_topic
            return product

        return conclude

    async def _product(self, kind: str, shelf: ModelHistory, learn: bool, refresh: bool) -> Product:
        labels = self._buffer.rows(kind)
        if not (labels or refresh):
            return Product(RetrainingReport("skipped", "there are no labels"))
        try:
            versions = map(shelf.find, (shelf.base, shelf.serving))
            base, serving = [await self._store.fetch(version) if version else None for version in versions]
        except DamagedModelError as error:
            return failure(str(error))
        log.info("Retraining the %s model, with %d labels in the buffer", kind, len(labels))
        default = str(default_folder(self._settings, kind))
        task = Task(kind, default, base, serving, learn, refresh, shelf.next_topic)
        sample = self._buffer.rows("sample") if kind == "posts" else []
        return await train_in_child(task, labels + sample, self._settings[RETRAIN_TIMEOUT])

    async def _finish(
        self, kind: str, run: Run, request: int, conclude: Callable[[Catalogue], Product]
    ) -> bool:
        """Conclude a run and record the decision, in one change, unless its claim has been lost."""

        def record(catalogue: Catalogue) -> Decision | None:
            shelf, now = catalogue.shelf(kind), time.time()
            if shelf.running != run:
                return None
            serving, product = shelf.serving, conclude(catalogue)
            shelf.record(
                Decision(
                    now,
                    now - run.started,
                    request,
                    product.serving or serving,
                    product.version,
                    product.report,
                )
            )
            return shelf.decisions[-1]

        if decision := await self._store.change(record):
            report = decision.report
            metrics.TRAININGS.labels(kind, report.outcome).inc()
            level = logging.ERROR if report.outcome == "failed" else logging.INFO
            log.log(
                level,
                "Retraining %s: %s. %s",
                decision.version or kind,
                report.outcome,
                printable(report.reason),
            )
            if report.set_aside:
                log.warning(
                    "%d emotions were set aside as likely typos; see `models list`", len(report.set_aside)
                )
        return bool(decision)
