"""What stands between a source's Kafka topic and a role: its batches, translated into native messages."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from itertools import groupby

import msgspec
from prometheus_client import Counter, Gauge

from moodwire.ingest.definition import PRESETS, InputKind, Source
from moodwire.ingest.framing import unwrapped
from moodwire.ingest.joins import Join
from moodwire.ingest.translator import Translator
from moodwire.messages.batch import Batch
from stream_app.kafka.join_backfill import JoinBackfill
from stream_app.kafka.private.records import Record
from stream_app.kafka.public import NATIVE_HEADER
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.settings.formats import JOIN_MEMORY_MB, JOIN_WINDOW
from stream_app.settings.posts import KEEP
from stream_app.settings.worker import MAX_CONSECUTIVE_ERRORS
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.outbox import Outbox
from stream_app.worker.steps import RoleThread, Step

_LABELS = "role", "kafka_topic"
SKIPPED = Counter("moodwire_skipped_messages", "A source's messages that held nothing for the role.", _LABELS)
JOIN_BYTES = Gauge("moodwire_join_bytes", "The memory that a source's join takes.", _LABELS)
JOIN_EVICTED = Counter("moodwire_join_evicted", "What left a join early, for want of memory.", _LABELS)

log = logging.getLogger("moodwire")


class Feed:
    """A handler of a source's batches, which gives `handle` their records of one kind.

    Each keeps the Kafka record that it came of, so a dead letter holds the source's own message.
    """

    def __init__(
        self,
        role: str,
        source: Source,
        kind: InputKind,
        handle: Callable[[Fetched, Outbox], Awaitable[None]],
        sender: Sender,
        thread: RoleThread,
        settings: Settings,
    ) -> None:
        assert source.topic
        self._topic, self._kind, self._handle, self._sender = source.topic, kind, handle, sender
        self._event_header = PRESETS[source.format].event_header
        join = Join(settings[JOIN_WINDOW], settings[JOIN_MEMORY_MB] * 1e6)
        self._translate = Translator(source, kind, join, originals=bool(settings[KEEP]) and kind != "links")
        self._labels = role, source.topic
        self._skipped = SKIPPED.labels(*self._labels)
        self._warnings = ThrottledLog()
        self._step = Step(
            lambda batch: self._translate(self._with_events(batch)), thread, settings[MAX_CONSECUTIVE_ERRORS]
        )
        self.backfill = (
            JoinBackfill(settings, source.topic, join.window, self._overhear) if source.joins(kind) else None
        )

    async def __call__(self, fetched: Fetched, outbox: Outbox) -> None:
        if self.backfill:
            await self.backfill.catch_up(fetched, await self._sender.partition_count(self._topic))
        for native_kind, part in _runs(fetched):
            if native_kind is None:
                await self._translated(part, outbox)
            elif native_kind == self._kind.encode():
                await self._handle(part, outbox.about(part))
        if join := self._translate.join:
            self._account_for(join)

    async def _translated(self, fetched: Fetched, outbox: Outbox) -> None:
        async for part, native in self._step.run(fetched, outbox):
            self._skipped.inc(native.skipped)
            if native.values:
                partitions = [part.partitions[origin] for origin in native.origins]
                records = [part.records[origin] for origin in native.origins]
                batch = Fetched(
                    native.values, native.keys, native.timestamps, part.topic, partitions, records
                )
                await self._handle(batch, outbox.about(batch))

    def _overhear(self, fetched: Fetched) -> None:
        try:
            self._translate.overhear(self._with_events(fetched))
        except Exception as error:  # Whoever answers these messages reports the one at fault.
            log.debug("A translation raised", exc_info=error)

    def _with_events(self, fetched: Fetched) -> Batch:
        """Where a header names a message's event, the message with that name as its first field."""
        if not self._event_header:
            return fetched
        values = list(fetched.values)
        for place, record in enumerate(fetched.records):
            for name, event in record.headers:
                value = unwrapped(values[place]) if name.lower() == self._event_header and event else None
                if value and event and (fields := value.lstrip()).startswith(b"{"):
                    quoted = msgspec.json.encode(event.decode(errors="replace").strip('"'))
                    values[place] = b'{"event":%b,%b' % (quoted, fields[1:])
        return replace(fetched, values=values)

    def _account_for(self, join: Join) -> None:
        JOIN_BYTES.labels(*self._labels).set(join.size)
        JOIN_EVICTED.labels(*self._labels).inc(join.evicted)
        if join.evicted:
            self._warnings.warning(
                "The join of %s forgets before its window ends; raise %s", self._topic, JOIN_MEMORY_MB.name
            )
        join.evicted = 0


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
