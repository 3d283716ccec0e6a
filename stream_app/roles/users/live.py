"""What the workers have written to Kafka, read from outside them."""

from contextlib import suppress

import msgspec

from moodwire.messages.users import UserResult
from moodwire.users.table.link_table import LinkTable
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import read_to_end
from stream_app.roles.users.store import Segments, empty_table, table_topic
from stream_app.settings import Settings


async def live_results(settings: Settings, subject: str | None) -> list[UserResult]:
    """The latest result of each user, by subject and then by user. Any other message is passed over."""
    latest: dict[bytes | None, UserResult] = {}
    decode = msgspec.json.Decoder(UserResult).decode
    async for batch in read_to_end(settings, result_topic(settings, "users").name):
        for key, value in zip(batch.keys, batch.values, strict=True):
            latest.pop(key, None)
            with suppress(ValueError):
                if value and subject in (None, (result := decode(value)).subject):
                    latest[key] = result
    return sorted(latest.values(), key=lambda result: (result.subject, result.user))


async def live_table(settings: Settings) -> LinkTable:
    segments = Segments(empty_table(settings))
    async for batch in read_to_end(settings, table_topic(settings).name, [0]):
        segments.read(batch)
    return segments.table
