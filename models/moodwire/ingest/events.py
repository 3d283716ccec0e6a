"""The events that a source's message can hold. Each is encoded as the native message of its kind.

Values are passed on as they came. Whatever reads the native message checks them.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from moodwire.ingest.definition import InputKind
from moodwire.messages.batch import Refused
from moodwire.messages.labels import LABEL_FIELDS
from moodwire.text.markup import plain_text

LINKS_OF_A_POST = 8
"""A deletion does not say whom its post named, so it takes back this many links, by their numbers."""

ON_ARRIVAL = 1e10
"""The version of a change that comes with no time. A time this far ahead becomes the message's timestamp."""


class SourceEvent(msgspec.Struct, omit_defaults=True, gc=False):
    id: Any = None
    user: Any = None
    time: Any = None
    updated: Any = None
    deleted: Any = None


class PostEvent(SourceEvent, gc=False):
    text: Any = None
    format: Any = None
    subjects: Any = None


class LinkEvent(SourceEvent, gc=False):
    """With a `parent`, the link leads to that parent's user, and to `target` only until a join finds one."""

    source: Any = None
    target: Any = None
    type: Any = None
    parent: Any = None


class PairEvent(SourceEvent, gc=False):
    """With no `question`, the pair answers the question that `parent` names."""

    question: Any = None
    answer: Any = None
    format: Any = None
    parent: Any = None


_label_fields = [(name, Any, None) for name in LABEL_FIELDS if name not in SourceEvent.__struct_fields__]
LabelEvent: Any = msgspec.defstruct("LabelEvent", _label_fields, bases=(SourceEvent,), gc=False)


class ParentEvent(SourceEvent, gc=False):
    """What a join remembers under `id`: a post's author as `user`, and a question's plain text."""

    question: str | None = None


class ThreadEvent(SourceEvent, gc=False):
    """The post `member` is in the thread `id`. With no member, the thread is deleted or restored."""

    member: str | None = None


EVENTS: dict[InputKind, type[SourceEvent]] = {
    "posts": PostEvent,
    "links": LinkEvent,
    "qa": PairEvent,
    "labels": LabelEvent,
}

RawItem = bytes | msgspec.Raw
"""A message's JSON, or that of one item within a message."""
ItemContents = Sequence[SourceEvent | Refused | msgspec.Raw]
"""An item's events, followed by the items that it holds, as a page of an API does."""
EventRow = tuple[Any, int, float, bytes | None]
"""An event or a refusal, its message's place and timestamp, and its item if fields are to be kept."""

Addressee = tuple[str, Any, Any]
"""Whom a post addresses, as the `type`, `target` and `parent` of a link."""


def links_of(
    post: PostEvent, addressees: Iterable[Addressee] = (), edited: bool = False
) -> list[SourceEvent]:
    """A post's links, one for each user. An edit or a deletion takes back those that it no longer has."""
    events: list[SourceEvent] = []
    user = post.user
    named = [user]
    for type, target, parent in addressees if user is not None and not post.deleted else ():
        if target not in named if target is not None else parent is not None:
            id = f"{post.id}#{len(named)}"
            events.append(LinkEvent(id, None, post.time, post.updated, None, user, target, type, parent))
            if len(named) == LINKS_OF_A_POST:
                break
            named.append(target)
    if edited or post.deleted:
        unused = range(len(events) + 1, LINKS_OF_A_POST + 1)
        events += [LinkEvent(f"{post.id}#{number}", None, post.time, post.updated, True) for number in unused]
    return events


def reply_to(user: Any, post: Any) -> Addressee:
    """A reply to a user or, where the source does not name one, to the author of a post."""
    return "reply", user, post if user is None else None


def typed_mention(name: str) -> Addressee:
    """A name that its writer may have typed in any letter case. A join corrects it by `spelling_of`."""
    return "mention", name, "@" + name.lower()


def spelling_of(post: PostEvent) -> list[ParentEvent]:
    """How the source spells the name of a post's author."""
    return [ParentEvent("@" + post.user.lower(), post.user, post.time)] if post.user else []


def deletion(kind: InputKind, id: Any, time: Any = None) -> list[SourceEvent]:
    """The events that take back a post: its own deletion, its answer's, or those of its links."""
    if kind == "links":
        return links_of(PostEvent(id, time=time, deleted=True))
    return [EVENTS[kind](id, time=time, deleted=True)]


def parent_deletion(kind: InputKind, id: Any, time: Any = None) -> list[SourceEvent]:
    """The event that makes a join forget a deleted post's author or question."""
    return [] if kind == "posts" else [ParentEvent(id, time=time, deleted=True)]


def erasure(kind: InputKind, user: Any, time: Any = None) -> list[SourceEvent]:
    """The event for a closed account."""
    return [LinkEvent(user=user, time=time, deleted=True)] if kind == "links" else []


def question_event(id: Any, user: Any, text: str, format: Any, updated: Any) -> ParentEvent:
    """The question's markup is read now, so that a fault in it never gets an answer refused."""
    return ParentEvent(id, user, updated=updated, question=plain_text(text, format))
