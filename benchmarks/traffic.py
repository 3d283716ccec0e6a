"""Seeded traffic for all four inputs, cheap enough to make beside the workers that it keeps busy."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

import orjson

from benchmarks.formats.shapes import SHAPES, Said
from moodwire.errors import MoodwireError
from moodwire.ingest.definition import KINDS
from moodwire.messages.links import LINK_TYPES
from stream_app.demo.sample_posts import sample_post
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.settings import Settings
from stream_app.settings.kafka import PREFIX


class Message(NamedTuple):
    """`timestamp` is in Unix milliseconds. `record` is the value before it was encoded."""

    key: bytes | None
    value: bytes
    timestamp: int
    record: dict[str, Any]


Chunk = dict[str, list[Message]]
"""Messages by what follows the prefix in their Kafka topic's name: an input's kind, or a preset's name."""

SUBJECT = "acme"
READERS = (
    ("posts", "posts"),
    ("users", "links"),
    ("users", "labels"),
    ("qa", "qa"),
    ("training", "links"),
    ("training", "labels"),
)
"""Each role, with each kind of input that it reads."""

_SENTIMENTS = ("negative", "positive")
_VERDICTS = (
    ("I hate it", "awful, so disappointed", "not good at all", "a terrible waste of money"),
    ("I love it", "brilliant, thank you", "really very good", "a wonderful surprise"),
)
_QUESTIONS = ("Is it any good?", "Does it break?", "Would you buy it again?")
_MARKUP = {
    "html": "<p>{} <a href='/more'>more</a></p>",
    "markdown": "**So.** {}\n\n> a quote\n\n| a |\n|---|\n| b |",
}
_SEND_SECONDS = 0.1
_HOUR_MS = 3_600_000


class Traffic:
    """80% posts, 17.5% links, 2% pairs, 0.2% labels, and 0.3% that must be refused.

    One post in twenty edits or deletes a recent one, with no key, and one in a hundred is a recent message
    again. A few clocks are wrong. Every `erase_every` messages, a user is erased and a new one takes the
    place. Even users lean negative and odd ones positive, and link mostly to their like. The labels of posts
    are noise. With no number of `users`, each message comes from a new one. With `formats`, a fifth of the
    posts have markup, and another fifth come in the presets' shapes.
    """

    def __init__(self, seed: int, users: int | None, erase_every: int = 0, formats: bool = False) -> None:
        self._draw, self._users, self._erase_every, self._formats = Random(seed), users, erase_every, formats
        self._remarks = [sample_post(self._draw, second)["text"] for second in range(4096)]
        self._erasures: Counter[int] = Counter()
        self._recent: deque[Message] = deque(maxlen=2000)
        self._number = self._microseconds = 0

    def take(self, count: int) -> Chunk:
        chunk: Chunk = defaultdict(list)
        self._microseconds = max(self._microseconds, int(time.time() * 1e6) | 1)
        for _ in range(count):
            self._number += 1
            self._microseconds += 2  # It stays odd, so no time equals a timestamp.
            if self._recent and self._draw.random() < 0.008:
                chunk["posts"].append(self._draw.choice(self._recent)._replace(key=None))
                continue
            kind, record = self._record()
            chunk[kind].append(message := self._message(kind, record))
            if kind == "posts" and not record["id"].startswith("bad"):
                self._recent.append(message)
        return chunk

    def _message(self, kind: str, record: dict[str, Any]) -> Message:
        seconds, timestamp = self._microseconds / 1e6, self._microseconds // 1000 + 1
        if kind in SHAPES:
            return Message(None, orjson.dumps(record), timestamp, record)
        is_new = record.get("id", "").lstrip("abdlpst") == str(self._number)
        if not record.get("deleted"):
            roll = self._draw.random() if is_new and kind == "posts" else 1
            # A fast clock, a local time with no zone, a slow producer, and a producer a year ahead.
            seconds += 60 if roll < 0.005 else 3600 if roll < 0.01 else 0
            timestamp += 0 if not 0.01 <= roll < 0.016 else -_HOUR_MS if roll < 0.015 else 8760 * _HOUR_MS
            record["time"] = seconds
        key = record["id"].encode() if is_new else None
        return Message(key, orjson.dumps(record), timestamp, record)

    def _record(self) -> tuple[str, dict[str, Any]]:
        draw, number = self._draw.random, self._number
        user, roll = int(draw() * self._users) if self._users else number, draw()
        if self._erase_every and number % self._erase_every == 0:
            erasure = {"user": self._name(user), "deleted": True}
            self._erasures[user] += 1
            return "links", erasure
        if self._formats and roll < 0.16:
            name = self._draw.choice(list(SHAPES))
            parent = Said(number - len(SHAPES), user + 1, "") if number % 2 else None
            return name, SHAPES[name].write(Said(number, user, self._text(user), parent))
        if roll < 0.76:
            return "posts", self._post(number, user)
        if roll < 0.78:
            return "posts", self._post(number - 1 - int(draw() * 2000), user)
        if roll < 0.8:
            return "posts", {"id": f"p{number - 1 - int(draw() * 2000)}", "deleted": True}
        if roll < 0.975:
            other = int(draw() * self._users) if self._users else max(0, number - 2 - int(draw() * 1000))
            other = other & ~1 | (user & 1) ^ (draw() < 0.2)
            ends = {"source": self._name(user), "target": self._name(other + 2 * (other == user))}
            return "links", {"id": f"l{number}", **ends, "type": LINK_TYPES[number % len(LINK_TYPES)]}
        if roll < 0.995:
            return "qa", {"id": f"a{number}", "question": _QUESTIONS[number % 3], "answer": self._text(user)}
        if roll < 0.9968:
            label = {"text": self._text(user), "sentiment": self._draw.choice(_SENTIMENTS)}
            return "labels", {"id": f"t{number}", **label}
        if roll < 0.997:
            label = {"user": self._name(user), "subject": SUBJECT, "sentiment": _SENTIMENTS[user & 1]}
            return "labels", {"id": f"s{number}", **label}
        return self._draw.choice(("posts", "links", "qa")), {"id": f"bad{number}", "text": 7, "answer": 7}

    def _name(self, user: int) -> str:
        return f"u{user}" + "+" * self._erasures.get(user, 0)

    def _post(self, number: int, user: int) -> dict[str, Any]:
        subjects = [SUBJECT] if number % 4 == 0 else []
        post = {"id": f"p{number}", "user": self._name(user), "text": self._text(user), "subjects": subjects}
        if self._formats and number % 4 == 1:
            format = self._draw.choice(list(_MARKUP))
            post |= {"text": _MARKUP[format].format(post["text"]), "format": format}
        return post

    def _text(self, user: int) -> str:
        bits = self._draw.getrandbits(18)
        mood = (user & 1) ^ (bits >> 14 < 4)
        return f"{self._remarks[bits & 4095]}. {_VERDICTS[mood][bits >> 12 & 3]}"


def _as_columns(messages: list[Message]) -> Messages:
    keys, values, timestamps, _ = zip(*messages, strict=True)
    return Messages(keys, values, timestamps=timestamps)


async def feed(
    settings: Settings,
    traffic: Traffic,
    rate: float,
    wanted: Callable[[int], int],
    see: Callable[[Chunk], None] = lambda _: None,
) -> Counter[str]:
    """Send `rate` messages a second while `wanted(sent)` says how many more, and count them by kind.

    It waits for a broker that is away, and then catches up.
    """
    topics = {ending: KafkaTopic(f"{settings[PREFIX]}.{ending}") for ending in (*KINDS, *SHAPES)}
    limits = await ensure_topics(settings, topics.values())
    sent: Counter[str] = Counter()
    async with connected(new_producer(settings), settings) as producer:
        sender, start = Sender(producer, limits), time.monotonic()
        while more := wanted(sent.total()):
            due = int((time.monotonic() - start) * rate) - sent.total()
            chunk = traffic.take(min(due, more, int(rate)))
            see(chunk)
            deliveries = (
                sender.deliver(topics[kind].name, _as_columns(messages)) for kind, messages in chunk.items()
            )
            try:
                async with asyncio.timeout(300):
                    await asyncio.gather(asyncio.sleep(_SEND_SECONDS), *deliveries)
            except TimeoutError:
                raise MoodwireError("the brokers have taken no traffic for five minutes") from None
            sent.update({kind: len(messages) for kind, messages in chunk.items()})
    return sent
