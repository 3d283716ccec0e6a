"""Field mappings: where a team's own messages keep each of our fields."""

from collections.abc import Callable, Mapping
from typing import Any

from moodwire.errors import BadRecordError, UsageError
from moodwire.ingest.definition import LINKING_FIELDS, InputKind
from moodwire.ingest.events import (
    EVENTS,
    Answered,
    Event,
    Item,
    Linked,
    Parent,
    Tie,
    Written,
    asked,
    links_of,
)
from moodwire.ingest.paths import Constant, Paths
from moodwire.messages.fields import MAX_TEXT_LENGTH, hashed_id

_REQUIRED = {"posts": ("text",), "links": ("source", "target"), "qa": ("answer",), "labels": ()}
_FALSE = (None, False, "", "0", "false", "False", "FALSE", "no")


def field_names(kind: InputKind) -> tuple[str, ...]:
    """What a mapping of that kind may name."""
    own = tuple(name for name in EVENTS[kind].__struct_fields__ if (kind, name) != ("links", "parent"))
    return (*own, *(LINKING_FIELDS if kind == "posts" else ()), "when")


def check_names(kind: InputKind, fields: Mapping[str, str]) -> None:
    for name in fields.keys() - field_names(kind):
        raise UsageError(f"fields.{kind}: {name!r} is none of {', '.join(field_names(kind))}")


def condition(place: str) -> tuple[str, Callable[[Any], bool]]:
    """`path` holds where its value is neither missing nor false, and `path=a|b` where it is one of those.

    >>> path, holds = condition("op=d|delete")
    >>> path, holds("d"), holds("u")
    ('op', True, False)
    """
    path, equals, choices = place.partition("=")
    if not equals:
        return path, lambda value: value not in _FALSE
    wanted = {choice.strip().lower() for choice in choices.split("|")}
    return path.strip(), lambda value: isinstance(value, str | int) and str(value).lower() in wanted


class FieldMapping:
    """Reads one kind of record. A field's place is a dotted path, `=` and a constant, or empty for none.

    A field that the mapping does not name is read under its own name.

    >>> mapping = FieldMapping("posts", {"text": "review.body", "format": "=html"})
    >>> [(post.text, post.format) for post in mapping.events(b'{"review": {"body": "Hi"}}')]
    [('Hi', 'html')]
    """

    def __init__(self, kind: InputKind, fields: Mapping[str, str]) -> None:
        check_names(kind, fields)
        self._kind, self._event, self._fields = kind, EVENTS[kind], fields
        places = dict(fields)
        self._tests = {}
        for name in ("deleted", "when"):
            if places.get(name) and not places[name].startswith("="):
                places[name], self._tests[name] = condition(places[name])
        taken = {place.split(".")[0] for place in places.values()}
        own = self._event.__struct_fields__
        paths = [places.get(name, "" if name in taken or name == "parent" else name) for name in own]
        self._size = len(own)
        if kind == "posts":
            paths += [places.get(name, "") for name in LINKING_FIELDS]
        self._paths = Paths([_path(place) for place in [*paths, places.get("when", "")]])
        self._when, self._deleted = self._tests.get("when"), self._tests.get("deleted")
        self._required = _REQUIRED[kind]

    def events(self, item: Item) -> list[Event]:
        values = self._paths(item)
        if self._when and not self._when(values[-1]):
            return []
        event = self._settled(values)
        if type(event) is Answered and "parent" in self._fields:
            return self._apart(event)
        for name in self._required:
            if getattr(event, name) is None and not event.deleted:
                raise BadRecordError(
                    f"{name} is missing; the mapping looks at {self._fields.get(name, name)}"
                )
        return [event]

    def links(self, item: Item) -> list[Event]:
        """The links of a post, and its author for the replies that name only the post."""
        values = self._paths(item)
        *_, reply_to, parent, mentions, when = values
        if self._when and not self._when(when):
            return []
        post = self._settled(values)
        assert isinstance(post, Written)
        if post.id is None:
            post.id = hashed_id((post.user, post.time, post.text))
        ties = [Tie("reply", reply_to, parent), *(Tie("mention", user) for user in _listed(mentions) or ())]
        links = links_of(post, ties, edited=post.updated not in (None, post.time))
        author = post.user if type(post.user) in (str, int) else None
        return [Parent(post.id, author), *links] if self._fields.get("parent") else links

    def overlay(self, post: Written, item: Item) -> None:
        """Replace the fields of a preset's post that the mapping names, where the item has them."""
        mapped = self._settled(self._paths(item))
        for name in self._fields.keys() & mapped.__struct_fields__:
            if (value := getattr(mapped, name)) is not None or not self._fields[name]:
                setattr(post, name, value)

    def _settled(self, values: tuple[Any, ...]) -> Event:
        event = self._event(*values[: self._size])
        if self._deleted:
            event.deleted = self._deleted(event.deleted) or None
        elif event.deleted == "true":
            event.deleted = True
        if type(event) is Written and event.subjects is not None:
            event.subjects = [str(name) if type(name) is int else name for name in _listed(event.subjects)]
        elif type(event) is Linked and event.deleted and event.source is event.target is None:
            event.type = None
        return event

    def _apart(self, event: Answered) -> list[Event]:
        """Where questions and answers come apart, a message with no answer is a question."""
        if event.deleted:
            return [Parent(event.id, deleted=True), event]
        if event.answer is not None:
            if event.id is None:
                event.id = hashed_id((event.user, event.time, event.parent, event.answer))
            return [event]
        id = event.id if event.parent is None else event.parent
        if id is None or not isinstance(event.question, str):
            raise BadRecordError("neither an answer, nor a question with an id")
        if len(event.question) > MAX_TEXT_LENGTH:
            raise BadRecordError(f"question: past the limit of {MAX_TEXT_LENGTH:,} characters")
        return [asked(id, event.question, event.format, event.updated or event.time)]


def _path(place: str) -> str | Constant:
    return Constant(place[1:] or None) if place[:1] in ("", "=") else place


def _listed(given: Any) -> Any:
    return given if given is None or isinstance(given, list) else [given]
