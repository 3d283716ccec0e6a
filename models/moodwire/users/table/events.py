"""Posts, links, labels and deletions as rows of 32 bytes."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import compress
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from moodwire.ingest.reading import Entry
from moodwire.messages.links import LINK_TYPES, Link
from moodwire.messages.posts import Post
from moodwire.messages.users import UserLabel
from moodwire.numerics.kernels import Hashes
from moodwire.users.table.names import NOBODY, hashes_of

T = TypeVar("T")

ROW = np.dtype(
    [
        ("key", "<u8"),  # a hash of the id
        ("time", "<f8"),  # of this version, in Unix seconds
        ("source", "<i4"),  # the user who acts, writes or is labelled
        ("target", "<i4"),  # the other user, or the subjects as one name
        ("edition", "<u4"),  # of the model that scored a post; the higher one wins a replay
        ("score", "<i2"),  # from -FULL_SCORE, surely negative, to FULL_SCORE
        ("kind", "u1"),
        ("digest", "u1"),  # of a post's length, to tell a replay from a rival version
    ]
)
Rows = NDArray[Any]
FULL_SCORE = 10_000
MAX_SUBJECTS_OF_A_POST = 100
"""So that any one row, with its names, fits into a Kafka message."""


class Kind(IntEnum):
    """What a row is. These numbers are stored. Links stand as in `LINK_TYPES`, and deletions last."""

    EMPTY = 0
    FOLLOW = 1
    REPOST = 2
    LIKE = 3
    REPLY = 4
    MENTION = 5
    POST = 6
    LABEL = 7
    PASSING_DELETION = 8  # of something that would have aged out, as this row will
    LINK_DELETION = 9  # of what may be a follow, so it outlasts the window
    LABEL_DELETION = 10
    ERASURE = 11


# One id may name a post, a link and a label, so each has keys of its own. An erasure's key is the bare
# hash of its user, whose name is kept nowhere.
_POST_KEYS, _LINK_KEYS, _LABEL_KEYS = hashes_of(["post", "link", "label"])
_LINK_KINDS: dict[str | None, int] = {name: Kind.FOLLOW + place for place, name in enumerate(LINK_TYPES)}

_Fields = tuple[str, float, Any, Any, int, int]  # id, time, source, target, score, kind


@dataclass(frozen=True)
class Events:
    """Rows whose `source` and `target` are places in `names`. `hashes` are those of the names."""

    rows: Rows
    names: Sequence[str]
    hashes: Hashes

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, chosen: slice | NDArray[Any]) -> "Events":
        """Some of the rows, with only the names that they use."""
        rows = self.rows[chosen].copy()
        used, places = np.unique(np.concatenate([rows["source"], rows["target"]]), return_inverse=True)
        rows["source"], rows["target"] = places.reshape(2, -1)
        return Events(rows, [self.names[number] for number in used.tolist()], self.hashes[used])


def link_events(entries: Sequence[Entry[Link]]) -> Events:
    """A link to oneself is left out."""
    fields: list[_Fields] = []
    for entry in entries:
        link = entry.record
        if link is None or entry.deleted:
            if link is not None and link.erases_user:
                fields.append((entry.user or "", entry.version, "", "", 0, Kind.ERASURE))
            else:
                fields.append((entry.id, entry.version, "", "", 0, Kind.LINK_DELETION))
        elif link.source != link.target:
            fields.append((entry.id, entry.version, link.source, link.target, 0, _LINK_KINDS[link.type]))
    events = _events(fields, _LINK_KEYS)
    events.rows["key"][events.rows["kind"] == Kind.ERASURE] ^= _LINK_KEYS
    return events


def label_events(entries: Sequence[Entry[UserLabel]]) -> Events:
    fields: list[_Fields] = []
    for entry in entries:
        label = entry.record
        if label is None or entry.deleted:
            fields.append((entry.id, entry.version, "", "", 0, Kind.LABEL_DELETION))
        else:
            score = FULL_SCORE if label.sentiment == "positive" else -FULL_SCORE
            fields.append((entry.id, entry.version, entry.user, _joined((label.subject,)), score, Kind.LABEL))
    return _events(fields, _LABEL_KEYS)


def post_events(
    entries: Sequence[Entry[Post]], scores: ArrayLike, subjects: Sequence[tuple[str, ...]], edition: int = 0
) -> Events:
    """Each entry has a score, from -1 to 1, and the subjects that it is evidence for.

    Every post on its way through a worker pays for this, so it goes by columns.
    """
    users = [
        entry.user if about and not entry.deleted else None
        for entry, about in zip(entries, subjects, strict=True)
    ]
    scores = np.asarray(scores)
    if not all(users):
        # A deletion, and an edit that is evidence for nothing, still take back the version before them.
        kept = [
            bool(user or entry.deleted or entry.version != entry.time)
            for user, entry in zip(users, entries, strict=True)
        ]
        subjects = [
            about if user else () for user, about in compress(zip(users, subjects, strict=True), kept)
        ]
        entries, users, scores = list(compress(entries, kept)), list(compress(users, kept)), scores[kept]
    rows = np.zeros(len(entries), ROW)
    rows["key"] = post_keys([entry.id for entry in entries])
    rows["time"] = array("d", [entry.version for entry in entries])
    rows["digest"] = bytearray(
        [len(entry.record.text or "") & 0xFF if entry.record else 0 for entry in entries]
    )
    rows["kind"], rows["score"], rows["edition"] = Kind.POST, np.rint(scores * FULL_SCORE), edition
    events = _named(rows, [user or "" for user in users], subjects, _joined)
    silent = events.hashes[rows["source"]] == NOBODY
    rows["kind"][silent] = Kind.PASSING_DELETION
    rows["score"][silent] = rows["edition"][silent] = rows["digest"][silent] = 0
    return events


def post_keys(ids: Sequence[str]) -> Hashes:
    return np.asarray(hashes_of(ids) ^ _POST_KEYS)


def subjects_in(name: str) -> list[str]:
    """The subjects that the target of a post or a label stands for."""
    return msgspec.json.decode(name, type=list[str])


def _joined(subjects: Sequence[object]) -> str:
    """A post has one row however many subjects it has, so that a new version replaces all of it."""
    return (
        msgspec.json.encode(sorted(set(map(str, subjects)))[:MAX_SUBJECTS_OF_A_POST]).decode()
        if subjects
        else ""
    )


def _events(fields: list[_Fields], keys: np.uint64) -> Events:
    rows = np.zeros(len(fields), ROW)
    if not fields:
        return _named(rows, [], [], str)
    ids, rows["time"], sources, targets, rows["score"], rows["kind"] = zip(*fields, strict=True)
    rows["key"] = hashes_of(ids) ^ keys
    return _named(rows, sources, targets, str)


def _named(rows: Rows, sources: Sequence[str], targets: Sequence[T], name_of: Callable[[T], str]) -> Events:
    """Targets repeat a great deal, so each is named once. Sources hardly do."""
    place_of = {target: place for place, target in enumerate(dict.fromkeys(targets), len(sources))}
    rows["source"] = np.arange(len(rows))
    rows["target"] = np.fromiter(map(place_of.__getitem__, targets), np.int32, len(rows))
    names = [*sources, *map(name_of, place_of)]
    return Events(rows, names, hashes_of(names))
