"""The user-link table in Kafka: one compacted Kafka topic of segments, each a batch of packed events.

Adding a segment to a table twice, or out of order, changes nothing. So that Kafka topic is both the way to
the table's owner and the table's only store, and whoever reads it from the start has the table. Every
partition gets every segment.
"""

import logging
import time
import uuid
from collections.abc import Iterator, Sequence

from moodwire.messages.batch import Batch
from moodwire.users.table.events import Events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.segments import pack, unpack
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings
from stream_app.settings.users import USER_TABLE_TOPIC, USERS_MAX_EVENTS, USERS_PARTITIONS, USERS_WINDOW_DAYS
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Role

# Reading a segment costs as much as reading so many more rows.
_SEGMENT_COST = 200
_COST_NOT_WORTH_MERGING = 100_000
# An erased user stays in the old segments until a merge, which waits about an hour for 10 million rows.
_ERASURE_SECONDS_PER_ROW = 3.6e-4

log = logging.getLogger("moodwire")


def table_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[USER_TABLE_TOPIC], settings[USERS_PARTITIONS], compacted=True)


def empty_table(settings: Settings) -> LinkTable:
    return LinkTable(settings[USERS_WINDOW_DAYS] * 86_400, settings[USERS_MAX_EVENTS])


def as_segments(events: Events, room: int) -> Messages:
    return keyed(list(pack(events, min(room, BATCH_BYTES) - 1000)))


def keyed(segments: Sequence[bytes]) -> Messages:
    """Keys are random, not hashes of the content, so an old owner's tombstone can never hit a new segment."""
    return Messages([uuid.uuid4().hex.encode() for _ in segments], segments)


async def add_to_table(role: Role, segments: Messages, outbox: Outbox) -> None:
    """Hold the batch's commit until every partition of the table has the segments."""
    topic = table_topic(role.settings)
    for partition in range(await role.sender.partition_count(topic.name) if segments.keys else 0):
        await outbox.send(topic, segments, partition)


class Segments:
    """The segments that a table was read from. Merging them keeps recovery in step with the table's size."""

    def __init__(self, table: LinkTable) -> None:
        self.table = table
        self._costs: dict[bytes | None, int] = {}
        self._cost = 0
        self._erased_at_merge = 0
        self._merged_at = time.monotonic()

    def read(self, batch: Batch) -> None:
        for key, value in zip(batch.keys, batch.values, strict=True):
            if value is None:
                self._cost -= self._costs.pop(key, 0)
            elif key not in self._costs:
                try:
                    events = unpack(value)
                except ValueError as error:
                    log.warning("Passing over a message in the user-link table's Kafka topic: %s", error)
                    continue
                self.table.add(events)
                self._hold(key, len(events))

    def merge_is_due(self) -> bool:
        if self._cost > 2 * len(self.table) + _COST_NOT_WORTH_MERGING:
            return True
        waited = time.monotonic() - self._merged_at > _ERASURE_SECONDS_PER_ROW * len(self.table)
        return waited and self.table.dropped["erasure"] > self._erased_at_merge

    def merge(self, room: int) -> Iterator[Messages]:
        """The whole table as new segments, and then tombstones for the segments that had been read before.

        Each item must have been delivered before the next is asked for. A merge that is cut short, or is
        made by two owners at once, leaves only more segments than are needed.
        """
        inputs, self._costs, self._cost = list(self._costs), {}, 0
        self._erased_at_merge, self._merged_at = self.table.dropped["erasure"], time.monotonic()
        for events in self.table.content():
            segments = as_segments(events, room)
            for key in segments.keys:
                self._hold(key, len(events) // len(segments.keys))
            yield segments
        yield Messages(inputs, [None] * len(inputs))

    def _hold(self, key: bytes | None, rows: int) -> None:
        self._costs[key] = rows + _SEGMENT_COST
        self._cost += rows + _SEGMENT_COST
