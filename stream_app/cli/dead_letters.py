"""`moodwire dead-letters`."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

import click
import msgspec

from moodwire.errors import MoodwireError
from moodwire.ingest.decoding import decoded
from moodwire.messages.batch import Batch
from moodwire.messages.fields import unix_seconds
from stream_app.cli.options import Command
from stream_app.kafka.dead_letters import Letter
from stream_app.kafka.public import INPUTS
from stream_app.kafka.replay import replay, waiting_letters
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.terminal import print_json, print_table, say


class CauseSummary(msgspec.Struct):
    """The dead letters of one Kafka topic with one cause. `example` is a partition and an offset."""

    topic: str
    cause: str
    count: int
    first: datetime
    last: datetime
    example: str


def choosing(command: Command) -> Command:
    command = click.option("--cause", default="", metavar="WORDS", help="Only those whose cause has these.")(
        command
    )
    return click.option("--topic", metavar="NAME", help="Only those from this Kafka topic or input.")(command)


def _whole_name(topic: str | None, settings: Settings) -> str | None:
    return settings[INPUTS[topic]] if topic in INPUTS else topic


@click.group("dead-letters")
def command() -> None:
    """Show the messages that workers refused, and send them through again."""


@command.command("list")
@choosing
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each cause.")
@click.option("--each", is_flag=True, help="Print a line of JSON for each message, with its key and value.")
@with_settings(BOOTSTRAP_SERVERS, PREFIX)
def list_command(topic: str | None, cause: str, as_json: bool, each: bool, settings: Settings) -> None:
    """Count the dead letters that have not been replayed, by cause."""
    groups = asyncio.run(_grouped(settings, _whole_name(topic, settings), cause, each))
    if not groups:
        say(f"No {'such ' * bool(topic or cause)}dead letters are waiting.")
    elif as_json and not each:
        for group in groups:
            print_json(group)
    elif not each:
        print_table(
            "",
            ("count", "cause", "Kafka topic", "last (UTC)", "example"),
            ((one.count, one.cause, one.topic, f"{one.last:%Y-%m-%d %H:%M}", one.example) for one in groups),
        )


@command.command("replay")
@choosing
@with_settings(BOOTSTRAP_SERVERS, PREFIX)
def replay_command(topic: str | None, cause: str, settings: Settings) -> None:
    """Send dead letters back to where they came from, once each. Fix the workers' settings first."""
    sent, left = asyncio.run(replay(settings, _whole_name(topic, settings), cause))
    say(f"Replayed {sent:,}.")
    if left:
        raise MoodwireError(
            f"{left:,} could not be: they were cut, or their Kafka topic is gone or has no room"
        )


async def _grouped(settings: Settings, topic: str | None, cause: str, each: bool) -> list[CauseSummary]:
    groups: dict[tuple[str, str], CauseSummary] = {}
    async for letters in waiting_letters(settings, topic, cause):
        for letter in letters:
            time = _time_of(letter)
            key, example = (letter.topic, letter.kind_of_cause), f"{letter.partition}:{letter.offset}"
            group = groups.setdefault(key, CauseSummary(*key, 0, time, time, example))
            group.count, group.first, group.last = (
                group.count + 1,
                min(group.first, time),
                max(group.last, time),
            )
            if each:
                print_json(_shown(letter))
    return sorted(groups.values(), key=lambda group: (-group.count, group.topic, group.cause))


def _with_version(letter: Letter) -> bytes | None:
    """The value, with an `updated` if its version came from its timestamp.

    Sent again under a new timestamp, it would otherwise outrank the edits, deletions and erasures since.
    """
    [value] = decoded(Batch([letter.value], [None], [0.0])).values
    with suppress(ValueError, RecursionError):
        fields = msgspec.json.decode(value or b"", type=dict[str, msgspec.Raw])
        with suppress(ValueError):
            given = fields.get("updated") or fields.get("time") or b""
            if unix_seconds(msgspec.json.decode(given, type=str | float)) <= letter.timestamp / 1000:
                return letter.value
        return msgspec.json.encode({**fields, "updated": _time_of(letter)})
    return letter.value


def _time_of(letter: Letter) -> datetime:
    return datetime.fromtimestamp(min(max(letter.timestamp / 1000, 0), 1e11), UTC)


def _shown(letter: Letter) -> dict[str, object]:
    place = {name: getattr(letter, name) for name in ("topic", "partition", "offset", "cause", "cut")}
    content = {"key": letter.key, "value": _with_version(letter)}
    return place | {
        name: None if raw is None else raw.decode(errors="replace") for name, raw in content.items()
    }
