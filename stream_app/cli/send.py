"""`moodwire send`."""

import asyncio
import math
import pkgutil
import signal
import time
from functools import partial

import click

from moodwire.messages.batch import Refusal
from moodwire.messages.fields import Record
from moodwire.messages.reading import Reader
from stream_app.cli.files import Inputs, files_argument
from stream_app.cli.terminal import progress_bars, say
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.public import INPUTS, input_topic
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.stamping import stamps
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, COMPRESSION_TYPE, PREFIX

RECORD_TYPES = {
    "posts": "moodwire.messages.posts:Post",
    "links": "moodwire.messages.links:Link",
    "qa": "moodwire.messages.qa:Pair",
    "labels": "moodwire.messages.labels:Label",
}

_ANSWER_SECONDS = 60


@click.command("send")
@click.argument("kind", type=click.Choice(list(INPUTS)))
@files_argument
@with_settings(BOOTSTRAP_SERVERS, PREFIX, COMPRESSION_TYPE)
def command(kind: str, files: tuple[str, ...], settings: Settings) -> None:
    """Produce the records in JSON Lines files to an input of the worker. A bad one is reported, not sent."""
    # asyncio's own handler would wait for the next line of standard input before it heeded Ctrl-C.
    signal.signal(signal.SIGINT, partial(signal.default_int_handler))
    with progress_bars(wanted=bool(files)) as progress:
        inputs = Inputs(files, progress)
        sent = asyncio.run(send(kind, inputs, settings))
    say(f"Sent {sent:,} to {input_topic(settings, kind).name}.")
    inputs.finish()


async def send(kind: str, inputs: Inputs, settings: Settings, per_second: float = math.inf) -> int:
    """Send each usable record as it stands, keyed by its id, and count those that Kafka acknowledged."""
    topic = input_topic(settings, kind)
    read: Reader[Record] = Reader(pkgutil.resolve_name(RECORD_TYPES[kind]))
    limits = await ensure_topics(settings, [topic])
    count = 0
    async with connected(new_producer(settings), settings) as producer:
        sender = Sender(producer, limits)
        for batch in inputs.batches():
            entries, refusals = read(batch)
            timestamps = stamps(entries, int(time.time() * 1000))
            values = [(batch.values[entry.source] or b"").strip() for entry in entries]
            messages = Messages([entry.id.encode() for entry in entries], values, timestamps=timestamps)
            async with asyncio.timeout(_ANSWER_SECONDS):
                sent = await sender.send(topic.name, messages)
                await sent.acknowledged()
            too_large = f"larger than the max.message.bytes of {topic.name}"
            refusals += [Refusal(entries[place].source, too_large) for place in sent.too_large]
            inputs.refuse(batch, sorted(refusals))
            count += len(entries) - len(sent.too_large)
            # Whatever is sent next, by this command or another, must be stamped later.
            ahead = (max(timestamps, default=0) + 1) / 1000 - time.time()
            await asyncio.sleep(max(ahead, len(entries) / per_second))
    return count
