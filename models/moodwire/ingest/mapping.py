"""Field mappings, which say where a team's own messages keep each of our fields."""

from collections.abc import Callable, Mapping
from typing import Any

from moodwire.errors import BadRecordError, UsageError
from moodwire.ingest.definition import LINKING_FIELDS, InputKind
from moodwire.ingest.events import (
    EVENTS,
    LinkEvent,
    PairEvent,
    ParentEvent,
    PostEvent,
    RawItem,
    SourceEvent,
    links_of,
    question_event,
    reply_to,
)
from moodwire.ingest.paths import Constant, Paths
from moodwire.ingest.reading import tombstone_id
from moodwire.messages.fields import MAX_TEXT_LENGTH, hashed_id

_REQUIRED = {"posts": ("text",), "links": ("source", "target"), "qa": ("answer",), "labels": ()}
_FALSE = (None, False, "", "0", "false", "False", "FALSE", "no")


def field_names(kind: InputKind) -> tuple[str, ...]:
    """The fields that a mapping of that kind may name."""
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
        self._event, self._fields, self._required = EVENTS[kind], fields, _REQUIRED[kind]
        places = dict(fields)
        tests = {}
        for name in ("deleted", "when"):
            if places.get(name) and not places[name].startswith("="):
                places[name], tests[name] = condition(places[name])
        self._when, self._deleted = tests.get("when"), tests.get("deleted")
        taken = {self._first_step(place) for place in places.values()}
        own = self._event.__struct_fields__
        self._size = len(own)
        # The event's own fields come first, then the linking fields of a post, and then the condition.
        self._places = [places.get(name, "" if name in taken or name == "parent" else name) for name in own]
        self._places += [places.get(name, "") for name in (*LINKING_FIELDS, "when")]
        self._paths = self._reader(self._places)

    def events(self, item: RawItem) -> list[SourceEvent]:
        event, _ = self._read(item)
        if event is None:
            return []
        if type(event) is PairEvent and "parent" in self._fields:
            return _question_or_answer(event)
        for name in self._required:
            if getattr(event, name) is None and not event.deleted:
                place = self._fields.get(name, name)
                raise BadRecordError(f"{name} is missing; the mapping looks at {place}")
        return [event]

    def links(self, item: RawItem) -> list[SourceEvent]:
        """The links of a post, and its author for the replies that name only the post."""
        post, values = self._read(item)
        if not isinstance(post, PostEvent):
            return []
        answered, parent, mentions = values[self._size : self._size + len(LINKING_FIELDS)]
        if post.id is None:
            post.id = hashed_id((post.user, post.time, post.text))
        addressees = [reply_to(answered, parent), *(("mention", user, None) for user in _listed(mentions))]
        links = links_of(post, addressees, edited=self._is_edit(post, values))
        if not self._fields.get("parent"):
            return links
        author = post.user if type(post.user) in (str, int) and not post.deleted else None
        return [ParentEvent(post.id, author, post.time, post.updated, post.deleted), *links]

    def overlay(self, post: PostEvent, item: RawItem) -> None:
        """Replace the fields of a preset's post that the mapping names, where the item has them."""
        mapped = self._event_of(self._paths(item))
        for name in self._fields.keys() & mapped.__struct_fields__:
            if (value := getattr(mapped, name)) is not None or not self._fields[name]:
                setattr(post, name, value)

    def tombstone_id(self, key: bytes | None) -> str | None:
        """The id that a tombstone deletes, or None if it is to be skipped."""
        return tombstone_id(key, self._places[0].rpartition(".")[2])

    def _first_step(self, place: str) -> str:
        return place.partition(".")[0]

    def _reader(self, places: list[str]) -> Paths:
        return Paths([Constant(place[1:] or None) if place[:1] in ("", "=") else place for place in places])

    def _read(self, item: RawItem) -> tuple[SourceEvent | None, tuple[Any, ...]]:
        """An item's event, unless `when` skips it, and the values at all the places."""
        values = self._paths(item)
        return None if self._when and not self._when(values[-1]) else self._event_of(values), values

    def _is_edit(self, post: PostEvent, values: tuple[Any, ...]) -> bool:
        return post.updated not in (None, post.time)

    def _event_of(self, values: tuple[Any, ...]) -> SourceEvent:
        event = self._event(*values[: self._size])
        if self._deleted:
            event.deleted = self._deleted(event.deleted) or None
        elif event.deleted == "true":
            event.deleted = True
        if type(event) is PostEvent:
            if event.subjects is not None:
                event.subjects = [
                    str(name) if type(name) is int else name for name in _listed(event.subjects)
                ]
        elif type(event) is LinkEvent and event.deleted and event.source is event.target is None:
            event.type = None
        return event


def _question_or_answer(event: PairEvent) -> list[SourceEvent]:
    """Where questions and answers come in separate messages, one with no answer is a question."""
    if event.deleted:
        return [ParentEvent(event.id, deleted=True), event]
    if event.answer is not None:
        if event.id is None:
            event.id = hashed_id((event.user, event.time, event.parent, event.answer))
        return [event]
    id = event.id if event.parent is None else event.parent
    if id is None or not isinstance(event.question, str):
        raise BadRecordError("neither an answer, nor a question with an id")
    if len(event.question) > MAX_TEXT_LENGTH:
        raise BadRecordError(f"question: past the limit of {MAX_TEXT_LENGTH:,} characters")
    user = event.user if type(event.user) in (str, int) else None
    return [question_event(id, user, event.question, event.format, event.updated or event.time)]


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None else [given]
