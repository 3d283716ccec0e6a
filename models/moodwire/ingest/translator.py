"""The one step in front of the pipelines: a source's batch in, native messages of one kind out."""

import importlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, repeat
from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError, UsageError
from moodwire.ingest.definition import LINKING_FIELDS, PRESETS, InputKind, Source
from moodwire.ingest.events import (
    EVENTS,
    Answered,
    Found,
    Item,
    Linked,
    Parent,
    Written,
    deletion,
    items_of,
)
from moodwire.ingest.framing import unwrapped
from moodwire.ingest.joins import Join
from moodwire.ingest.mapping import FieldMapping
from moodwire.ingest.reading import TOO_LARGE, cause_of, tombstone_id
from moodwire.messages.batch import Batch, Refused, Translation
from moodwire.messages.fields import MAX_MESSAGE_BYTES, id_text

MAX_DEPTH = 50
"""Of items within items, such as a thread's replies. Each level reads what is below it once more."""

_TOO_DEEP = f"the items are nested past the limit of {MAX_DEPTH} levels"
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

    def __init__(
        self, source: Source, kind: InputKind, join: Join | None = None, originals: bool = False
    ) -> None:
        self.join = (join or Join()) if source.joins(kind) else None
        self._kind, self._prefix, self._originals = kind, source.id_prefix, originals
        self._read = _reader(source, kind)
        self._links_posts = kind == "links" and source.gives("posts") and "links" not in source.fields
        named = _ID_FIELDS if source.id_prefix else ("id", "parent")
        self._id_fields = {
            event: [name for name in named if name in event.__struct_fields__]
            for event in (EVENTS[kind], Parent)
        }
        self._encode = msgspec.json.Encoder().encode
        self._whole = False

    def __call__(self, batch: Batch) -> Translated:
        rows, skipped = self._rows(batch)
        if self.join:
            rows = self._joined(rows, self.join)
            self.join.trim(min(batch.timestamps, default=0.0))
        events, origins, timestamps, originals = zip(*rows, strict=True) if rows else repeat((), 4)
        values = self._natives(events, originals)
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
        skipped = self._gather(zip(map(unwrapped, batch.values), count(), batch.timestamps), batch, rows, 0)
        return rows, skipped

    def _gather(
        self, items: Iterable[tuple[Item | None, int, float]], batch: Batch, rows: list[_Row], depth: int
    ) -> int:
        """Add the rows of items, each with its message's place and timestamp. Count those that have none."""
        read, names, skipped = self._read, self._prefix or self.join, 0
        for item, place, timestamp in items:
            try:
                if item and len(item) <= MAX_MESSAGE_BYTES:
                    found = read(item)
                else:
                    found = self._unusual(item, batch.keys[place])
                if names:
                    self._name(found)
            except (ValueError, RecursionError) as error:
                found = _items_or_refusal(item, error)
            before, original = len(rows), bytes(item) if self._originals and item else None
            for event in found:
                if type(event) is not Raw:
                    rows.append((event, place, timestamp, original))
                elif depth < MAX_DEPTH:
                    self._gather([(event, place, timestamp)], batch, rows, depth + 1)
                else:
                    rows.append((Refused(_TOO_DEEP), place, timestamp, None))
            skipped += len(rows) == before
        return skipped

    def _unusual(self, item: Item | None, key: bytes | None) -> Found:
        if item is not None:
            return [item if type(item) is Refused else Refused(TOO_LARGE if item else "the message is empty")]
        id = tombstone_id(key)
        own = [EVENTS[self._kind](id, deleted=True)]
        return [*own, *deletion("links", id)] if self._links_posts else own

    def _name(self, found: Found) -> None:
        """Make each id a string, with the source's prefix."""
        prefix, fields_of = self._prefix, self._id_fields.get
        for event in found:
            for field in fields_of(type(event), ()):  # type: ignore[arg-type]
                given = getattr(event, field)
                if type(given) is str:
                    if prefix and given:
                        setattr(event, field, prefix + given)
                elif type(given) is int:
                    setattr(event, field, prefix + id_text(given))
                elif given is not None:
                    raise BadRecordError(f"{field}: neither a string nor an integer")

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
                for child, came, its_original, _ in join.release(event.id):
                    if not _leads_nowhere(child):
                        joined.append((child, place, came, its_original))
                continue
            if type(event) is not Refused:
                if event.id in join.waiting:
                    join.drop(event.id)
                if event.parent is not None and _is_child(event):
                    if not join.complete(event) and not self._whole:
                        join.hold(event, timestamp, original)
                    if _leads_nowhere(event):
                        continue
            joined.append(row)
        return joined

    def _natives(self, events: Sequence[Any], originals: Sequence[bytes | None]) -> list[bytes]:
        encode = self._encode
        values = []
        for event, original in zip(events, originals, strict=True):
            try:
                value = event if type(event) is Refused else encode(event)
            except RecursionError as error:
                value = Refused(cause_of(error))
            if original and value:
                value = Translation(value)
                value.original = original
            values.append(value)
        return values


def _is_child(event: Linked | Answered) -> bool:
    missing = event.target if isinstance(event, Linked) else event.question
    return missing is None and event.parent is not None and not event.deleted


def _leads_nowhere(child: Linked | Answered) -> bool:
    """Whether it is a link whose parent has not come, or has no author."""
    return type(child) is Linked and child.target is None


def _items_or_refusal(item: Item | None, error: Exception) -> Found:
    """An array is no source's own shape, but a page of them."""
    try:
        items = items_of(item) if item and isinstance(error, msgspec.ValidationError) else None
    except (ValueError, RecursionError) as deeper:
        items, error = None, deeper
    return [Refused(cause_of(error))] if items is None else items


def _reader(source: Source, kind: InputKind) -> Callable[[Item], Found]:
    post_fields = source.fields.get("posts", {})
    if kind in PRESETS[source.format].kinds:
        if kind != "posts" and source.fields.get(kind):
            raise UsageError(f"on top of the preset {source.format}, only the fields of posts can be mapped")
        module = importlib.import_module(f"moodwire.ingest.presets.{source.format}")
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
