"""Posts, links, labels and deletions as rows of 36 bytes."""

import time
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import compress
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from moodwire.ingest.reading import Entry
from moodwire.ingest.versions import DELETION
from moodwire.messages.links import LINK_TYPES, Link
from moodwire.messages.posts import Post
from moodwire.messages.users import OVERALL, UserLabel
from moodwire.numerics.kernels import Doubles, Hashes
from moodwire.users.table.names import NOBODY, hashes_of

T = TypeVar("T")

ROW = np.dtype(
    [
        ("key", "<u8"),  # a hash of the id
        ("time", "<f8"),  # the version, in Unix seconds
        ("source", "<i4"),  # the user who acts, writes or is labelled
        ("target", "<i4"),  # the other user, or the list of subjects as one name
        ("tiebreak", "<u4"),  # see `moodwire.ingest.versions`
        ("model_time", "<u4"),  # when the model that scored a post came into service
        ("score", "<i2"),  # from -FULL_SCORE, surely negative, to FULL_SCORE
        ("kind", "u1"),
        ("flags", "u1"),
    ]
)
Rows = NDArray[Any]
Subject = str | tuple[str, int]
"""A subject that has its row's score, or a subject and a score of its own."""
FULL_SCORE = 10_000
MAX_SUBJECTS_OF_A_POST = 100

FAST_CLOCK = 1
"""The flag of a row whose time was still in the future when its message was read."""
OLD_ERASURE = 2
"""The flag of an erasure from format 1, which hashed the user's name exactly as it was given."""
CLOCK_TOLERANCE = 1.0


class EventKind(IntEnum):
    """What a row is. These numbers are stored. Links are in the order of `LINK_TYPES`."""

    EMPTY = 0
    FOLLOW = 1
    REPOST = 2
    LIKE = 3
    REPLY = 4
    MENTION = 5
    POST = 6
    LABEL = 7
    EXPIRING_DELETION = 8  # What it deletes would have left the window, so this row does too.
    LINK_DELETION = 9  # What it deletes may be a follow, so this row outlasts the window.
    LABEL_DELETION = 10
    ERASURE = 11


EXPIRES = np.isin(
    np.arange(len(EventKind)), [*range(EventKind.REPOST, EventKind.LABEL), EventKind.EXPIRING_DELETION]
)
"""For each kind of row, whether it leaves the table when the window passes it."""

# One id may name a post, a link and a label, so each has keys of its own. An erasure's key is the bare
# hash of its user, whose name is kept nowhere.
POST_KEYS, LINK_KEYS, LABEL_KEYS = hashes_of(["post", "link", "label"])
LINK_KINDS: dict[str | None, int] = {name: EventKind.FOLLOW + place for place, name in enumerate(LINK_TYPES)}

_Fields = tuple[str, float, int, Any, Any, int, int]  # id, time, tiebreak, source, target, score, kind
_decode_subjects = msgspec.json.Decoder(list[Subject]).decode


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

    def selected(self, chosen: NDArray[np.bool_]) -> "Events":
        """Some of the rows, for a table. The names that they do not use get the hash of `NOBODY`."""
        rows, hashes = self.rows.compress(chosen), np.zeros_like(self.hashes)
        for places in (rows["source"], rows["target"]):
            hashes[places] = self.hashes[places]
        return Events(rows, self.names, hashes)


def link_events(entries: Sequence[Entry[Link]]) -> Events:
    """Links, their deletions, and erasures. A link to oneself is left out."""
    fields: list[_Fields] = []
    for entry in entries:
        link = entry.record
        if link is None or entry.deleted:
            if link is not None and link.erases_user:
                fields.append((entry.user or "", entry.version, DELETION, "", "", 0, EventKind.ERASURE))
            else:
                fields.append((entry.id, entry.version, DELETION, "", "", 0, EventKind.LINK_DELETION))
        elif link.source != link.target:
            kind = LINK_KINDS[link.type]
            fields.append((entry.id, entry.version, entry.tiebreak, link.source, link.target, 0, kind))
    events = _events(fields, LINK_KEYS)
    events.rows["key"][events.rows["kind"] == EventKind.ERASURE] ^= LINK_KEYS
    return events


def label_events(entries: Sequence[Entry[UserLabel]]) -> Events:
    fields: list[_Fields] = []
    for entry in entries:
        label, version = entry.record, (entry.id, entry.version, entry.tiebreak)
        if label is None or entry.deleted:
            fields.append((*version, "", "", 0, EventKind.LABEL_DELETION))
        else:
            score = FULL_SCORE if label.sentiment == "positive" else -FULL_SCORE
            fields.append(
                (*version, entry.user, _target_of((label.subject or OVERALL,)), score, EventKind.LABEL)
            )
    return _events(fields, LABEL_KEYS)


def post_events(
    entries: Sequence[Entry[Post]],
    scores: ArrayLike,
    subjects: Sequence[tuple[Subject, ...]],
    model_time: int = 0,
) -> Events:
    """Each entry has a score, from -1 to 1, and the subjects that it is evidence for.

    This runs for every post that a worker scores, so it works on whole columns.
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
    rows["key"] = hashes_of([entry.id for entry in entries]) ^ POST_KEYS
    rows["time"] = array("d", [entry.version for entry in entries])
    rows["tiebreak"] = array("I", [entry.tiebreak for entry in entries])
    rows["kind"], rows["score"], rows["model_time"] = EventKind.POST, np.rint(scores * FULL_SCORE), model_time
    events = _named(rows, [user or "" for user in users], subjects, _target_of)
    no_evidence = events.hashes[rows["source"]] == NOBODY
    rows["kind"][no_evidence], rows["score"][no_evidence] = EventKind.EXPIRING_DELETION, 0
    return events


def as_deletions(rows: Rows) -> Rows:
    """Deletions of these rows. They keep the keys and times, so that no earlier version can come back."""
    deletions, kinds = np.zeros(len(rows), ROW), rows["kind"]
    deletions["key"], deletions["time"], deletions["tiebreak"] = rows["key"], rows["time"], DELETION
    lasting = np.where(kinds == EventKind.LABEL, EventKind.LABEL_DELETION, EventKind.LINK_DELETION)
    deletions["kind"] = np.where(EXPIRES[kinds], EventKind.EXPIRING_DELETION, lasting)
    return deletions


def clock_flags(times: Doubles) -> NDArray[Any]:
    return FAST_CLOCK * (times > time.time() + CLOCK_TOLERANCE)


def subjects_in(target: str) -> dict[str, int | None]:
    """The subjects in the target of a post or a label. One with no score of its own has the row's.

    >>> subjects_in('["acme",["bolt",-9000]]')
    {'acme': None, 'bolt': -9000}
    """
    return _scores_by_subject(_decode_subjects(target))


def subject_list(subjects: Mapping[str, int | None]) -> str:
    """The target that `subjects_in` reads. A post has one row, so that a new version replaces all of it."""
    listed = [name if score is None else (name, score) for name, score in sorted(subjects.items())]
    return msgspec.json.encode(listed).decode()


def _target_of(subjects: Sequence[Subject]) -> str:
    """A post counts toward the first subjects that it lists, and toward `overall` in any case."""
    kept = [*subjects[:MAX_SUBJECTS_OF_A_POST], *[OVERALL] * (OVERALL in subjects)]
    return subject_list(_scores_by_subject(kept)) if kept else ""


def _scores_by_subject(subjects: Sequence[Subject]) -> dict[str, int | None]:
    return dict((each, None) if isinstance(each, str) else each for each in subjects)


def _events(fields: list[_Fields], keys: np.uint64) -> Events:
    rows = np.zeros(len(fields), ROW)
    if not fields:
        return _named(rows, [], [], str)
    ids, rows["time"], rows["tiebreak"], sources, targets, rows["score"], rows["kind"] = zip(
        *fields, strict=True
    )
    rows["key"] = hashes_of(ids) ^ keys
    return _named(rows, sources, targets, str)


def _named(rows: Rows, sources: Sequence[str], targets: Sequence[T], name_of: Callable[[T], str]) -> Events:
    """Targets repeat a great deal, so each is named once. Sources hardly do."""
    place_of = {target: place for place, target in enumerate(dict.fromkeys(targets), len(sources))}
    rows["source"] = np.arange(len(rows))
    rows["target"] = np.fromiter(map(place_of.__getitem__, targets), np.int32, len(rows))
    rows["flags"] = clock_flags(rows["time"])
    names = [*sources, *map(name_of, place_of)]
    return Events(rows, names, hashes_of(names))
