"""What stands between an input's Kafka topic and a role. It decodes each batch once, and translates it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from math import inf

import msgspec
from prometheus_client import Counter, Gauge

from moodwire.ingest.decoding import PayloadDecoders, decoded, is_plain
from moodwire.ingest.definition import PRESETS, InputKind, Source
from moodwire.ingest.joins import Join
from moodwire.ingest.translator import TranslatedBatch, Translator
from moodwire.messages.batch import Batch
from stream_app.kafka.join_backfill import JoinBackfill
from stream_app.kafka.private.records import Record
from stream_app.kafka.public import NATIVE_HEADER
from stream_app.kafka.reading import Fetched
from stream_app.kafka.registry.decoder import MessageDecoder
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.settings.formats import JOIN_MEMORY_MB, JOIN_WINDOW
from stream_app.settings.posts import KEEP
from stream_app.settings.worker import MAX_CONSECUTIVE_ERRORS
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.agent import Handler
from stream_app.worker.outbox import Outbox
from stream_app.worker.steps import RoleThread, Step

_LABELS = "role", "kafka_topic"
SKIPPED = Counter("moodwire_skipped_messages", "A source's messages that held nothing for the role.", _LABELS)
JOIN_BYTES = Gauge("moodwire_join_bytes", "The memory that a source's join takes.", _LABELS)
JOIN_EVICTED = Counter(
    "moodwire_join_evicted", "Entries that left a join early, for want of memory.", _LABELS
)
UNJOINED = Counter(
    "moodwire_unjoined_links", "Links that were dropped because their parent never came.", _LABELS
)

log = logging.getLogger("moodwire")


class Route:
    """The records of one kind in a source's messages, and the handlers that take them.

    Each record keeps the Kafka record that it came from, so a dead letter holds the source's own message.
    """

    def __init__(self, source: Source, kind: InputKind, thread: RoleThread, settings: Settings) -> None:
        self.source, self.kind = source, kind
        self.handlers: list[Handler] = []
        join = Join(settings[JOIN_WINDOW], settings[JOIN_MEMORY_MB] * 1e6)
        self.translator = Translator(source, kind, join, originals=bool(settings[KEEP]) and kind != "links")
        self._step: Step[TranslatedBatch] = Step(self._translate, thread, settings[MAX_CONSECUTIVE_ERRORS])

    async def run(self, fetched: Fetched, outbox: Outbox) -> int:
        """Handle a decoded batch, and count its messages that held nothing of this kind."""
        if not self.source.translates(self.kind):
            await self._handle(fetched, outbox)
            return 0
        skipped = 0
        for native_kind, run in _runs(fetched):
            if native_kind == self.kind.encode():
                await self._handle(run, outbox)
            elif native_kind is None:
                async for part, native in self._step.run(run, outbox):
                    skipped += native.skipped
                    partitions = [part.partitions[origin] for origin in native.origins]
                    records = [part.records[origin] for origin in native.origins]
                    columns = native.values, native.keys, native.timestamps
                    await self._handle(Fetched(*columns, part.topic, partitions, records), outbox)
        return skipped

    def native_batches(self, fetched: Fetched) -> Iterator[Batch]:
        """The records that `run` would hand on, for a reader that answers none of them."""
        for native_kind, run in _runs(fetched):
            if native_kind == self.kind.encode() or not self.source.translates(self.kind):
                yield run
            elif native_kind is None:
                yield self._translate(run)

    def observe(self, fetched: Fetched) -> None:
        try:
            if self.translator.stores:
                self.translator.observe(self._with_events(fetched))
        except Exception as error:  # The worker that answers these messages reports the one at fault.
            log.debug("A translation raised an error", exc_info=error)

    async def _handle(self, fetched: Fetched, outbox: Outbox) -> None:
        for handle in self.handlers if fetched.values else ():
            await handle(fetched, outbox.about(fetched))

    def _translate(self, fetched: Fetched) -> TranslatedBatch:
        return self.translator(self._with_events(fetched))

    def _with_events(self, fetched: Fetched) -> Fetched:
        """Where a header names a message's event, give the message that name as its first field."""
        if not (header := PRESETS[self.source.format].event_header):
            return fetched
        values = list(fetched.values)
        for place, record in enumerate(fetched.records):
            for name, event in record.headers:
                if (
                    event
                    and name.lower() == header
                    and (fields := (values[place] or b"").lstrip())[:1] == b"{"
                ):
                    quoted = msgspec.json.encode(event.decode(errors="replace").strip('"'))
                    values[place] = b'{"event":%b,%b' % (quoted, fields[1:])
        return replace(fetched, values=values)


class Feed:
    """A role's one handler for a Kafka topic of inputs."""

    def __init__(self, role: str, topic: str, sender: Sender, thread: RoleThread, settings: Settings) -> None:
        self._topic, self._sender, self._thread, self._settings = topic, sender, thread, settings
        self._labels = role, topic
        self._routes: list[Route] = []
        self._decoder = MessageDecoder(settings, [name.rpartition(".")[2] for name in settings[KEEP]])
        self._payload_decoders: PayloadDecoders | None = None
        self._decoding: Step[Fetched] = Step(
            lambda batch: decoded(batch, self._payload_decoders), thread, settings[MAX_CONSECUTIVE_ERRORS]
        )
        self._warnings = ThrottledLog()
        self.backfill = JoinBackfill(settings, topic, self._observe)

    def add(self, source: Source, kind: InputKind, handle: Handler) -> None:
        """Give `handle` the records of that kind. Handlers of the same kind share one translation."""
        route = next((each for each in self._routes if (each.source, each.kind) == (source, kind)), None)
        if route is None:
            self._routes.append(route := Route(source, kind, self._thread, self._settings))
        route.handlers.append(handle)
        self._decoder.always |= source.fields_that_may_be_empty(kind)
        if source.translates(kind):
            SKIPPED.labels(*self._labels)
        if route.translator.threads:
            self.backfill.seconds = inf
        elif route.translator.join:
            self.backfill.seconds = max(self.backfill.seconds, route.translator.join.window)

    @property
    def joins(self) -> list[Join]:
        return [route.translator.join for route in self._routes if route.translator.join]

    async def __call__(self, fetched: Fetched, outbox: Outbox) -> None:
        if self.backfill.seconds:
            await self.backfill.catch_up(fetched, await self._sender.partition_count(self._topic))
        fetched, self._payload_decoders = await self._decoder.prepare(fetched)
        if is_plain(fetched.values):
            await self._route(fetched, outbox)
        else:
            async for _, part in self._decoding.run(fetched, outbox):
                await self._route(part, outbox)
        if self.backfill.seconds:
            await self._thread.run(self._update_metrics)

    async def tidy(self, erased: Sequence[int], versions: Sequence[float], purge: bool) -> None:
        """Tell the joins of erasures, and have them drop what has expired, whether messages come or not."""

        def tidy() -> None:
            for join in self.joins:
                if erased:
                    join.erase(erased, versions)
                if purge:
                    join.purge()
                join.trim()
            self._update_metrics()

        await self._thread.run(tidy)

    async def _route(self, fetched: Fetched, outbox: Outbox) -> None:
        for route in self._routes:
            if skipped := await route.run(fetched, outbox):
                SKIPPED.labels(*self._labels).inc(skipped)

    async def _observe(self, fetched: Fetched) -> None:
        batch = await self._decoder.decode(fetched)
        for route in self._routes:
            await self._thread.run(route.observe, batch)

    def _update_metrics(self) -> None:
        stores = [store for route in self._routes for store in route.translator.stores]
        JOIN_BYTES.labels(*self._labels).set(sum(store.size for store in stores))
        for store in stores:
            JOIN_EVICTED.labels(*self._labels).inc(store.evicted)
            if store.evicted:
                words = "The join of %s forgets before its window ends; raise %s"
                self._warnings.warning(words, self._topic, JOIN_MEMORY_MB.name)
            store.evicted = 0
        for join in self.joins:
            UNJOINED.labels(*self._labels).inc(join.unjoined)
            if join.unjoined:
                words = "Some replies in %s give no link, since their parents did not come within %s"
                self._warnings.warning(words, self._topic, JOIN_WINDOW.name)
            join.unjoined = 0


def _runs(fetched: Fetched) -> Iterator[tuple[bytes | None, Fetched]]:
    """A batch in parts, each with the kind of its messages if `moodwire send` has translated them already."""
    if not any(record.headers for record in fetched.records):
        yield None, fetched
        return
    start = 0
    for kind, run in groupby(fetched.records, _native_kind):
        end = start + len(list(run))
        yield kind, fetched.part(slice(start, end))
        start = end


def _native_kind(record: Record) -> bytes | None:
    return dict(record.headers).get(NATIVE_HEADER)
