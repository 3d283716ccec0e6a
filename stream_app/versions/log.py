"""The two Kafka topics in which workers tell each other which versions they have published.

`versions` holds edits, deletions and erasures for the window. `recent-versions` holds all other ids, up to
a size. A message is an array of rows, which hold hashes and no ids or names.
"""

import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

import numpy as np

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Entry
from moodwire.ingest.version_table import ROW, Rows, erasure_rows
from moodwire.messages.links import Link
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.log import Log
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings
from stream_app.settings.users import USERS_WINDOW_DAYS
from stream_app.settings.versions import RECENT_VERSIONS_TOPIC, VERSIONS_TOPIC
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Role

FORMAT = 1
ERASURES = "erasures"

_RECENT_BYTES = 64 * 2**20
_KEY_BYTES = 100


def window_seconds(settings: Settings) -> float:
    return settings[USERS_WINDOW_DAYS] * 86_400


class VersionLog:
    """One role's access to the log. A message's key is the format, the `kind` of its rows, and its writer."""

    def __init__(self, role: Role, kind: str) -> None:
        settings, self._sender, self._kind = role.settings, role.sender, kind
        self._key = f"{FORMAT} {kind} {uuid.uuid4().hex}".encode()
        self._window = window_seconds(settings)
        retention = (("retention.ms", f"{min(self._window * 1000, 1e18):.0f}"),)
        size = ("retention.bytes", str(_RECENT_BYTES)), ("segment.bytes", str(_RECENT_BYTES // 4))
        self.lasting = role.uses(KafkaTopic(settings[VERSIONS_TOPIC], 1, options=retention))
        self.recent = role.uses(KafkaTopic(settings[RECENT_VERSIONS_TOPIC], 1, options=retention + size))

    async def append(self, rows: Rows) -> None:
        lasts = rows["expires"] > time.time()
        for topic, chosen in ((self.lasting, rows[lasts]), (self.recent, rows[~lasts])):
            if len(chosen):
                await self._sender.deliver(topic.name, self._messages(topic, chosen), 0)

    async def append_erasures(self, links: Sequence[Entry[Link]], outbox: Outbox) -> None:
        """Have every worker answer the earlier posts and pairs of these erased users with tombstones."""
        if erasures := [each for each in links if each.deleted and each.record and each.record.erases_user]:
            users, versions = [each.user or "" for each in erasures], [each.version for each in erasures]
            rows = erasure_rows(users, versions, time.time(), self._window)
            await outbox.send(self.lasting, self._messages(self.lasting, rows), 0)

    async def news(self, log: Log) -> AsyncIterator[tuple[str, Rows]]:
        """The erasures, and other writers' rows of this kind, that have come since the last look."""
        async for records in log.news():
            for kind, rows in self._read(records):
                yield kind, rows

    def _read(self, records: Sequence[Any]) -> Iterator[tuple[str, Rows]]:
        values: dict[str, list[bytes]] = {self._kind: [], ERASURES: []}
        for record in records:
            format, _, rest = (record.key or b"").decode(errors="replace").partition(" ")
            kind = rest.partition(" ")[0]
            if format.isdecimal() and int(format) > FORMAT:
                raise MoodwireError(f"the log of versions has format {format}, which needs a newer Moodwire")
            ours = kind in values and record.value and len(record.value) % ROW.itemsize == 0
            if ours and record.key != self._key:
                values[kind].append(record.value)
        for kind, each in values.items():
            if each:
                yield kind, np.frombuffer(bytearray().join(each), ROW)

    def _messages(self, topic: KafkaTopic, rows: Rows) -> Messages:
        step = (min(self._sender.room(topic.name), BATCH_BYTES // 2) - _KEY_BYTES) // ROW.itemsize
        values = [rows[start : start + step].tobytes() for start in range(0, len(rows), step)]
        return Messages([self._key] * len(values), values)
