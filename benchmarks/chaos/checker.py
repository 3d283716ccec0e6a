"""Compares what the workers wrote to Kafka with what the file commands give for the same input."""

import asyncio
import math
import subprocess
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import orjson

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
    """Keys whose newest version has no result."""
    unexpected: int
    stale: int
    """Keys whose last result is not that of their newest version."""
    duplicates: int


def compare(
    expected: Iterable[tuple[Pair, float]], found: Iterable[Pair], erased: Container[str | None] = ()
) -> Comparison:
    """Each expected result comes with its version. That of an erased user may be a tombstone instead.

    Results must be the same byte for byte. Only their hashes are held, since there are millions.
    """
    allowed: set[int] = set()
    newest: dict[int, tuple[float, bool, int, int]] = {}
    for (key, value), version in expected:
        result = other = hash((key, value))
        if value and erased and _decode(value).user in erased:
            other = hash((key, None))
        allowed |= {result, other}
        rank = version, value is None, result, other
        newest[hash(key)] = max(rank, newest.get(hash(key), rank))
    got, last, count = set(), {}, 0
    for pair in found:
        last[hash(pair[0])] = result = hash(pair)
        got.add(result)
        count += 1
    missing = sum(got.isdisjoint(rank[2:]) for rank in newest.values())
    stale = sum(key in last and last[key] not in rank[2:] for key, rank in newest.items())
    return Comparison(len(newest), missing, len(got - allowed), stale, count - len(got))


def last_results(found: Iterable[Pair]) -> set[int]:
    """The hash of each key's last result."""
    return set({hash(pair[0]): hash(pair) for pair in found}.values())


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
    """Keeps a copy of the traffic, as files in `folder`. The file commands read them with `model`."""

    def __init__(self, folder: Path, model: str) -> None:
        self._folder, self._model = folder, model
        self._bad: list[Pair] = []
        self._versions: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.erased: set[str] = set()
        self.post_labels = 0

    def see(self, chunk: Chunk) -> None:
        """A file has no timestamps, so a copy says which version its message's timestamp gave it."""
        for kind, messages in chunk.items():
            lines = []
            for key, value, timestamp, record in messages:
                if key and key.startswith(b"bad"):
                    self._bad.append((key, value))
                    continue
                version = min(record.get("time", math.inf), timestamp / 1000)
                self._versions[kind].append(version)
                lines.append(
                    value if version == record.get("time") else orjson.dumps(record | {"updated": version})
                )
                if kind == "links" and record.get("deleted"):
                    self.erased.add(record["user"])
                self.post_labels += kind == "labels" and "text" in record
            with (self._folder / kind).open("ab") as file:
                file.writelines(line + b"\n" for line in lines)

    def expected_users(self) -> Users:
        files = (f"--{kind}={self._folder / kind}" for kind in INPUTS if kind != "qa")
        return {
            (user.subject, user.user or ""): user.positive
            for user in map(_decode, self._run("users", *files))
        }

    def expected_windows(self) -> set[bytes]:
        return set(
            map(
                _counts, self._run("trends", str(self._folder / "posts"), f"--links={self._folder / 'links'}")
            )
        )

    def messages(self, settings: Settings, twins: Mapping[str, str]) -> Iterator[Figure]:
        """Results of posts and pairs, and dead letters. `twins` maps models to those that score alike."""
        for kind, command in (("posts", "score"), ("qa", "qa")):
            results = map(_as_message, self._run(command, str(self._folder / kind)))
            found = _renamed(messages_in(settings, result_topic(settings, kind).name), twins)
            comparison = compare(zip(results, self._versions[kind], strict=True), found, self.erased)
            yield from _figures(f"Ids in the results of `moodwire {command}`", comparison)
        letters = messages_in(settings, settings[DEAD_LETTERS_TOPIC])
        yield from _figures("Bad messages", compare(((bad, 0) for bad in self._bad), letters))

    def _run(self, *arguments: str) -> Iterator[bytes]:
        """A file command's lines."""
        environment = without_settings() | {
            "MOODWIRE_POSTS_MODEL": self._model,
            "MOODWIRE_QA_MODEL": self._model,
        }
        with subprocess.Popen([*MOODWIRE, *arguments], env=environment, stdout=subprocess.PIPE) as command:
            yield from command.stdout or ()


def published_users(settings: Settings) -> Users:
    latest = dict(messages_in(settings, result_topic(settings, "users").name))
    return {
        (user.subject, user.user or ""): user.positive for user in map(_decode, filter(None, latest.values()))
    }


def published_windows(settings: Settings) -> set[bytes]:
    latest = dict(messages_in(settings, result_topic(settings, "trends").name))
    return set(map(_counts, filter(None, latest.values())))


def _counts(window: bytes) -> bytes:
    """A window without its phrases, which a worker finds in a bounded sample of the texts."""
    return orjson.dumps(orjson.loads(window) | {"phrases": None})


def _figures(what: str, comparison: Comparison) -> Iterator[Figure]:
    yield Figure(what, comparison.expected, at_least=1)
    yield Figure("  missing from Kafka", comparison.missing, at_most=0)
    yield Figure("  in Kafka, but not among them", comparison.unexpected, at_most=0)
    yield Figure("  whose last result is not that of their newest version", comparison.stale, at_most=0)
    yield Figure("  duplicates", comparison.duplicates)


def _as_message(line: bytes) -> Pair:
    result = _decode(line)
    return result.id.encode(), None if result.deleted else line.rstrip()


def _renamed(results: Iterable[Pair], twins: Mapping[str, str]) -> Iterator[Pair]:
    names = [(twin.encode(), original.encode()) for twin, original in twins.items()]
    for key, value in results:
        for twin, original in names:
            value = value and value.replace(twin, original)
        yield key, value


def messages_in(settings: Settings, topic: str) -> Iterator[Pair]:
    batches = read_to_end(settings, topic)

    async def following() -> Fetched | None:
        return await anext(batches, None)

    with asyncio.Runner() as runner:
        while batch := runner.run(following()):
            yield from zip((key or b"" for key in batch.keys), batch.values, strict=True)
