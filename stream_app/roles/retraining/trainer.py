"""When to train, and what becomes of the outcome.

A training is claimed in the catalogue, and only the holder of the claim can promote its model. So there is
one training in each interval, however the buffer's partition moves, and a frozen trainer can do no harm.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from moodwire.retraining.gate import RetrainingReport
from moodwire.retraining.rows import SAMPLE
from moodwire.topics.continuing import TEXTS_TO_REFIT
from stream_app.model_store.catalogue import Catalogue, Decision, ModelHistory, Origin, TrainingRun, Version
from stream_app.model_store.kinds import KINDS, default_folder
from stream_app.model_store.store import DamagedModelError, ModelStore
from stream_app.printable import printable
from stream_app.roles.retraining import metrics
from stream_app.roles.retraining.buffer import KafkaBuffer, trainer_timeout
from stream_app.roles.retraining.child import TrainingResult, TrainingTask, failure, train_in_child
from stream_app.settings import Settings
from stream_app.settings.training import (
    ERASE_AFTER,
    MODELS_KEPT,
    RETRAIN_INTERVAL,
    RETRAIN_MIN_LABELS,
    RETRAIN_TIMEOUT,
    TRAINING_SAMPLE,
)
from stream_app.worker.progress import Progress

Conclusion = Callable[[Catalogue], TrainingResult]
"""The edit of the catalogue that ends a training, and puts its model into service if it has one."""

_CHECK_SECONDS = 1
# Topics are refreshed once this many of the sampled posts are new, or all that the sample can hold.
_NEW_POSTS = 1_000
_INTERRUPTED = "the worker that was training stopped, or lost the buffer's partition"

log = logging.getLogger("moodwire")


class Trainer:
    def __init__(
        self, settings: Settings, buffer: KafkaBuffer, store: ModelStore, progress: Progress
    ) -> None:
        self._settings, self._buffer, self._store, self._progress = settings, buffer, store, progress

    async def run(self) -> None:
        while True:
            await self._buffer.read()
            metrics.show_buffer(self._buffer)
            if self._update(await self._store.read()):
                await self._store.change(self._update)
            for kind in KINDS:
                await self._train_if_due(kind)
            await self._store.remove_orphans()
            self._progress.report()
            await asyncio.sleep(_CHECK_SECONDS)

    def _update(self, catalogue: Catalogue) -> bool:
        """Note that there is a trainer, and expire versions. Say whether the change is worth writing."""
        now, seen = time.time(), catalogue.trainer_seen
        catalogue.trainer_seen = now
        since_erasure = range(self._buffer.last_erasure + 1, self._buffer.position + 1)
        expired = catalogue.expire(since_erasure, now, self._settings[ERASE_AFTER])
        return expired or now > seen + trainer_timeout(self._settings) / 4

    async def _train_if_due(self, kind: str) -> None:
        history, now = (await self._store.read()).history(kind), time.time()
        metrics.show_decisions(kind, history)
        started = history.interval_start
        interval_over = started is not None and now >= started + self._settings[RETRAIN_INTERVAL]
        if run := history.running:
            # It is tried again at once, but only once: the training itself may be what stops the workers.
            request = run.request if run.is_retry else history.answered
            if await self._finish(kind, run, request, lambda _: failure(_INTERRUPTED)) and not run.is_retry:
                await self._train(kind, is_retry=True)
        elif (
            history.requests > history.answered
            or self._must_replace_now(history)
            or self._first_topics_are_due(kind, history)
            or (interval_over and not history.pinned and any(self._enough_is_new(kind, history)))
        ):
            await self._train(kind)
        elif interval_over or started is None:
            await self._store.change(
                lambda catalogue: setattr(catalogue.history(kind), "interval_start", now)
            )

    def _must_replace_now(self, history: ModelHistory) -> bool:
        """Whether the serving version has expired. After a failure, wait before trying again."""
        serving = history.find(history.serving)
        if not (serving and serving.has_expired(time.time())):
            return False
        last = history.decisions[-1] if history.decisions else None
        return not (
            last
            and last.report.outcome == "failed"
            and time.time() < last.time + trainer_timeout(self._settings)
        )

    def _first_topics_are_due(self, kind: str, history: ModelHistory) -> bool:
        """A stream's own topics do not wait for the interval, unless the last training came to nothing."""
        serving = history.find(history.serving)
        if (
            history.pinned
            or not (serving.sampled if serving else 0) < TEXTS_TO_REFIT <= self._buffer.sizes[SAMPLE]
        ):
            return False
        in_vain = history.decisions and history.decisions[-1].report.outcome in ("refused", "failed")
        return not in_vain and self._enough_is_new(kind, history)[1]

    def _enough_is_new(self, kind: str, history: ModelHistory) -> tuple[bool, bool]:
        """Whether enough labels are new to learn from, and enough posts to refresh the topics."""
        learn = self._changes(kind, history.labels_from) >= self._settings[RETRAIN_MIN_LABELS]
        posts = (
            min(_NEW_POSTS, self._settings[TRAINING_SAMPLE]) if KINDS[kind].model_type.learns_topics else 0
        )
        return learn, 0 < posts <= self._changes(SAMPLE, history.sample_from)

    def _changes(self, section: str, since: int) -> int:
        """If the buffer's Kafka topic has been made anew, its offsets have started again."""
        return self._buffer.changes(section, since if since <= self._buffer.position else 0)

    async def _train(self, kind: str, is_retry: bool = False) -> None:
        def claim(catalogue: Catalogue) -> TrainingRun | None:
            history = catalogue.history(kind)
            if history.running:
                return None
            history.interval_start = time.time()
            history.running = TrainingRun(uuid.uuid4().hex, time.time(), history.requests, is_retry)
            return history.running

        if run := await self._store.change(claim):
            with self._progress.allowing(self._settings[RETRAIN_TIMEOUT]):
                conclusion = await self._attempt(kind, run)
            await self._finish(kind, run, run.request, conclusion)

    async def _attempt(self, kind: str, run: TrainingRun) -> Conclusion:
        """Train, and send the model if there is one."""
        await self._buffer.catch_up(kind)
        catalogue = await self._store.read()
        self._update(catalogue)  # An erasure that has just arrived counts too.
        before, position = catalogue.history(kind), self._buffer.position
        requested, serving = run.request > before.answered, before.find(before.serving)
        must_replace = bool(serving and serving.expires and (requested or serving.has_expired(time.time())))
        learn, refresh = self._enough_is_new(kind, before)
        learn = (learn or requested) and not before.pinned
        if before.pinned and not must_replace:
            reason = f"{before.serving} is pinned, until `moodwire models unpin`"
            return lambda _: TrainingResult(RetrainingReport("skipped", reason))
        sampled = self._buffer.sizes[SAMPLE]
        result = await self._result(kind, before, learn, refresh, must_replace)
        blob = await self._store.send(result.model) if result.model else None

        def conclude(catalogue: Catalogue) -> TrainingResult:
            history, outcome = catalogue.history(kind), result.report.outcome
            if blob and _in_service(history) != _in_service(before):
                reason = "a model was pinned, published or rolled back meanwhile"
                return TrainingResult(
                    replace(result.report, outcome="refused", reason=reason), result.serving
                )
            if outcome != "failed":
                history.labels_from = position if learn else history.labels_from
                history.sample_from = position if refresh or blob else history.sample_from
            if blob and result.version:
                origin: Origin = "refreshed" if outcome == "refreshed" else "promoted"
                version = Version(
                    result.version,
                    origin,
                    time.time(),
                    history.base,
                    blob,
                    trained_to=position,
                    sampled=sampled,
                )
                catalogue.add(kind, version, self._settings[MODELS_KEPT], in_place_of_serving=history.pinned)
                history.next_topic_id = result.next_topic_id
            return result

        return conclude

    async def _result(
        self, kind: str, history: ModelHistory, learn: bool, refresh: bool, must_replace: bool
    ) -> TrainingResult:
        labels = self._buffer.rows(kind)
        if not (labels or refresh or must_replace):
            return TrainingResult(RetrainingReport("skipped", "there are no labels"))
        try:
            base = await self._store.fetch(found) if (found := history.find(history.base)) else None
        except DamagedModelError as error:
            return failure(str(error))
        version, serving = await self._first_whole(history.fallbacks())
        log.info("Retraining the %s model, with %d labels in the buffer", kind, len(labels))
        default = str(default_folder(self._settings, kind))
        restart_topics = bool(version and version.may_hold_rare_words)
        task = TrainingTask(
            kind, default, base, serving, learn, refresh, history.next_topic_id, must_replace, restart_topics
        )
        sample = self._buffer.rows(SAMPLE) if KINDS[kind].model_type.learns_topics else []
        return await train_in_child(task, labels + sample, self._settings[RETRAIN_TIMEOUT])

    async def _first_whole(self, versions: list[Version]) -> tuple[Version, bytes] | tuple[None, None]:
        """A damaged version is passed over, as the workers do, so that retraining can replace it."""
        for version in versions:
            with suppress(DamagedModelError):
                return version, await self._store.fetch(version)
        return None, None

    async def _finish(self, kind: str, run: TrainingRun, request: int, conclude: Conclusion) -> bool:
        """Conclude a run and record the decision, in one change, unless its claim has been lost."""

        def record(catalogue: Catalogue) -> Decision | None:
            history, now = catalogue.history(kind), time.time()
            if history.running != run:
                return None
            serving, result = history.serving, conclude(catalogue)
            outcome = result.serving or serving, result.version, result.report
            history.record(Decision(now, now - run.started, request, *outcome))
            return history.decisions[-1]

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


def _in_service(history: ModelHistory) -> tuple[str, str, bool]:
    return history.serving, history.base, history.pinned
