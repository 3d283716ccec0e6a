"""Seeded traffic for all four inputs, cheap enough to make beside the workers that it keeps busy."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from random import Random
from typing import Any

import orjson

from moodwire.errors import MoodwireError
from moodwire.messages.links import LINK_TYPES
from stream_app.demo.sample_posts import sample_post
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.public import INPUTS, input_topic
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Settings

Chunk = dict[str, list[tuple[bytes, bytes]]]
"""Keys and values, by the kind of input."""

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

_SIDES = ("negative", "positive")
_VERDICTS = (
    ("I hate it", "awful, so disappointed", "not good at all", "a terrible waste of money"),
    ("I love it", "brilliant, thank you", "really very good", "a wonderful surprise"),
)
_QUESTIONS = ("Is it any good?", "Does it break?", "Would you buy it again?")
_SEND_SECONDS = 0.1


class Traffic:
    """80% posts, 17.5% links, 2% pairs, 0.2% labels, and 0.3% that must be refused.

    One post in twenty edits or deletes a recent one. Even users lean negative and odd ones positive, and
    link mostly to their like. The labels of posts are noise. With no number of `users`, each message
    comes from a new one.
    """

    def __init__(self, seed: int, users: int | None) -> None:
        self._draw, self._users = Random(seed), users
        self._remarks = [sample_post(self._draw, second)["text"] for second in range(4096)]
        self._start = int(time.time()) - 86_400
        self._number = 0

    def take(self, count: int) -> Chunk:
        chunk: Chunk = defaultdict(list)
        for _ in range(count):
            self._number += 1
            kind, record = self._record()
            record["time"] = self._start + self._number / 1000
            chunk[kind].append((record["id"].encode(), orjson.dumps(record)))
        return chunk

    def _record(self) -> tuple[str, dict[str, Any]]:
        draw, number = self._draw.random, self._number
        user, roll = int(draw() * self._users) if self._users else number, draw()
        if roll < 0.76:
            return "posts", self._post(number, user)
        if roll < 0.78:
            return "posts", self._post(max(0, number - int(draw() * 2000)), user)
        if roll < 0.8:
            return "posts", {"id": f"p{max(0, number - int(draw() * 2000))}", "deleted": True}
        if roll < 0.975:
            other = int(draw() * self._users) if self._users else max(0, number - 2 - int(draw() * 1000))
            other = other & ~1 | (user & 1) ^ (draw() < 0.2)
            ends = {"source": f"u{user}", "target": f"u{other + 2 * (other == user)}"}
            return "links", {"id": f"l{number}", **ends, "type": LINK_TYPES[number % len(LINK_TYPES)]}
        if roll < 0.995:
            return "qa", {"id": f"a{number}", "question": _QUESTIONS[number % 3], "answer": self._text(user)}
        if roll < 0.9968:
            return "labels", {
                "id": f"t{number}",
                "text": self._text(user),
                "sentiment": self._draw.choice(_SIDES),
            }
        if roll < 0.997:
            label = {"user": f"u{user}", "subject": SUBJECT, "sentiment": _SIDES[user & 1]}
            return "labels", {"id": f"s{number}", **label}
        return self._draw.choice(("posts", "links", "qa")), {"id": f"bad{number}", "text": 7, "answer": 7}

    def _post(self, number: int, user: int) -> dict[str, Any]:
        subjects = [SUBJECT] if number % 4 == 0 else []
        return {"id": f"p{number}", "user": f"u{user}", "text": self._text(user), "subjects": subjects}

    def _text(self, user: int) -> str:
        bits = self._draw.getrandbits(18)
        side = (user & 1) ^ (bits >> 14 < 4)
        return f"{self._remarks[bits & 4095]}. {_VERDICTS[side][bits >> 12 & 3]}"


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
    topics = {kind: input_topic(settings, kind) for kind in INPUTS}
    limits = await ensure_topics(settings, topics.values())
    sent: Counter[str] = Counter()
    async with connected(new_producer(settings), settings) as producer:
        sender, start = Sender(producer, limits), time.monotonic()
        while more := wanted(sent.total()):
            due = int((time.monotonic() - start) * rate) - sent.total()
            chunk = traffic.take(min(due, more, int(rate)))
            see(chunk)
            deliveries = (
                sender.deliver(topics[kind].name, Messages(*zip(*messages, strict=True)))
                for kind, messages in chunk.items()
            )
            try:
                async with asyncio.timeout(300):
                    await asyncio.gather(asyncio.sleep(_SEND_SECONDS), *deliveries)
            except TimeoutError:
                raise MoodwireError("the brokers have taken no traffic for five minutes") from None
            sent.update({kind: len(messages) for kind, messages in chunk.items()})
    return sent
