"""The user-link table in Kafka: a compacted Kafka topic of segments, each a batch of packed events.

Adding a segment to a table twice, or out of order, changes nothing. So that Kafka topic is both the way to
the table's owners and the table's only store, and whoever reads it from the start has the table.

All segments are in the first partition. The others are empty, and only give workers shares of the subjects.
Every owner passes over every segment, since any post may be a new version of one that it holds.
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
from moodwire.users.table.share import SubjectShare
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.roles.users.summaries import SUMMARY_KEY, StoredSummaries
from stream_app.settings import Settings
from stream_app.settings.users import USER_TABLE_TOPIC, USERS_MAX_EVENTS, USERS_PARTITIONS, USERS_WINDOW_DAYS
from stream_app.throttled_log import ThrottledLog

TABLE_PARTITION = 0

OVERSIZED = Counter(
    "moodwire_user_oversized", "Events that were cut, and results left out, to fit a Kafka topic.", ["what"]
)
for _what in ("event", "result"):
    OVERSIZED.labels(_what)

# The record that holds `MemoryBound.inherited`, as decimal digits.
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


def empty_table(
    settings: Settings, max_bytes: float = math.inf, share: SubjectShare | None = None
) -> LinkTable:
    return LinkTable(settings[USERS_WINDOW_DAYS] * 86_400, settings[USERS_MAX_EVENTS], max_bytes, share)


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
        _pass_over(error)
        return None


def _pass_over(error: ValueError) -> None:
    _log.warning("Passing over a message that was meant for the user-link table: %s", error)


def _note_cut() -> None:
    OVERSIZED.labels("event").inc()
    _log.warning(
        "An event does not fit the max.message.bytes of the user table's Kafka topics, so a post loses its "
        "longest subjects, or a link or label is left out"
    )


class StoredSegments:
    """The segments that a table was read from. Merging them keeps recovery in step with the table's size.

    A table in format 1 was stored before there was a bound on memory. Every owner opens it whole, and it may
    stay that large, provided that it is no larger than `most_inherited` bytes.
    """

    def __init__(self, table: LinkTable, most_inherited: float = 0) -> None:
        self.table, self.summaries = table, StoredSummaries(table.share)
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
            elif key and key.startswith(SUMMARY_KEY):
                try:
                    self.summaries.read(value)
                except ValueError as error:
                    _pass_over(error)
            elif key not in self._costs and (events := read_segment(value, timestamp)):
                self.table.add(events, all_posts=format_of(value) < FORMAT)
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
        """The first partition's owner decides, and the other owners follow."""
        if TABLE_PARTITION not in self.table.share.partitions:
            return self.summaries.asked_merge is not None
        rows = len(self.table) + sum(each.stored_posts for each in self.summaries.of_others)
        if self._cost > 2 * rows + _COST_NOT_WORTH_MERGING:
            return True
        wait = min(_REWRITE_SECONDS_PER_ROW * rows, _MOST_REWRITE_SECONDS)
        return self.table.needs_rewrite and time.monotonic() - self._merged_at > wait

    def merge(self, room: int) -> Iterator[Messages]:
        """This owner's part of the table as new segments, and then tombstones for the old segments.

        Only the first partition's owner writes those, once the summaries show that all the others have
        written their parts. Until then its items are empty.

        Each item must have been delivered before the next is asked for. A merge that is cut short, or is
        made by two owners at once, leaves only more segments than are needed.
        """
        self.table.trim()
        if TABLE_PARTITION not in self.table.share.partitions:
            yield from self._write_anew(room, self.summaries.asked_merge)
            return
        inputs, self._costs, self._cost = list(self._costs), {}, 0
        self.table.needs_rewrite, self._merged_at = False, time.monotonic()
        if self.table.memory.inherited and not self._inherited_is_stored:
            self._inherited_is_stored = True
            yield Messages([_INHERITED_KEY], [b"%d" % self.table.memory.inherited])
        yield from self._write_anew(room, uuid.uuid4().hex)
        while not self.summaries.others_have_merged():
            yield Messages([], [])
        yield Messages(inputs, [None] * len(inputs))

    def _write_anew(self, room: int, merge: str | None) -> Iterator[Messages]:
        for events in filter(None, self.table.content()):
            segments = as_segments(events, room)
            for key in segments.keys:
                self._hold(key, len(events) // len(segments.keys))
            yield segments
        self.summaries.last_merge = merge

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
