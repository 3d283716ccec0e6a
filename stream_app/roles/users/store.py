"""The user-link table in Kafka: a compacted Kafka topic of segments, each a batch of packed events.

Adding a segment to a table twice, or out of order, changes nothing. So that Kafka topic is both the way to
the table's owners and the table's only store, and whoever reads it from the start has the table.

All segments are in the first partition. The others are empty, and only give workers shares of the subjects.
"""

import math
import time
import uuid
from collections.abc import Iterator, Sequence

from prometheus_client import Counter

from moodwire.messages.batch import Batch
from moodwire.users.table.events import Events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.segments import FORMAT, format_of, pack, unpack
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings
from stream_app.settings.users import USER_TABLE_TOPIC, USERS_MAX_EVENTS, USERS_PARTITIONS, USERS_WINDOW_DAYS
from stream_app.throttled_log import ThrottledLog

TABLE_PARTITION = 0

OVERSIZED = Counter(
    "moodwire_user_oversized", "Events that were cut, and results left out, to fit a Kafka topic.", ["what"]
)
for _what in ("event", "result"):
    OVERSIZED.labels(_what)

# The one record that is no segment. It holds `MemoryBound.inherited`, as decimal digits.
_INHERITED_KEY = b"inherited-size"
_INHERITED_ROOM_TO_GROW = 1.1
_KEY_AND_OVERHEAD_BYTES = 100
# Reading a segment costs as much as reading so many more rows.
_SEGMENT_COST = 200
_COST_NOT_WORTH_MERGING = 100_000
# An erased user stays in the old segments until a merge. A larger table waits longer between those.
_REWRITE_SECONDS_PER_ROW, _MOST_REWRITE_SECONDS = 3.6e-4, 3600

_log = ThrottledLog()


def table_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[USER_TABLE_TOPIC], settings[USERS_PARTITIONS], compacted=True)


def empty_table(settings: Settings, max_bytes: float = math.inf) -> LinkTable:
    return LinkTable(settings[USERS_WINDOW_DAYS] * 86_400, settings[USERS_MAX_EVENTS], max_bytes)


def as_segments(events: Events, room: int) -> Messages:
    return keyed(list(pack(events, segment_limit(room), _note_cut)))


def segment_limit(room: int) -> int:
    return min(room, BATCH_BYTES - 1000) - _KEY_AND_OVERHEAD_BYTES


def keyed(segments: Sequence[bytes]) -> Messages:
    """Keys are random, not hashes of the content, so an old owner's tombstone can never hit a new segment."""
    return Messages([uuid.uuid4().hex.encode() for _ in segments], segments)


def read_segment(segment: bytes, timestamp: float) -> Events | None:
    """A message's events, or None with a warning if it is no sound segment."""
    try:
        return unpack(segment, min(timestamp, time.time()))
    except ValueError as error:
        _log.warning("Passing over a message that was meant for the user-link table: %s", error)
        return None


def _note_cut() -> None:
    OVERSIZED.labels("event").inc()
    _log.warning(
        "An event does not fit the max.message.bytes of the user table's Kafka topics, so a post loses its "
        "longest subjects, or a link or label is left out"
    )


class StoredSegments:
    """The segments that a table was read from. Merging them keeps recovery in step with the table's size.

    A table in format 1 was stored before there was a bound on memory. It is opened whole, and may stay that
    large, provided that it is no larger than `most_inherited` bytes.
    """

    def __init__(self, table: LinkTable, most_inherited: float = 0) -> None:
        self.table = table
        self._most_inherited, self._inherited_is_stored = most_inherited, False
        self._costs: dict[bytes | None, int] = {}
        self._cost = 0
        self._merged_at = time.monotonic()

    def read(self, batch: Batch) -> None:
        for key, value, timestamp in zip(batch.keys, batch.values, batch.timestamps, strict=True):
            if value is None:
                self._cost -= self._costs.pop(key, 0)
            elif key == _INHERITED_KEY and value.isdigit():
                self._inherited_is_stored = True
                self._inherit(int(value))
            elif key not in self._costs and (events := read_segment(value, timestamp)):
                self.table.add(events)
                self.table.needs_rewrite |= format_of(value) < FORMAT
                self._hold(key, len(events))

    def recover(self, batch: Batch) -> None:
        """Read a batch while nothing holds a name's number, so that what is past a bound can go at once."""
        self.read(batch)
        table = self.table
        if self._most_inherited and any(format_of(value) == 1 for value in batch.values if value):
            table.memory.inherited = math.inf
            if table.size > self._most_inherited:
                self._shrink()
            table.memory.inherited = 0
            self._inherit(min(table.size * _INHERITED_ROOM_TO_GROW, max(table.size, self._most_inherited)))
        if table.is_overfull:
            self._shrink()

    def merge_is_due(self) -> bool:
        if self._cost > 2 * len(self.table) + _COST_NOT_WORTH_MERGING:
            return True
        wait = min(_REWRITE_SECONDS_PER_ROW * len(self.table), _MOST_REWRITE_SECONDS)
        return self.table.needs_rewrite and time.monotonic() - self._merged_at > wait

    def merge(self, room: int) -> Iterator[Messages]:
        """The whole table as new segments, and then tombstones for the segments that had been read before.

        Each item must have been delivered before the next is asked for. A merge that is cut short, or is
        made by two owners at once, leaves only more segments than are needed.
        """
        self.table.trim()
        inputs, self._costs, self._cost = list(self._costs), {}, 0
        self.table.needs_rewrite, self._merged_at = False, time.monotonic()
        if self.table.memory.inherited and not self._inherited_is_stored:
            self._inherited_is_stored = True
            yield Messages([_INHERITED_KEY], [b"%d" % self.table.memory.inherited])
        for events in self.table.content():
            segments = as_segments(events, room)
            for key in segments.keys:
                self._hold(key, len(events) // len(segments.keys))
            yield segments
        yield Messages(inputs, [None] * len(inputs))

    def _inherit(self, size: float) -> None:
        """No earlier worker on this machine can have held a table past the limit, so that one is cut."""
        if size <= self._most_inherited:
            self.table.memory.inherited = size
        else:
            self.table.memory.inherited = self._most_inherited = 0

    def _shrink(self) -> None:
        self.table.trim()
        self.table.release_names()

    def _hold(self, key: bytes | None, rows: int) -> None:
        self._costs[key] = rows + _SEGMENT_COST
        self._cost += rows + _SEGMENT_COST
