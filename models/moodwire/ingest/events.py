"""What a source's message may say. An event is encoded as the native message of its kind.

Values are passed on as they came, and checked by whatever reads the native message.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from moodwire.ingest.definition import InputKind
from moodwire.messages.batch import Refused
from moodwire.messages.labels import LABEL_FIELDS

LINKS_OF_A_POST = 8
"""A deletion does not say whom its post named, so it takes back this many links, by their numbers."""

ON_ARRIVAL = 1e10
"""For a change that comes with no time. A time so far ahead is read as the message's timestamp."""


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    id: Any = None
    user: Any = None
    time: Any = None
    updated: Any = None
    deleted: Any = None


class Written(Event, gc=False):
    """A post."""

    text: Any = None
    format: Any = None
    subjects: Any = None


class Linked(Event, gc=False):
    """A link. With no `target`, it leads to the author of the post that `parent` names."""

    source: Any = None
    target: Any = None
    type: Any = None
    parent: Any = None


class Answered(Event, gc=False):
    """A Q&A pair. With no `question`, it answers the one that `parent` names."""

    question: Any = None
    answer: Any = None
    format: Any = None
    parent: Any = None


_LABEL_FIELDS = [(name, Any, None) for name in LABEL_FIELDS if name not in Event.__struct_fields__]
Labelled: Any = msgspec.defstruct("Labelled", _LABEL_FIELDS, bases=(Event,), gc=False)
"""A label of any kind."""


class Parent(Event, gc=False):
    """What a join remembers under `id`: a post's author as `user`, or a question's plain text."""

    question: str | None = None


EVENTS: dict[InputKind, type[Event]] = {"posts": Written, "links": Linked, "qa": Answered, "labels": Labelled}

Item = bytes | msgspec.Raw
Found = Sequence[Event | Refused | msgspec.Raw]
"""An item's events, and after them the items that it holds, as a page of an API does."""


class Tie(msgspec.Struct, gc=False):
    """Whom a post is addressed to: a user, or else the author of a parent post."""

    type: str
    target: Any = None
    parent: Any = None


def links_of(post: Written, ties: Iterable[Tie] = (), edited: bool = False) -> list[Event]:
    """A post's links, one for each user. An edit or a deletion takes back those that it no longer has."""
    events: list[Event] = []
    user = post.user
    named = [user]
    for tie in ties if user is not None and not post.deleted else ():
        target = tie.target
        if target not in named if target is not None else tie.parent is not None:
            named.append(target)
            id = f"{post.id}#{len(named) - 1}"
            parent = tie.parent if target is None else None
            events.append(Linked(id, None, post.time, post.updated, None, user, target, tie.type, parent))
            if len(named) > LINKS_OF_A_POST:
                break
    if edited or post.deleted:
        unused = range(len(events) + 1, LINKS_OF_A_POST + 1)
        events += [Linked(f"{post.id}#{number}", None, post.time, post.updated, True) for number in unused]
    return events


def deletion(kind: InputKind, id: Any, time: Any = None) -> list[Event]:
    """What takes back a post: its deletion, its answer's, or those of its links."""
    if kind == "links":
        return links_of(Written(id, time=time, deleted=True))
    return [EVENTS[kind](id, time=time, deleted=True)]


def erasure(kind: InputKind, user: Any, time: Any = None) -> list[Event]:
    """A closed account."""
    return [Linked(user=user, time=time, deleted=True)] if kind == "links" else []


def asked(id: Any, text: str, format: Any, updated: Any) -> Parent:
    """A question. Its markup is read now, so that a fault in it is never an answer's."""
    from moodwire.text.markup import plain_text

    return Parent(id, updated=updated, question=plain_text(text, format))


def items_of(item: Item) -> list[msgspec.Raw] | None:
    """The items of a JSON array, or None for anything else."""
    return _decode_items(item) if bytes(memoryview(item)[:16]).lstrip().startswith(b"[") else None


_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
