"""Writes predictions as the JSON of post results, as the fields of `PostScore` say.

A result holds some fifteen numbers in nested objects. Making Python objects of them for an encoder would
cost as much as the model does, so a kernel joins pieces that the encoder wrote once, ahead of time.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import get_args

import msgspec
import numpy as np

from moodwire.messages.posts import SENTIMENTS, PostScore, TargetScore, Written
from moodwire.numerics.kernels import Bools, Bytes, Floats, Ints, inline, kernel
from moodwire.posts.scores import Predictions
from moodwire.text.language import OK
from moodwire.topics.inference import STRONGEST
from moodwire.topics.model import Topic

# Probabilities are written to four places.
_WHOLE = 10_000
_NUMBER_BYTES = len("-0.1234},")
_OPEN, _CLOSE, _COMMA, _END_OF_LIST, _NEWLINE = b"{},]\n"
_CONSTANT, _NAME, _LIKELIEST, _BALANCE, _SHARES, _TOPICS = range(6)
_FORMS = {"name": _NAME, "likeliest": _LIKELIEST, "balance": _BALANCE, "shares": _SHARES, "topics": _TOPICS}

Pieces = tuple[Bytes, Ints]
"""A row of bytes for each piece, and their lengths."""

_json = msgspec.json.encode


class Renderer:
    """`names` says, for each column of `Predictions`, what its places or its own columns stand for."""

    def __init__(self, version: str, names: Mapping[str, Sequence[str]], topics: Sequence[Topic]) -> None:
        # A step is a form, its first piece, and where its numbers start and how many there are for each text.
        # That first piece is the field with no value, and the others are for the values.
        steps: list[tuple[int, int, int, int]] = []
        pieces: list[bytes] = []
        widths: dict[str, int] = {}
        self._most_bytes = len("}\n")
        for field in msgspec.structs.fields(PostScore):
            key, written = b",%b:" % _json(field.name), _written(field)
            if written.form == "version":
                form, start, width, own = _CONSTANT, 0, 0, [key + _json(version)]
            elif written.form == "topics":
                form, start, width = _TOPICS, sum(widths.values()), STRONGEST
                widths |= {written.column: width, "topic_weights": width}
                heads = (b'{"id":%d,"name":%b,"weight":' % (topic.id, _json(topic.name)) for topic in topics)
                own = [key + b"[]", *heads]
            else:
                form, classes = _FORMS[written.form], names[written.column]
                if not classes and not field.required:
                    continue
                width = widths.setdefault(written.column, 1 if form == _NAME else len(classes))
                start = sum(list(widths.values())[: list(widths).index(written.column)])
                own = [key + b"null", *_value_pieces(form, key, classes)]
            steps.append((form, len(pieces), start, width))
            pieces += own
            self._most_bytes += (width + 1) * (max(map(len, own)) + _NUMBER_BYTES)
        self._columns, self._steps = attrgetter(*widths), np.array(steps, np.int32)
        self._pieces = np.array(pieces)[:, None].view(np.uint8), np.array(list(map(len, pieces)), np.int32)

    def __call__(self, headings: bytes, scores: Predictions) -> list[bytes]:
        """Each line of `headings`, a JSON object, with the fields of its text's score added."""
        numbers = np.concatenate(self._columns(scores), axis=None, dtype=np.float32)
        lines = np.empty(len(headings) + len(scores.statuses) * self._most_bytes + 32, np.uint8)
        given = np.frombuffer(headings, np.uint8)
        size = _render(given, scores.statuses, numbers, self._steps, self._pieces, lines)
        return lines[:size].tobytes().split(b"\n")[:-1]


def target_scores(
    subjects: Sequence[Sequence[str]], chances: Floats, read: Bools
) -> list[tuple[TargetScore, ...]]:
    """Each post's targets, rounded as its own score is. `chances` has a row for each subject, end to end."""
    likeliest, balances = _verdicts(chances)
    is_rated = np.repeat(read, list(map(len, subjects))) & bool(chances.shape[1])
    sentiments = np.where(is_rated, np.array(SENTIMENTS, object)[likeliest], np.array(None)).tolist()
    scores = np.where(is_rated, balances / _WHOLE, np.array(None)).tolist()
    made = map(TargetScore, chain.from_iterable(subjects), sentiments, scores)
    return [tuple(islice(made, len(names))) if names else () for names in subjects]


@kernel
def _verdicts(chances: Floats) -> tuple[Ints, Ints]:
    likeliest, balances = np.zeros(len(chances), np.int32), np.zeros(len(chances), np.int32)
    parts = np.empty(chances.shape[1], np.int32)
    for row in range(len(chances) if len(parts) else 0):
        likeliest[row] = _apportion(chances[row], parts)
        balances[row] = parts[-1] - parts[0]
    return likeliest, balances


def _written(field: msgspec.structs.FieldInfo) -> Written:
    return next(note for note in get_args(field.type) if isinstance(note, Written))


def _value_pieces(form: int, key: bytes, classes: Sequence[str]) -> list[bytes]:
    if form == _BALANCE:
        return [key]
    if form == _SHARES:
        return [(b"," if place else key + b"{") + _json(name) + b":" for place, name in enumerate(classes)]
    return [key + _json(name) for name in classes]


@kernel
def _render(
    headings: Bytes, statuses: Bytes, numbers: Floats, steps: Ints, pieces: Pieces, lines: Bytes
) -> int:
    """`numbers` holds the columns one after another, each whole."""
    texts, parts = len(statuses), np.empty(steps[:, 3].max(), np.int64)
    read = at = 0
    for text, status in enumerate(statuses):
        start = at
        while headings[np.uint64(read)] != _NEWLINE:
            lines[np.uint64(at)] = headings[np.uint64(read)]
            read, at = read + 1, at + 1
        # The fields go over the closing brace. An empty heading's other brace then goes over their comma.
        read, at = read + 1, start if at - start == len("{}") else at - 1
        for step in range(len(steps)):
            form, blank, width = steps[step, 0], steps[step, 1], steps[step, 3]
            first = steps[step, 2] * texts + text * width
            if form == _NAME:
                at = _put(pieces, lines, at, blank + 1 + int(numbers[first]))
            elif not width or status != OK:
                at = _put(pieces, lines, at, blank)
            elif form == _TOPICS:
                at = _put_topics(pieces, lines, at, blank, numbers[first:], width, width * texts)
            else:
                at = _put_classes(pieces, lines, at, blank, numbers[first : first + width], form, parts)
        lines[start] = _OPEN
        at = _put_sign(lines, _put_sign(lines, at, _CLOSE), _NEWLINE)
    return at


@inline
def _put_topics(
    pieces: Pieces, lines: Bytes, at: int, blank: int, places: Floats, count: int, weights_from: int
) -> int:
    at = _put(pieces, lines, at, blank) - len("]")
    for rank in range(count):
        if places[rank] >= 0:
            at = _put_sign(lines, at, _COMMA) if rank else at
            at = _put(pieces, lines, at, blank + 1 + int(places[rank]))
            at = _put_sign(lines, _put_number(lines, at, int(places[weights_from + rank] * _WHOLE)), _CLOSE)
    return _put_sign(lines, at, _END_OF_LIST)


@inline
def _put_classes(
    pieces: Pieces, lines: Bytes, at: int, blank: int, probabilities: Floats, form: int, parts: Ints
) -> int:
    likeliest, count = _apportion(probabilities, parts), len(probabilities)
    if form == _LIKELIEST:
        return _put(pieces, lines, at, blank + 1 + likeliest)
    if form == _BALANCE:
        return _put_number(lines, _put(pieces, lines, at, blank + 1), parts[count - 1] - parts[0])
    for place in range(count):
        at = _put_number(lines, _put(pieces, lines, at, blank + 1 + place), parts[place])
    return _put_sign(lines, at, _CLOSE)


@inline
def _apportion(probabilities: Floats, parts: Ints) -> int:
    """Round probabilities to `parts` that sum to exactly one whole, and give the likeliest one's place.

    That class takes the remainder of rounding the others down, so it stays the largest.
    """
    likeliest, remainder = 0, _WHOLE
    for place in range(len(probabilities)):
        parts[place] = int(probabilities[place] * _WHOLE)
        remainder -= parts[place]
        likeliest = place if probabilities[place] > probabilities[likeliest] else likeliest
    parts[likeliest] += remainder
    return likeliest


@inline
def _put(pieces: Pieces, lines: Bytes, at: int, piece: int) -> int:
    content, lengths = pieces
    for place in range(np.uint32(lengths[piece])):
        lines[np.uint64(at + place)] = content[np.uint32(piece), place]
    return int(at + lengths[piece])


@inline
def _put_sign(lines: Bytes, at: int, sign: int) -> int:
    lines[np.uint64(at)] = sign
    return at + 1


@inline
def _put_number(lines: Bytes, at: int, parts: int) -> int:
    lines[np.uint64(at)] = ord("-")
    at, digits = at + (parts < 0), np.uint32(abs(parts))
    for place in (5, 4, 3, 2, 0):
        lines[np.uint64(at + place)] = ord("0") + digits % np.uint32(10)
        digits //= np.uint32(10)
    lines[np.uint64(at + 1)] = ord(".")
    return at + 6
