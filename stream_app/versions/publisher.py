"""Publishing a role's results so that each id's last one is that of its newest version.

1. The result of a version that is known to be older is not published.
2. Before a batch is committed, the versions and positions of its results go to the log, and the log is read
   to its end. Of two workers that raced, at least one so sees both results.
3. Whoever sees that an older result lies after a newer one produces the newer one again. So does whoever
   meets an older message, since a worker may have published its result and crashed before step 2.
"""

import asyncio
import math
import time
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from prometheus_client import Counter

from moodwire.ingest.reading import VersionedResults
from moodwire.ingest.version_table import ROW, UNPUBLISHED, Rows, VersionTable, entry_rows, user_keys
from moodwire.ingest.versions import DELETION
from moodwire.messages.batch import Results
from moodwire.numerics.kernels import Bools, Hashes
from stream_app.kafka.log import Log, open_log, persist
from stream_app.kafka.private.records import Headers
from stream_app.kafka.public import UPDATED_HEADER
from stream_app.kafka.sending import Sent
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings.versions import VERSIONS_MEMORY_MB
from stream_app.throttled_log import ThrottledLog
from stream_app.versions.log import ERASURES, VersionLog, window_seconds
from stream_app.versions.repair import positions_of, republish
from stream_app.worker.outbox import Outbox
from stream_app.worker.progress import Progress
from stream_app.worker.role import Role

OLDER = Counter("moodwire_older_versions", "Messages whose id was known to have a newer version.", ["role"])
REPUBLISHED = Counter(
    "moodwire_republished_results", "Results that were produced again, to be last.", ["role"]
)
FORGOTTEN = Counter(
    "moodwire_forgotten_versions", "Edits, deletions and erasures that did not fit in memory.", ["role"]
)

# The log is read every so often under load, and when idle. Results wait if that has not happened for long.
_BUSY_SECONDS, _IDLE_SECONDS, _OVERDUE_SECONDS = 0.2, 1, 5
_CLOCK_TOLERANCE_SECONDS = 5


class VersionedPublisher:
    """Give `publish` to `Role.transform`. The table starts with room for about `ids` ids."""

    def __init__(self, role: Role, sink: KafkaTopic, ids: int) -> None:
        self._role, self._sink = role, sink
        self._log = VersionLog(role, role.name)
        self._window = window_seconds(role.settings)
        self._table = VersionTable(ids, role.settings[VERSIONS_MEMORY_MB] * 1e6, self._window)
        self._any_erasure = False
        self._read_at = -math.inf
        self._waiting: list[tuple[Rows, Hashes, asyncio.Future[None]]] = []
        self._news = asyncio.Event()
        self._warnings = ThrottledLog()
        for counter in (OLDER, REPUBLISHED, FORGOTTEN):
            counter.labels(role.name)
        # The kernels are loaded now, before any message waits for them.
        self._table.add(np.zeros(0, ROW), 0)
        self._table.stale(np.zeros(0, np.uint64))
        role.in_background(self._run)

    async def publish(self, results: VersionedResults, outbox: Outbox) -> None:
        if time.monotonic() - self._read_at > _OVERDUE_SECONDS:
            await self._synchronize(np.zeros(0, ROW), np.zeros(0, np.uint64))
        now = time.time()
        rows = entry_rows(results.entries, now, self._window)
        self._outrank_fast_clocks(results, rows, now)
        if self._any_erasure:
            self._take_back_erased(results, rows)
        older = self._table.add(rows, now)
        OLDER.labels(self._role.name).inc(int(older.sum()))
        # A newer result that this worker has yet to deliver will be the last without help.
        newer = self._table.get(rows["key"][older])
        overtaken = newer["key"][newer["position"] != UNPUBLISHED]
        published, headers = _without(older, results, rows)
        sent = await outbox.publish(self._sink, published, headers)
        outbox.wait_for(self._confirm(sent, rows[~older], overtaken))

    def _outrank_fast_clocks(self, results: VersionedResults, rows: Rows, now: float) -> None:
        """A deletion also takes back a version that came before it, and whose time has still not come."""
        places = np.flatnonzero((rows["tiebreak"] == DELETION) & (rows["version"] <= now))
        for place, version in zip(
            places.tolist(), self._table.get(rows["key"][places])["version"], strict=True
        ):
            if version > now + _CLOCK_TOLERANCE_SECONDS:
                rows["version"][place] = results.entries[place].version = float(version)

    def _take_back_erased(self, results: VersionedResults, rows: Rows) -> None:
        erasures = self._table.get(user_keys([entry.user or "" for entry in results.entries]))
        erased = (erasures["key"] != 0) & (rows["version"] <= erasures["version"])
        rows["tiebreak"][erased] = DELETION

    async def _confirm(self, sent: Sent, rows: Rows, overtaken: Hashes) -> None:
        await sent.acknowledged()
        rows["position"] = positions_of(sent)
        await self._synchronize(rows, overtaken)

    async def _synchronize(self, rows: Rows, overtaken: Hashes) -> None:
        """Wait until these rows are in the log, the log has been read, and their ids' results are right."""
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append((rows, overtaken, done))
        self._news.set()
        await done

    async def _run(self) -> None:
        with self._role.watchdog.watch("log of versions") as progress:
            await persist("The log of versions", lambda: self._follow(progress))

    async def _follow(self, progress: Progress) -> None:
        settings = self._role.settings
        async with (
            open_log(settings, self._log.lasting.name) as lasting,
            open_log(settings, self._log.recent.name) as recent,
        ):
            while True:
                self._news.clear()
                await self._settle_waiting((lasting, recent), progress)
                await asyncio.sleep(_BUSY_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), _IDLE_SECONDS)

    async def _settle_waiting(self, logs: tuple[Log, Log], progress: Progress) -> None:
        """Batches leave the queue only when all has gone well, so a failure is tried again."""
        batches = list(self._waiting)
        rows = np.concatenate([np.zeros(0, ROW), *(rows for rows, _, _ in batches)])
        await self._exchange(rows, logs, progress)
        wanted = np.concatenate([self._table.stale(rows["key"])["key"], *(keys for _, keys, _ in batches)])
        while len(wanted):
            newest = self._table.get(np.unique(wanted))
            newest = newest[(newest["key"] != 0) & (newest["position"] != UNPUBLISHED)]
            rows = await republish(self._role.settings, self._role.sender, self._sink.name, newest)
            REPUBLISHED.labels(self._role.name).inc(len(rows))
            await self._exchange(rows, logs, progress)
            # What was just produced is wrong only if a still newer version has come meanwhile.
            replaced = self._table.get(rows["key"])["tiebreak"] != rows["tiebreak"]
            wanted = self._table.stale(rows["key"][replaced])["key"]
        del self._waiting[: len(batches)]
        for _, _, done in batches:
            if not done.done():
                done.set_result(None)

    async def _exchange(self, rows: Rows, logs: tuple[Log, Log], progress: Progress) -> None:
        """Tell the other workers of these rows, and then hear all that they have told."""
        self._table.add(rows, time.time())
        await self._log.append(rows)
        started = time.monotonic()
        for log in logs:
            async for kind, theirs in self._log.news(log):
                self._any_erasure |= kind == ERASURES
                self._table.add(theirs, time.time())
                progress.report()
        self._read_at = started
        progress.report()
        if forgotten := self._table.forgotten:
            self._table.forgotten = 0
            FORGOTTEN.labels(self._role.name).inc(forgotten)
            self._warnings.warning(
                "The %s role forgets edits and deletions before the window ends. Raise %s.",
                self._role.name,
                VERSIONS_MEMORY_MB.name,
            )


def _without(older: Bools, results: Results, rows: Rows) -> tuple[Results, list[Headers] | None]:
    """The results to publish, and their headers. A tombstone has no value, so a header gives its version."""
    deleted = rows["tiebreak"] == DELETION
    if not (older.any() or deleted.any()):
        return results, None
    values: list[bytes | None] = list(results.values)
    headers: list[Headers] = [[]] * len(rows)
    for place in np.flatnonzero(deleted).tolist():
        updated = datetime.fromtimestamp(rows["version"][place], UTC).isoformat().replace("+00:00", "Z")
        values[place], headers[place] = None, [(UPDATED_HEADER, updated.encode())]
    kept = np.flatnonzero(~older).tolist()
    keys, sources = [results.keys[at] for at in kept], [results.sources[at] for at in kept]
    return Results(keys, [values[at] for at in kept], sources, results.refusals), [headers[at] for at in kept]
