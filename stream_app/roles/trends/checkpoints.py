"""A tracker's counts in a compacted Kafka topic, so that they outlast the events that they came from.

A checkpoint is the pieces of some arrays, and then a manifest. Older checkpoints get tombstones only once a
newer one is whole, so a crash, or two owners at once, leaves at least one. It holds hashes and counts, the
names of subjects and emotions, and no post's id, author or words.
"""

import logging
import uuid
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from moodwire.errors import MoodwireError
from moodwire.messages.batch import Batch
from moodwire.trends.counts import Arrays
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings
from stream_app.settings.trends import TREND_CHECKPOINTS_TOPIC, TRENDS_PARTITIONS

_FORMAT = 1
_MANIFEST = b"manifest"
_PIECES_AT_ONCE = 8

log = logging.getLogger("moodwire")


class CheckpointManifest(msgspec.Struct):
    """`offset` is that of the first event that the checkpoint lacks. `pieces` counts each array's."""

    format: int
    offset: int
    pieces: dict[str, int]


class Checkpoint(NamedTuple):
    offset: int
    arrays: Arrays


def checkpoints_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[TREND_CHECKPOINTS_TOPIC], settings[TRENDS_PARTITIONS], compacted=True)


class Checkpoints:
    """Those of one partition."""

    def __init__(self) -> None:
        self._values: dict[bytes, bytes] = {}
        self._keys: list[bytes] = []

    def read(self, batch: Batch) -> None:
        for key, value in zip(batch.keys, batch.values, strict=True):
            if key and value is not None:
                self._values[key] = value
            elif key:
                self._values.pop(key, None)

    def newest(self) -> Checkpoint | None:
        """The whole checkpoint with the most events, of all that were read. Their bytes are let go."""
        values, self._values, self._keys = self._values, {}, list(self._values)
        whole = []
        for key in [key for key in values if key.endswith(_MANIFEST)]:
            try:
                manifest = msgspec.json.decode(values[key], type=CheckpointManifest)
            except msgspec.DecodeError:
                log.warning("Passing over a damaged checkpoint of the trends")
                continue
            if manifest.format > _FORMAT:
                raise MoodwireError("the trends' checkpoint was written by a newer release of Moodwire")
            keys = {
                name: [_key(key.removesuffix(_MANIFEST), name, piece) for piece in range(count)]
                for name, count in manifest.pieces.items()
            }
            if all(each in values for of_array in keys.values() for each in of_array):
                whole.append((manifest.offset, keys))
        if not whole:
            return None
        offset, keys = max(whole, key=lambda each: each[0])
        joined = {name: b"".join(map(values.pop, of_array)) for name, of_array in keys.items()}
        return Checkpoint(offset, {name: np.frombuffer(each, np.uint8) for name, each in joined.items()})

    def write(self, checkpoint: Checkpoint, room: int) -> Iterator[Messages]:
        """Each item must have been delivered before the next is asked for, and the arrays must not change."""
        start, older, pieces = f"{uuid.uuid4().hex}/".encode(), self._keys, {}
        self._keys = []
        for name, array in checkpoint.arrays.items():
            content = array.reshape(-1).view(np.uint8)
            firsts = range(0, len(content), room)
            pieces[name] = len(firsts)
            for piece in range(0, len(firsts), _PIECES_AT_ONCE):
                values = [
                    content[first : first + room].tobytes() for first in firsts[piece:][:_PIECES_AT_ONCE]
                ]
                self._keys += [_key(start, name, piece + at) for at in range(len(values))]
                yield Messages(self._keys[-len(values) :], values)
        self._keys.append(start + _MANIFEST)
        yield Messages(
            self._keys[-1:], [msgspec.json.encode(CheckpointManifest(_FORMAT, checkpoint.offset, pieces))]
        )
        if older:
            yield Messages(older, [None] * len(older))


def _key(start: bytes, array: str, piece: int) -> bytes:
    return start + f"{array}/{piece}".encode()
