"""`moodwire tail`."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import click
import msgspec
from aiokafka import AIOKafkaConsumer

from moodwire.errors import UsageError
from moodwire.messages.fields import unix_seconds
from moodwire.messages.posts import SENTIMENTS
from moodwire.messages.trends import seconds_in
from moodwire.messages.users import OVERALL
from stream_app.kafka.public import RESULTS, UPDATED_HEADER, result_topic
from stream_app.kafka.reading import Fetched, offsets_at, reader, take, to_end
from stream_app.kafka.topics import ensure_topics
from stream_app.printable import printable_json
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.terminal import say

_SENTIMENTS = {"posts": SENTIMENTS, "users": ("negative", "positive"), "qa": (*SENTIMENTS, "mixed")}
# A post may be dated a day after its message, and a window ends an hour after its post.
_MOST_SECONDS_EARLY = 25 * 3600


@click.command("tail")
@click.argument("kind", type=click.Choice(list(RESULTS)))
@click.option("--from-start", is_flag=True, help="Begin with the oldest result, not the next.")
@click.option("--to-end", "stops", is_flag=True, help="Stop at the last result that is there now.")
@click.option("--count", type=click.IntRange(0), metavar="N", help="Stop after this many.")
@click.option("--subject", metavar="NAME", help="Only results on this subject.")
@click.option(
    "--sentiment", metavar="NAME", help="Only results with this sentiment, toward --subject if given."
)
@click.option(
    "--since",
    metavar="TIME",
    help="Earlier results too, whose own time is no older than this: 2h, 7d or 2027-01-02T09:00Z.",
)
@with_settings(BOOTSTRAP_SERVERS, PREFIX)
def command(
    kind: str,
    from_start: bool,
    stops: bool,
    count: int | None,
    subject: str | None,
    sentiment: str | None,
    since: str | None,
    settings: Settings,
) -> None:
    """Print the worker's results as JSON Lines, until Ctrl-C. A tombstone is printed as a deletion."""
    if subject is not None and kind == "qa":
        raise UsageError("--subject: Q&A results have no subject")
    if sentiment is not None and (sentiment := sentiment.lower()) not in _SENTIMENTS.get(kind, ()):
        choices = ", ".join(_SENTIMENTS.get(kind, ())) or "no one sentiment"
        raise UsageError(f"--sentiment: the results of {kind} have {choices}")
    if stops and not from_start and since is None:
        raise UsageError("--to-end needs --from-start or --since, or there is nothing to print")
    selection = ResultFilter(subject, sentiment, None if since is None else _moment(since))
    with suppress(KeyboardInterrupt):
        asyncio.run(
            tail(kind, from_start, stops, sys.maxsize if count is None else count, selection, settings)
        )


@dataclass(frozen=True)
class ResultFilter:
    """Subjects are compared without regard to case. A deletion is judged by what its key says."""

    subject: str | None = None
    sentiment: str | None = None
    since: float | None = None

    def accepts(self, line: bytes, timestamp: float) -> bool:
        """`timestamp` stands in for the time of a result that has none."""
        if self.subject is None and self.sentiment is None and self.since is None:
            return True
        try:
            result = msgspec.json.decode(line, type=dict[str, Any])
            moment = unix_seconds(result.get("end") or result.get("time") or timestamp)
            return (self.since is None or moment >= self.since) and self._matches(result)
        except (ValueError, TypeError, AttributeError, KeyError):
            return False

    def _matches(self, result: dict[str, Any]) -> bool:
        sentiment = result.get("sentiment")
        if self.subject is not None:
            wanted = self.subject.casefold()
            subjects = [result["subject"]] if "subject" in result else [*result.get("subjects", ()), OVERALL]
            if wanted not in map(str.casefold, subjects):
                return False
            for target in result.get("targets") or ():
                if target["subject"].casefold() == wanted:
                    sentiment = target["sentiment"]
        return self.sentiment in (None, sentiment)


async def tail(
    kind: str, from_start: bool, stops: bool, count: int, selection: ResultFilter, settings: Settings
) -> None:
    topic = result_topic(settings, kind)
    await ensure_topics(settings, [topic])
    async with reader(settings, topic.name, from_start=from_start) as consumer:
        if selection.since is not None:
            earliest = selection.since - _MOST_SECONDS_EARLY
            for source, offset in (await offsets_at(consumer, consumer.assignment(), earliest)).items():
                consumer.seek(source, offset)
        if sys.stderr.isatty() and not stops:
            say(f"Following {topic.name}. Ctrl-C stops.")
        batches = to_end(consumer) if stops else _endless(consumer)
        while count > 0 and (fetched := await anext(batches, None)):
            messages = zip(fetched.values, fetched.records, fetched.timestamps, strict=True)
            lines = [
                (
                    value or deletion(kind, record.key or b"", dict(record.headers).get(UPDATED_HEADER)),
                    timestamp,
                )
                for value, record, timestamp in messages
            ]
            chosen = [line for line, timestamp in lines if selection.accepts(line, timestamp)][:count]
            sys.stdout.buffer.write(printable_json(b"\n".join([*chosen, b""])))
            sys.stdout.buffer.flush()
            count -= len(chosen)


async def _endless(consumer: AIOKafkaConsumer) -> AsyncIterator[Fetched]:
    while True:
        for fetched in await take(consumer, (), 1):
            yield fetched


def deletion(kind: str, key: bytes, updated: bytes | None = None) -> bytes:
    """A tombstone as a line of JSON.

    >>> deletion("users", b'["acme","ada"]')
    b'{"user":"ada","subject":"acme","deleted":true}'
    >>> deletion("posts", b"p1", b"2027-01-02T09:00:00Z")
    b'{"id":"p1","updated":"2027-01-02T09:00:00Z","deleted":true}'
    """
    if kind in ("users", "trends"):
        with suppress(msgspec.DecodeError):
            subject, other = msgspec.json.decode(key, type=tuple[str, str])
            name = "user" if kind == "users" else "start"
            return msgspec.json.encode({name: other, "subject": subject, "deleted": True})
    version = {"updated": updated.decode(errors="replace")} if updated else {}
    return msgspec.json.encode({"id": key.decode(errors="replace"), **version, "deleted": True})


def _moment(given: str) -> float:
    if (seconds := seconds_in(given)) is not None:
        return time.time() - seconds
    try:
        return unix_seconds(given)
    except ValueError:
        raise UsageError(
            f"--since: {given!r} is neither a length, such as 2h, nor an ISO 8601 time"
        ) from None
