"""From messages of links to events. Most links are alike, and are read a column at a time."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from moodwire.ingest.reading import Entry, Reader
from moodwire.ingest.versions import tiebreak_of
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.fields import (
    MAX_MESSAGE_BYTES,
    MAX_NAME_LENGTH,
    Time,
    hashed_id,
    id_text,
    unix_seconds,
)
from moodwire.messages.links import Link, LinkType
from moodwire.numerics.kernels import Doubles
from moodwire.users.table.events import LINK_KEYS, LINK_KINDS, ROW, Events, clock_flags, link_events
from moodwire.users.table.names import hashes_of, user_names

# So many links' objects stay in the processor's cache from one column to the next.
_LINKS_AT_A_TIME = 4096

_Id = (
    Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    | Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
)


class _OrdinaryLink(msgspec.Struct, kw_only=True, gc=False):
    """A `Link` that its types alone show to be sound. It has the same fields, and so the same tiebreak."""

    id: _Id | None = None
    user: None = None
    time: Time | None = None
    updated: None = None
    deleted: None = None
    source: _Id
    target: _Id
    type: LinkType


_decode, _encode = msgspec.json.Decoder(_OrdinaryLink).decode, msgspec.json.Encoder().encode
_read = Reader(Link)


class LinkBatch(NamedTuple):
    events: list[Events]
    refusals: list[Refusal]
    others: list[Entry[Link]]
    """Those that were read one by one, which include all deletions and erasures."""


def read_links(batch: Batch) -> LinkBatch:
    """The events and refusals that `Reader(Link)` and `link_events` give, in another order."""
    events, others = [], []
    for start in range(0, len(batch.values), _LINKS_AT_A_TIME):
        part = slice(start, start + _LINKS_AT_A_TIME)
        links, unusual = _decoded(batch.values[part])
        try:
            if links:
                events.append(_as_events(links, np.delete(np.array(batch.timestamps[part], float), unusual)))
        except ValueError:  # A time cannot be read.
            unusual = list(range(len(batch.values[part])))
        others += [start + place for place in unusual]
    if not others:
        return LinkBatch(events, [], [])
    columns: list[Any] = [
        [each[at] for at in others] for each in (batch.values, batch.keys, batch.timestamps)
    ]
    entries, refusals = _read(Batch(*columns))
    refusals = [Refusal(others[source], cause) for source, cause in refusals]
    return LinkBatch([*events, link_events(entries)], refusals, entries)


def _decoded(values: Sequence[bytes | None]) -> tuple[list[_OrdinaryLink], list[int]]:
    """The ordinary links, and the places of the other messages."""
    links, unusual = [], []
    for place, value in enumerate(values):
        try:
            if value and len(value) <= MAX_MESSAGE_BYTES:
                links.append(_decode(value))
            else:
                unusual.append(place)
        except (ValueError, RecursionError):
            unusual.append(place)
    return links, unusual


def _as_events(links: list[_OrdinaryLink], timestamps: Doubles) -> Events:
    count, rows = len(links), np.zeros(len(links), ROW)
    given = [link.source for link in links] + [link.target for link in links]
    names = user_names([name if type(name) is str else id_text(name) for name in given])
    if names != given:
        for link, source, target in zip(links, names[:count], names[count:], strict=True):
            link.source, link.target = source, target
    # Links without an id are rivals only if they are equal, so they need no tiebreak.
    if [link.id for link in links] != [None] * count:
        rows["tiebreak"] = np.fromiter(map(tiebreak_of, map(_encode, links)), np.uint32, count)
    texts = [
        hashed_id((link.source, link.target, link.type)) if link.id is None else f"{link.id}"
        for link in links
    ]
    if (times := [link.time for link in links]) != [None] * count:
        timestamps = np.minimum(
            timestamps, [np.inf if time is None else unix_seconds(time) for time in times]
        )
    rows["key"], rows["time"] = hashes_of(texts) ^ LINK_KEYS, timestamps
    rows["source"], rows["target"] = np.arange(2 * count).reshape(2, -1)
    rows["kind"] = np.frombuffer(bytes([LINK_KINDS[link.type] for link in links]), np.uint8)
    rows["flags"], hashes = clock_flags(timestamps), hashes_of(names)
    events, to_others = Events(rows, names, hashes), hashes[:count] != hashes[count:]
    return events if to_others.all() else events.part(to_others)
