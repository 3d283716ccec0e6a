"""Writes scores as the JSON of post results.

A result holds some fifteen numbers in nested objects. Making Python objects of them for an encoder would
cost as much as the model does, so a kernel joins pieces that the encoder wrote once, ahead of time.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from moodwire.messages.posts import STATUSES, PostScore
from moodwire.numerics.kernels import Bytes, Floats, Ints, inline, kernel
from moodwire.posts.scores import Predictions
from moodwire.text.language import OK
from moodwire.topics.inference import STRONGEST
from moodwire.topics.model import Topic

# Probabilities are written to four places.
_WHOLE = 10_000
# The places of the pieces. The unread statuses' come first, and the names' follow these.
_OPEN, _SCORE, _NO_SENTIMENT, _NO_EMOTION, _TOPICS, _CLOSE, _FIRST_NAME = range(
    len(STATUSES), len(STATUSES) + 7
)


class Renderer:
    def __init__(
        self, version: str, sentiments: Sequence[str], emotions: Sequence[str], topics: Sequence[Topic]
    ) -> None:
        def quoted(name: str) -> bytes:
            return msgspec.json.encode(name)

        def keys(field: bytes, names: Sequence[str]) -> list[bytes]:
            return [
                (b"," if place else b',"%b":{' % field) + quoted(name) + b":"
                for place, name in enumerate(names)
            ]

        unread = [PostScore(status, None, None, None, None, None, [], version) for status in STATUSES]
        pieces = [
            *(msgspec.json.encode(score)[1:] + b"\n" for score in unread),
            b'"status":"ok"',
            b',"score":',
            b',"sentiment":null,"score":null,"polarity":null',
            b',"emotion":null,"emotions":null',
            b',"topics":[',
            b'],"model":%b}\n' % quoted(version),
            *(b',"sentiment":' + quoted(name) for name in sentiments),
            *keys(b"polarity", sentiments),
            *(b',"emotion":' + quoted(name) for name in emotions),
            *keys(b"emotions", emotions),
            *(b'{"id":%d,"name":%b,"weight":' % (topic.id, quoted(topic.name)) for topic in topics),
        ]
        self._lengths = np.array([len(piece) for piece in pieces], np.int32)
        self._pieces = np.array(pieces)[:, None].view(np.uint8)
        numbers = 1 + len(sentiments) + len(emotions) + STRONGEST
        self._most_bytes = int(
            self._lengths[: len(pieces) - len(topics)].sum() + STRONGEST * self._lengths.max() + 9 * numbers
        )

    def __call__(self, headings: bytes, scores: Predictions) -> list[bytes]:
        """Each line of `headings`, a JSON object, with the fields of its text's score added."""
        lines = np.empty(len(headings) + len(scores.statuses) * self._most_bytes + 32, np.uint8)
        size = _render(np.frombuffer(headings, np.uint8), *scores, self._pieces, self._lengths, lines)
        return lines[:size].tobytes().split(b"\n")[:-1]


@kernel
def _render(
    headings: Bytes,
    statuses: Bytes,
    polarity: Floats,
    emotions: Floats,
    topics: Ints,
    topic_weights: Floats,
    pieces: Bytes,
    lengths: Ints,
    lines: Bytes,
) -> int:
    def put(at: int, piece: int) -> int:
        for place in range(np.uint32(lengths[piece])):
            lines[np.uint64(at + place)] = pieces[np.uint32(piece), place]
        return int(at + lengths[piece])

    def put_sign(at: int, sign: str) -> int:
        lines[at] = ord(sign)
        return at + 1

    sentiments, names = polarity.shape[1], emotions.shape[1]
    first_emotion = _FIRST_NAME + 2 * sentiments
    first_topic = first_emotion + 2 * names
    parts = np.empty(max(sentiments, names), np.int64)
    read = at = 0
    for text, status in enumerate(statuses):
        start = at
        while headings[np.uint64(read)] != ord("\n"):
            lines[np.uint64(at)] = headings[np.uint64(read)]
            read, at = read + 1, at + 1
        read += 1
        at = at - 1 if at - start == len("{}") else put_sign(at - 1, ",")
        if status != OK:
            at = put(at, status)
            continue
        at = put(at, _OPEN)
        if sentiments:
            at = put(put(at, _FIRST_NAME + _apportion(polarity, text, parts)), _SCORE)
            at = _put_number(lines, at, parts[sentiments - 1] - parts[0])
            for place in range(sentiments):
                at = _put_number(lines, put(at, _FIRST_NAME + sentiments + place), parts[place])
        at = put_sign(at, "}") if sentiments else put(at, _NO_SENTIMENT)
        if names:
            at = put(at, first_emotion + _apportion(emotions, text, parts))
            for place in range(names):
                at = _put_number(lines, put(at, first_emotion + names + place), parts[place])
        at = put(put_sign(at, "}") if names else put(at, _NO_EMOTION), _TOPICS)
        for rank in range(topics.shape[1]):
            if topics[text, rank] >= 0:
                at = put(put_sign(at, ",") if rank else at, first_topic + topics[text, rank])
                at = put_sign(_put_number(lines, at, int(topic_weights[text, rank] * _WHOLE)), "}")
        at = put(at, _CLOSE)
    return at


@inline
def _apportion(probabilities: Floats, text: int, parts: Ints) -> int:
    """Round a row to `parts` that sum to exactly one whole, and give the place of the likeliest class.

    That class takes the remainder of rounding the others down, so it stays the largest.
    """
    likeliest, remainder = 0, _WHOLE
    for place in range(probabilities.shape[1]):
        parts[place] = int(probabilities[text, place] * _WHOLE)
        remainder -= parts[place]
        likeliest = place if probabilities[text, place] > probabilities[text, likeliest] else likeliest
    parts[likeliest] += remainder
    return likeliest


@inline
def _put_number(lines: Bytes, at: int, parts: int) -> int:
    lines[np.uint64(at)] = ord("-")
    at, digits = at + (parts < 0), np.uint32(abs(parts))
    for place in (5, 4, 3, 2, 0):
        lines[np.uint64(at + place)] = ord("0") + digits % np.uint32(10)
        digits //= np.uint32(10)
    lines[np.uint64(at + 1)] = ord(".")
    return at + 6
