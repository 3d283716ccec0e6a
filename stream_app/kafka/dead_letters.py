"""Refused messages as dead letters: the original key, value and headers, and Kafka Connect's headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from moodwire.messages.batch import Refusal
from stream_app.kafka.private.batches import CUT as CUT
from stream_app.kafka.private.batches import Headers, Record
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages

ERRORS = "__connect.errors."
TIMESTAMP = "moodwire.timestamp"
"""The refused message's own, in Unix milliseconds, which a replay gives back to it."""
KEYLESS = "moodwire.keyless"
"""The refused message had no key. Its dead letter has one only because a compacted Kafka topic needs it."""

_LONGEST_CAUSE = 1000
_particulars = re.compile(r" \(byte \d+\)|(?<=can't decode) .*|(?<=\[)\d+(?=\])| \d+ to \d+").sub


@dataclass(frozen=True)
class Letter:
    """A refused message as it was, with where it was and why it was refused. `cut` says it is not whole."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    cause: str
    cut: bool
    key: bytes | None
    value: bytes | None
    headers: Headers

    @classmethod
    def of(cls, record: Record) -> "Letter | None":
        """None for a message that is no dead letter."""
        given = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        own = [each for each in record.headers if not each[0].startswith((ERRORS, CUT, TIMESTAMP, KEYLESS))]
        try:
            place = given[ERRORS + "topic"], int(given[ERRORS + "partition"]), int(given[ERRORS + "offset"])
            timestamp = int(given.get(TIMESTAMP) or record.timestamp or 0)
            cause = given[ERRORS + "exception.message"]
        except (KeyError, ValueError):
            return None
        return cls(
            *place,
            timestamp,
            cause,
            any(name.startswith(CUT) for name in given),
            None if KEYLESS in given else record.key,
            record.value,
            own,
        )

    @property
    def kind_of_cause(self) -> str:
        """The cause, without the positions that set it apart from its like."""
        return _particulars("", self.cause)


def dead_letters(
    fetched: Fetched, refusals: Sequence[Refusal], group: str, room: int, need_keys: bool = False
) -> Messages:
    """A dead letter for each refusal, cut if need be to take `room` bytes at most."""
    keys, values, all_headers = [], [], []
    for source, cause in refusals:
        record = fetched.records[source]
        context = {
            "topic": fetched.topic,
            "partition": fetched.partitions[source],
            "offset": record.offset,
            "connector.name": group,
            "task.id": 0,
            "stage": "VALUE_CONVERTER",
            "class.name": "moodwire",
            "exception.class.name": "BadRecordError",
            "exception.message": cause[:_LONGEST_CAUSE],
        }
        added = [(ERRORS + name, str(value).encode(errors="replace")) for name, value in context.items()]
        added.append((TIMESTAMP, b"%d" % round(fetched.timestamps[source] * 1000)))
        if (key := record.key) is None and need_keys:
            key = "{topic}/{partition}/{offset}".format(**context).encode()
            added.append((KEYLESS, b"true"))
        key, value, headers = _fit(key, record.value, record.headers, added, room)
        keys.append(key)
        values.append(value)
        all_headers.append(headers)
    return Messages(keys, values, all_headers)


def _fit(
    key: bytes | None, value: bytes | None, own: Headers, added: Headers, room: int
) -> tuple[bytes | None, bytes | None, Headers]:
    """Cut the value first. If that is not enough, drop the message's own headers, then cut its key."""

    def excess() -> int:
        return int(Messages([key], [value], [[*own, *added]]).sizes[0]) - room

    if value and excess() > 0:
        added = [*added, (CUT + "value", b"%d" % len(value))]
        value = value[: -excess()]
    if own and excess() > 0:
        added, own = [*added, (CUT + "headers", b"%d" % len(own))], []
    if key and excess() > 0:
        added = [*added, (CUT + "key", b"%d" % len(key))]
        key = key[: -excess()]
    return key, value, [*own, *added]
