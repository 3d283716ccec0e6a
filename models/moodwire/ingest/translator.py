"""The second step for a source that is not native: its decoded batch in, native messages of one kind out."""

import importlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from math import inf
from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError, UsageError
from moodwire.ingest.debezium import ChangeMapping, is_debezium
from moodwire.ingest.definition import PRESETS, InputKind, Source
from moodwire.ingest.events import (
    EVENTS,
    EventRow,
    ItemContents,
    ParentEvent,
    PostEvent,
    RawItem,
    ThreadEvent,
    deletion,
    parent_deletion,
)
from moodwire.ingest.joins import Join
from moodwire.ingest.mapping import FieldMapping
from moodwire.ingest.reading import TOO_LARGE, cause_of, tombstone_id
from moodwire.ingest.threads import ThreadIndex
from moodwire.messages.batch import Batch, Refused, Translation
from moodwire.messages.fields import MAX_MESSAGE_BYTES, id_text

MAX_DEPTH = 50
"""The limit on items within items, such as a thread's replies. Each level parses what is below it again."""

_TOO_DEEP = f"the items are nested past the limit of {MAX_DEPTH} levels"
_ID_FIELDS = ("id", "user", "source", "target", "parent", "member")

_encode = msgspec.json.Encoder().encode
_decode_items = msgspec.json.Decoder(list[Raw]).decode


@dataclass(frozen=True)
class TranslatedBatch(Batch):
    """Native messages. `origins` gives the place of each one's source message, in order.

    `skipped` counts the source's messages that held nothing of this kind.
    """

    origins: Sequence[int]
    skipped: int


@dataclass
class _EventColumns:
    """A batch's events, each beside its message's place and, if fields are to be kept, its item."""

    events: list[Any] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    originals: list[bytes | None] = field(default_factory=list)

    def rows(self, batch: Batch) -> list[EventRow]:
        timestamps = map(batch.timestamps.__getitem__, self.places)
        return list(zip(self.events, self.places, timestamps, self.originals or repeat(None), strict=False))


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
        preset = PRESETS[source.format]
        self.join = (join or Join()) if source.joins(kind) else None
        has_threads = preset.deletes_threads and kind in preset.kinds
        self.threads = ThreadIndex(kind, join.memory if join else inf) if has_threads else None
        self.stores: list[ThreadIndex | Join] = [each for each in (self.threads, self.join) if each]
        """What it remembers from one batch to the next, in the order in which events pass through."""
        self._kind, self._prefix, self._originals = kind, source.id_prefix, originals
        self._read, self._tombstone_id = _readers(source, kind)
        self._links_posts = kind == "links" and source.gives("posts") and "links" not in source.fields
        # A join needs strings for ids, which a preset gives and a mapping may not.
        self._renames = bool(source.id_prefix or (self.join and kind not in preset.kinds))
        named = _ID_FIELDS if source.id_prefix else ("id", "parent")
        self._id_fields = {
            event: [name for name in named if name in event.__struct_fields__]
            for event in (EVENTS[kind], ParentEvent, ThreadEvent)
        }

    def __call__(self, batch: Batch) -> TranslatedBatch:
        found = self._events(batch)
        skipped = len(batch.values) - len(set(found.places))
        events: Sequence[Any]
        origins: Sequence[int]
        originals: Sequence[bytes | None]
        timestamps: Sequence[float]
        if self.stores:
            rows = found.rows(batch)
            for store in self.stores:
                rows = store(rows)
            events, origins, timestamps, originals = zip(*rows, strict=True) if rows else repeat((), 4)
        else:
            events, origins, originals = found.events, found.places, found.originals
            timestamps = list(map(batch.timestamps.__getitem__, origins))
        values = _encoded(events)
        if self._originals:
            values = list(map(_with_original, values, originals))
        return TranslatedBatch(values, [None] * len(values), timestamps, origins, skipped)

    def learn_ahead(self, batch: Batch) -> None:
        """Learn the parents in a part of a file, before any of the file is translated."""
        if self.join:
            self.join.learn_ahead(self._events(batch).rows(batch))

    def observe(self, batch: Batch) -> None:
        """Take note of messages that another worker answers, or that were answered before a restart."""
        rows = self._events(batch).rows(batch)
        for store in self.stores:
            store.observe(rows)

    def _events(self, batch: Batch) -> _EventColumns:
        found = _EventColumns()
        self._gather(enumerate(batch.values), batch, found, 0)
        return found

    def _gather(
        self, items: Iterable[tuple[int, RawItem | None]], batch: Batch, found: _EventColumns, depth: int
    ) -> None:
        """Add the events of items, each of which comes with its message's place."""
        read, renames, keeps = self._read, self._renames, self._originals
        add_event, add_place = found.events.append, found.places.append
        for place, item in items:
            try:
                if item and len(item) <= MAX_MESSAGE_BYTES:
                    contents = read(item) if depth <= MAX_DEPTH else [Refused(_TOO_DEEP)]
                else:
                    contents = self._unreadable(item, batch.keys[place])
                if renames:
                    self._rename(contents)
            except (ValueError, RecursionError) as error:
                contents = _items_or_refusal(item, error)
            original = bytes(item) if keeps and item else None
            for event in contents:
                if type(event) is Raw:
                    self._gather([(place, event)], batch, found, depth + 1)
                    continue
                add_event(event)
                add_place(place)
                if keeps:
                    found.originals.append(original)

    def _unreadable(self, item: RawItem | None, key: bytes | None) -> ItemContents:
        """The events of a tombstone, or the refusal of a message that is empty or too large."""
        if item is not None:
            return [item if type(item) is Refused else Refused(TOO_LARGE if item else "the message is empty")]
        if (id := self._tombstone_id(key)) is None:
            return ()
        events = [EVENTS[self._kind](id, deleted=True), *(deletion("links", id) if self._links_posts else ())]
        return events + parent_deletion(self._kind, id) if self.join else events

    def _rename(self, contents: ItemContents) -> None:
        """Make each id a string, with the source's prefix."""
        prefix, fields_of = self._prefix, self._id_fields.get
        for event in contents:
            for name in fields_of(type(event), ()):  # type: ignore[arg-type]
                given = getattr(event, name)
                if type(given) is str:
                    if prefix and given:
                        setattr(event, name, prefix + given)
                elif type(given) is int:
                    setattr(event, name, prefix + id_text(given))
                elif given is not None:
                    raise BadRecordError(f"{name}: neither a string nor an integer")


def _encoded(events: Sequence[Any]) -> list[bytes]:
    try:
        return [event if type(event) is Refused else _encode(event) for event in events]
    except RecursionError as error:
        if len(events) == 1:
            return [Refused(cause_of(error))]
        return [_encoded([event])[0] for event in events]


def _with_original(value: bytes, original: bytes | None) -> bytes:
    if not (value and original):
        return value
    translation = Translation(value)
    translation.original = original
    return translation


def _items_or_refusal(item: RawItem | None, error: Exception) -> ItemContents:
    """No source's own shape is an array, so an array is a page of items."""
    if item and isinstance(error, msgspec.ValidationError) and bytes(item)[:16].lstrip().startswith(b"["):
        try:
            return _decode_items(item)
        except (ValueError, RecursionError) as deeper:
            error = deeper
    return [Refused(cause_of(error))]


def _readers(
    source: Source, kind: InputKind
) -> tuple[Callable[[RawItem], ItemContents], Callable[[bytes | None], str | None]]:
    """The function that gives an item's events, and the one that gives the id in a tombstone's key."""
    post_fields = source.fields.get("posts", {})
    if kind in PRESETS[source.format].kinds:
        if kind != "posts" and source.fields.get(kind):
            raise UsageError(f"on top of the preset {source.format}, only the fields of posts can be mapped")
        read = partial(importlib.import_module(f"moodwire.ingest.presets.{source.format}").read, kind)
        if kind == "posts" and post_fields:
            return partial(_overlaid, read, FieldMapping(kind, post_fields)), tombstone_id
        return read, tombstone_id
    mapping = ChangeMapping if is_debezium(source) else FieldMapping
    own = mapping(kind, source.fields.get(kind, {}))
    if kind != "links" or not source.links_posts:
        return own.events, own.tombstone_id
    posts = mapping("posts", post_fields)
    if kind in source.fields:
        return (lambda item: posts.links(item) + own.events(item)), own.tombstone_id
    return posts.links, posts.tombstone_id


def _overlaid(read: Callable[[RawItem], ItemContents], mapping: FieldMapping, item: RawItem) -> ItemContents:
    contents = read(item)
    for event in contents:
        if type(event) is PostEvent and not event.deleted:
            mapping.overlay(event, item)
    return contents
