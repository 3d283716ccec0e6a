"""Producing the records in files to the worker's inputs."""

import asyncio
import math
import time
from collections import Counter

from moodwire.ingest.definition import InputKind
from moodwire.ingest.kept import FieldCopier
from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Refusal, Translation
from moodwire.messages.fields import InputRecord
from moodwire.messages.labels import Label
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.messages.qa import Pair
from stream_app.files.inputs import Inputs
from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.public import NATIVE_HEADER, input_topic
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.stamping import stamps
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Settings
from stream_app.settings.posts import KEEP
from stream_app.terminal import say

RECORD_TYPES: dict[InputKind, type[InputRecord]] = {"posts": Post, "links": Link, "qa": Pair, "labels": Label}

_ANSWER_SECONDS = 60


async def send(
    kind: InputKind,
    inputs: Inputs,
    settings: Settings,
    per_second: float = math.inf,
    of: InputKind | None = None,
) -> int:
    """Send each usable record as a native message, keyed by its id, and count those that Kafka took."""
    topic = input_topic(settings, kind)
    record_type = RECORD_TYPES[kind]
    read: Reader[InputRecord] = Reader(record_type)
    keep = FieldCopier([name for name in settings[KEEP] if name not in record_type.__struct_fields__])
    # A worker with the same settings would otherwise translate them once more.
    translated = inputs.options.source_for(of or kind).translates(kind)
    limits = await ensure_topics(settings, [topic])
    count, labels = 0, Counter[tuple[str, object]]()
    async with connected(new_producer(settings), settings) as producer:
        sender = Sender(producer, limits)
        for batch in inputs.batches(kind, of, originals=bool(settings[KEEP])):
            entries, refusals = read(batch)
            if kind == "labels":
                labels.update(
                    (it.id, getattr(it.record, "annotator", None)) for it in entries if not it.deleted
                )
            timestamps = stamps(entries, int(time.time() * 1000))
            values = [_with_kept(batch.values[entry.source] or b"", keep) for entry in entries]
            headers = [[(NATIVE_HEADER, kind.encode())]] * len(values) if translated else None
            messages = Messages([entry.id.encode() for entry in entries], values, headers, timestamps)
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
    if repeats := labels.total() - len(labels):
        say(f"{repeats:,} of the labels replace an earlier one with the same id, or the same text and no id.")
    return count


def _with_kept(value: bytes, keep: FieldCopier) -> bytes:
    """A translation takes along the fields to keep, since the worker will not see its original."""
    kept = bytes(keep(value)) if type(value) is Translation else b"{}"
    return value.strip() if kept == b"{}" else b"%b,%b" % (value[:-1], kept[1:])
