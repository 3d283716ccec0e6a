"""The scenes' sample traffic. `python -m stream_app.demo.traffic` sends it to the brokers in the settings."""

import asyncio
import os
import pkgutil
import sys
import time
from collections import defaultdict
from collections.abc import Sequence

import orjson

from moodwire.errors import MoodwireError
from stream_app.demo import SCENES
from stream_app.demo.scene import Scene
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.public import INPUTS, input_topic
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import ensure_topics
from stream_app.local.interrupts import until_interrupted
from stream_app.settings import Settings, load_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS

_SEND_SECONDS = 0.02


def every_scene() -> list[Scene]:
    return [pkgutil.resolve_name(name)() for name in SCENES]


async def send_samples(scenes: Sequence[Scene], settings: Settings) -> None:
    """Send each scene's records as they fall due, until the task is cancelled."""
    began = time.monotonic()
    topics = {kind: input_topic(settings, kind) for kind in INPUTS}
    limits = await ensure_topics(settings, topics.values())
    async with connected(new_producer(settings), settings) as producer:
        sender, end = Sender(producer, limits), 0.0
        while True:
            await asyncio.sleep(_SEND_SECONDS)
            # After a pause, such as Ctrl-Z, the story goes on from where it was.
            start, end = end, min(time.monotonic() - began, end + 10 * _SEND_SECONDS)
            due = defaultdict(list)
            for scene in scenes:
                for kind, record in scene.traffic(start, end):
                    due[kind].append(orjson.dumps(record))
            for kind, values in due.items():
                await sender.deliver(topics[kind].name, Messages([None] * len(values), values))


def main() -> None:
    try:
        settings = load_settings({}, os.environ)
        if BOOTSTRAP_SERVERS not in settings.given:
            raise MoodwireError(
                f"set {BOOTSTRAP_SERVERS.variable} to the brokers that should get sample traffic"
            )
        with until_interrupted():
            asyncio.run(send_samples(every_scene(), settings))
    except MoodwireError as error:
        sys.exit(f"moodwire: {error}")


if __name__ == "__main__":
    main()
