"""The one step in front of the pipelines: a source's batch in, native messages of one kind out."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError, UsageError
from moodwire.messages.batch import Batch, Refused, Translation
from moodwire.messages.fields import MAX_MESSAGE_BYTES, id_text
from moodwire.messages.framing import unwrapped
from moodwire.messages.reading import TOO_LARGE, cause_of, tombstone_id
from moodwire.sources.definition import LINKING_FIELDS, PRESETS, Kind, Source
from moodwire.sources.events import (
    EVENTS,
    Answered,
    Event,
    Found,
    Item,
    Linked,
    Parent,
    Written,
    deletion,
    items_of,
)
from moodwire.sources.joins import Join
from moodwire.sources.mapping import FieldMapping

MAX_DEPTH = 50
"""Of items within items, such as a thread's replies. Each level reads what is below it once more."""

_ID_FIELDS = ("id", "user", "source", "target", "parent")

# An event or a refusal; the place of its message; its timestamp; and its item, if fields are to be kept.
_Row = tuple[Any, int, float, bytes | None]


@dataclass(frozen=True)
class Translated(Batch):
    """Native messages. `origins` gives the place of each one's source message, in order.

    `skipped` counts the source's messages that held nothing of this kind.
    """

    origins: Sequence[int]
    skipped: int


class Translator:
    """With `originals`, each message remembers the item that it was made from, for the fields to keep.

    An answer whose question has not come is given without it, and again when it does. A link waits.

    >>> translate = Translator(Source(id_prefix="shop:", fields={"posts": {"text": "review.body"}}), "posts")
    >>> translate(Batch([b'{"id": 7, "review": {"body": "Superb"}}'], [None], [0.0])).values
    [b'{"id":"shop:7","text":"Superb"}']
    """

    def __init__(self, source: Source, kind: Kind, join: Join | None = None, originals: bool = False) -> None:
        self.join = (join or Join()) if source.joins(kind) else None
        self._kind, self._prefix, self._originals = kind, source.id_prefix, originals
        self._read = _reader(source, kind)
        self._links_posts = kind == "links" and source.gives("posts") and "links" not in source.fields
        self._id_fields = [name for name in _ID_FIELDS if name in EVENTS[kind].__struct_fields__]
        self._encode = msgspec.json.Encoder().encode
        self._whole = False

    def __call__(self, batch: Batch) -> Translated:
        rows, skipped = self._rows(batch)
        if self.join:
            rows = self._joined(rows, self.join)
            self.join.trim(min(batch.timestamps, default=0.0))
        events, origins, timestamps, originals = zip(*rows, strict=True) if rows else repeat((), 4)
        values = list(map(self._native, events, originals))
        return Translated(values, [None] * len(values), timestamps, origins, skipped)

    def survey(self, batch: Batch) -> None:
        """Learn the parents in a part of a file. Once all of it is surveyed, nothing needs to wait."""
        assert self.join
        self._learn(self._rows(batch)[0], self.join)
        self._whole = True

    def overhear(self, batch: Batch) -> None:
        """Note messages that are another worker's to answer, or that were answered before a restart."""
        assert self.join
        rows = self._rows(batch)[0]
        self._learn(rows, self.join)
        for event, _, timestamp, original in rows:
            if isinstance(event, Linked | Answered):
                self.join.drop(event.id)
                if _is_child(event):
                    self.join.hold(event, timestamp, original)
        self.join.trim(min(batch.timestamps, default=0.0))

    def _rows(self, batch: Batch) -> tuple[list[_Row], int]:
        rows: list[_Row] = []
        skipped = 0
        for place, (given, timestamp) in enumerate(zip(batch.values, batch.timestamps, strict=True)):
            before = len(rows)
            self._gather(unwrapped(given), batch.keys[place], place, timestamp, rows, 0)
            skipped += len(rows) == before
        return rows, skipped

    def _gather(
        self, item: Item | None, key: bytes | None, place: int, timestamp: float, rows: list[_Row], depth: int
    ) -> None:
        try:
            found = self._read(item) if item and len(item) <= MAX_MESSAGE_BYTES else self._unusual(item, key)
            if self._prefix or self.join:
                self._name(found)
        except (ValueError, RecursionError) as error:
            found = _items_or_refusal(item, error)
        original = bytes(item) if self._originals and item else None
        for event in found:
            if type(event) is not Raw:
                rows.append((event, place, timestamp, original))
            elif depth < MAX_DEPTH:
                self._gather(event, None, place, timestamp, rows, depth + 1)
            else:
                too_deep = Refused(f"the items are nested past the limit of {MAX_DEPTH} levels")
                rows.append((too_deep, place, timestamp, None))

    def _unusual(self, item: Item | None, key: bytes | None) -> Found:
        if item is not None:
            return [item if type(item) is Refused else Refused(TOO_LARGE if item else "the message is empty")]
        id = tombstone_id(key)
        own = [EVENTS[self._kind](id, deleted=True)]
        return [*own, *deletion("links", id)] if self._links_posts else own

    def _name(self, found: Found) -> None:
        """Make each id a string, with the source's prefix."""
        for event in found:
            for field in self._id_fields:
                given = getattr(event, field, None)
                if given is None or given == "":
                    continue
                if type(given) is not str and type(given) is not int:
                    raise BadRecordError(f"{field}: neither a string nor an integer")
                setattr(event, field, self._prefix + (given if type(given) is str else id_text(given)))

    def _learn(self, rows: list[_Row], join: Join) -> None:
        for at, (event, place, timestamp, _) in enumerate(rows):
            if type(event) is Parent and event.id is not None:
                try:
                    join.learn(event, timestamp)
                except (TypeError, ValueError, OverflowError):
                    rows[at] = Refused("a time is neither ISO 8601 nor a Unix time"), place, timestamp, None

    def _joined(self, rows: list[_Row], join: Join) -> list[_Row]:
        if not self._whole:
            self._learn(rows, join)
        joined: list[_Row] = []
        for row in rows:
            event, place, timestamp, original = row
            if type(event) is Parent:
                joined += [
                    (each.child, place, each.timestamp, each.original) for each in join.release(event.id)
                ]
                continue
            if type(event) is not Refused:
                join.drop(event.id)
                if _is_child(event):
                    if not join.complete(event) and not self._whole:
                        join.hold(event, timestamp, original)
                    if type(event) is Linked and event.target is None:
                        continue
            joined.append(row)
        return [row for row in joined if not _leads_nowhere(row[0])]

    def _native(self, event: Event | Refused, original: bytes | None) -> bytes:
        if isinstance(event, bytes):
            return event
        try:
            value = self._encode(event)
        except RecursionError as error:
            return Refused(cause_of(error))
        if original:
            value = Translation(value)
            value.original = original
        return value


def _is_child(event: Linked | Answered) -> bool:
    missing = event.target if isinstance(event, Linked) else event.question
    return missing is None and event.parent is not None and not event.deleted


def _leads_nowhere(event: object) -> bool:
    """Whether it is a link to a parent that turned out to have no author."""
    return type(event) is Linked and _is_child(event)


def _items_or_refusal(item: Item | None, error: Exception) -> Found:
    """An array is no source's own shape, but a page of them."""
    try:
        items = items_of(item) if item and isinstance(error, msgspec.ValidationError) else None
    except (ValueError, RecursionError) as deeper:
        items, error = None, deeper
    return [Refused(cause_of(error))] if items is None else items


def _reader(source: Source, kind: Kind) -> Callable[[Item], Found]:
    post_fields = source.fields.get("posts", {})
    if kind in PRESETS[source.format].kinds:
        if kind != "posts" and source.fields.get(kind):
            raise UsageError(f"on top of the preset {source.format}, only the fields of posts can be mapped")
        module = importlib.import_module(f"moodwire.sources.presets.{source.format}")
        read: Callable[[Item], Found] = partial(module.read, kind)
        return _overlaid(read, FieldMapping(kind, post_fields)) if kind == "posts" and post_fields else read
    own = FieldMapping(kind, source.fields.get(kind, {})).events
    if kind == "links" and any(post_fields.get(name) for name in LINKING_FIELDS):
        of_posts = FieldMapping("posts", post_fields).links
        return (lambda item: of_posts(item) + own(item)) if kind in source.fields else of_posts
    return own


def _overlaid(read: Callable[[Item], Found], mapping: FieldMapping) -> Callable[[Item], Found]:
    def overlaid(item: Item) -> Found:
        found = read(item)
        for event in found:
            if type(event) is Written and not event.deleted:
                mapping.overlay(event, item)
        return found

    return overlaid
