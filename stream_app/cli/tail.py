"""`moodwire tail`."""

import asyncio
import sys
from contextlib import suppress

import click
import msgspec

from stream_app.kafka.public import RESULTS, result_topic
from stream_app.kafka.reading import reader, take
from stream_app.kafka.topics import ensure_topics
from stream_app.printable import printable_json
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.terminal import say


@click.command("tail")
@click.argument("kind", type=click.Choice(list(RESULTS)))
@click.option("--from-start", is_flag=True, help="Begin with the oldest result, not the next.")
@click.option("--count", type=click.IntRange(0), metavar="N", help="Stop after this many.")
@with_settings(BOOTSTRAP_SERVERS, PREFIX)
def command(kind: str, from_start: bool, count: int | None, settings: Settings) -> None:
    """Print the worker's results as JSON Lines, until Ctrl-C. A tombstone is printed as a deletion."""
    with suppress(KeyboardInterrupt):
        asyncio.run(tail(kind, from_start, sys.maxsize if count is None else count, settings))


async def tail(kind: str, from_start: bool, count: int, settings: Settings) -> None:
    topic = result_topic(settings, kind)
    await ensure_topics(settings, [topic])
    async with reader(settings, topic.name, from_start=from_start) as consumer:
        if sys.stderr.isatty():
            say(f"Following {topic.name}. Ctrl-C stops.")
        while count > 0:
            for fetched in await take(consumer, (), 1):
                pairs = zip(fetched.keys[:count], fetched.values, strict=False)
                lines = [value or deletion(kind, key or b"") for key, value in pairs]
                sys.stdout.buffer.write(printable_json(b"\n".join([*lines, b""])))
                sys.stdout.buffer.flush()
                count -= len(lines)


def deletion(kind: str, key: bytes) -> bytes:
    """A tombstone as a line of JSON.

    >>> deletion("users", b'["acme","ada"]')
    b'{"user":"ada","subject":"acme","deleted":true}'
    """
    if kind == "users":
        subject, user = msgspec.json.decode(key, type=tuple[str, str])
        return msgspec.json.encode({"user": user, "subject": subject, "deleted": True})
    return msgspec.json.encode({"id": key.decode(errors="replace"), "deleted": True})
