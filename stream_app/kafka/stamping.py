"""Timestamps that keep a file's order.

A record with no time takes its message's timestamp, and the later of two versions wins. Kafka counts
in milliseconds, and a thousand lines may be sent in one. So a record that may replace an earlier one is
stamped a millisecond after it.
"""

from collections.abc import Hashable, Iterable

from moodwire.ingest.reading import Entry
from moodwire.messages.fields import InputRecord


def stamps(entries: Iterable[Entry[InputRecord]], start: int) -> list[int]:
    """A timestamp for each entry: `start` at the least, and after that of each that it may replace."""
    taken: dict[Hashable, int] = {}
    newest = start
    result = []
    for entry in entries:
        if entry.deleted and entry.record is not None and entry.record.id is None:
            # Without an id it may take back many records, as a user's erasure does, so it parts them all.
            stamp, start = newest + 1, newest + 2
        else:
            stamp = taken[entry.id] = max(start, taken.get(entry.id, 0) + 1)
        newest = max(newest, stamp)
        result.append(stamp)
    return result
