"""Compares what the workers wrote to Kafka with what the file commands give for the same input."""

import asyncio
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.figures import Figure
from benchmarks.traffic import Chunk
from stream_app.kafka.public import INPUTS, result_topic
from stream_app.kafka.reading import Fetched, read_to_end
from stream_app.local.worker import MOODWIRE, without_settings
from stream_app.settings import Settings
from stream_app.settings.kafka import DEAD_LETTERS_TOPIC

USER_MARGIN = 0.02

Users = Mapping[tuple[str, str], float]
"""The probability of being positive, by subject and user."""

Pair = tuple[bytes, bytes | None]
"""A key and its result. None is a tombstone."""


class _Result(msgspec.Struct):
    id: str = ""
    deleted: bool = False
    subject: str = ""
    user: str | None = ""
    positive: float = 0.5


_decode = msgspec.json.Decoder(_Result).decode


@dataclass(frozen=True)
class Comparison:
    expected: int
    missing: int
    unexpected: int
    stale: int
    """Keys whose last result is not that of their last message."""
    duplicates: int


def compare(expected: Iterable[Pair], found: Iterable[Pair]) -> Comparison:
    """Results must be the same byte for byte. Only their hashes are held, since there are millions."""
    (wanted, wanted_last), (got, got_last) = _digest(expected), _digest(found)
    missing = sum(max(0, count - got[result]) for result, count in wanted.items())
    unexpected = sum(count for result, count in got.items() if result not in wanted)
    stale = sum(got_last.get(key, result) != result for key, result in wanted_last.items())
    duplicates = got.total() - unexpected - (wanted.total() - missing)
    return Comparison(wanted.total(), missing, unexpected, stale, duplicates)


def _digest(pairs: Iterable[Pair]) -> tuple[Counter[int], dict[int, int]]:
    counts, last = Counter[int](), {}
    for pair in pairs:
        last[hash(pair[0])] = result = hash(pair)
        counts[result] += 1
    return counts, last


def users_that_differ(expected: Users, found: Users) -> int:
    """Probabilities must be within the margin. A user who is that near to unknown may be left out."""
    sure = 0.1 + USER_MARGIN
    return sum(
        abs(expected[key] - found[key]) > USER_MARGIN
        if key in expected and key in found
        else abs(expected.get(key, found.get(key, 0.5)) - 0.5) > sure
        for key in expected.keys() | found.keys()
    )


class Checker:
    """Keeps a copy of the traffic, as files in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._bad: list[Pair] = []
        self.post_labels = 0

    def see(self, chunk: Chunk) -> None:
        for kind, messages in chunk.items():
            with (self._folder / kind).open("ab") as file:
                file.writelines(value + b"\n" for _, value in messages)
            self._bad += [message for message in messages if message[0].startswith(b"bad")]
        self.post_labels += sum(key.startswith(b"t") for key, _ in chunk.get("labels", ()))

    def expected_users(self) -> Users:
        files = (f"--{kind}={self._folder / kind}" for kind in INPUTS if kind != "qa")
        return {
            (user.subject, user.user or ""): user.positive for user in map(_decode, _run("users", *files))
        }

    def messages(self, settings: Settings) -> Iterator[Figure]:
        """Results of posts and pairs, and dead letters."""
        for kind, command in (("posts", "score"), ("qa", "qa")):
            expected = map(_as_message, _run(command, str(self._folder / kind)))
            found = messages_in(settings, result_topic(settings, kind).name)
            yield from _figures(f"Results of `moodwire {command}`", compare(expected, found))
        yield from _figures(
            "Bad messages", compare(self._bad, messages_in(settings, settings[DEAD_LETTERS_TOPIC]))
        )


def published_users(settings: Settings) -> Users:
    latest = dict(messages_in(settings, result_topic(settings, "users").name))
    return {
        (user.subject, user.user or ""): user.positive for user in map(_decode, filter(None, latest.values()))
    }


def _figures(what: str, comparison: Comparison) -> Iterator[Figure]:
    yield Figure(what, comparison.expected, at_least=1)
    yield Figure("  missing from Kafka", comparison.missing, at_most=0)
    yield Figure("  in Kafka, but not among them", comparison.unexpected, at_most=0)
    yield Figure("  keys whose last message is not the last of them", comparison.stale, at_most=0)
    yield Figure("  duplicates", comparison.duplicates)


def _as_message(line: bytes) -> Pair:
    result = _decode(line)
    return result.id.encode(), None if result.deleted else line.rstrip()


def _run(*arguments: str) -> Iterator[bytes]:
    """A file command's lines. It exits with 1, for the bad records."""
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*MOODWIRE, *arguments], env=without_settings(), **pipes) as command:
        yield from command.stdout or ()


def messages_in(settings: Settings, topic: str) -> Iterator[Pair]:
    batches = read_to_end(settings, topic)

    async def following() -> Fetched | None:
        return await anext(batches, None)

    with asyncio.Runner() as runner:
        while batch := runner.run(following()):
            yield from zip((key or b"" for key in batch.keys), batch.values, strict=True)
