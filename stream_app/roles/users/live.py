"""What the workers have written to Kafka, read from outside them."""

from contextlib import suppress

import msgspec

from moodwire.messages.users import UserResult
from moodwire.users.model import check_subject
from moodwire.users.table.link_table import LinkTable
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import read_to_end
from stream_app.roles.users.store import TABLE_PARTITION, StoredSegments, empty_table, table_topic
from stream_app.settings import Settings
from stream_app.settings.subjects import SUBJECTS

_decode_key = msgspec.json.Decoder(tuple[str, str]).decode
_decode_result = msgspec.json.Decoder(UserResult).decode


async def live_results(settings: Settings, subject: str | None) -> list[UserResult]:
    """The latest result of each user, by subject and then by user. Any other message is passed over."""
    latest: dict[tuple[str, str], UserResult] = {}
    subjects = set(settings[SUBJECTS])
    async for batch in read_to_end(settings, result_topic(settings, "users").name):
        for key, value in zip(batch.keys, batch.values, strict=True):
            with suppress(ValueError):
                about, _ = names = _decode_key(key or b"")
                subjects.add(about)
                latest.pop(names, None)
                if value and subject in (None, about):
                    latest[names] = _decode_result(value)
    if subjects:
        check_subject(subject, subjects, "no user has a verdict on the subject")
    return [latest[names] for names in sorted(latest)]


async def live_table(settings: Settings) -> LinkTable:
    segments = StoredSegments(empty_table(settings))
    async for batch in read_to_end(settings, table_topic(settings).name, [TABLE_PARTITION]):
        segments.recover(batch)
    return segments.table
