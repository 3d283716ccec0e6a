"""Debezium's change events, which hold a table's row as it was `before` and `after` a change."""

import re
from collections.abc import Mapping
from typing import Any

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind, Source
from moodwire.ingest.events import PostEvent, RawItem, SourceEvent
from moodwire.ingest.mapping import FieldMapping
from moodwire.ingest.paths import Paths
from moodwire.ingest.reading import tombstone_id

_CHANGE_FIELDS = ["ts_us", "ts_ms", "op"]
# PostgreSQL leaves out a long text that an update did not change, and Debezium puts this in its place.
_UNCHANGED = "__debezium_unavailable_value"
_MOST_DELETIONS_REMEMBERED = 10_000

_is_in_event = re.compile(r"(before|after|source)\.|(op|ts_ms|ts_us)$").match


def is_debezium(source: Source) -> bool:
    """A mapping that takes its ids from `after`, and its deletions from `op`, can mean nothing else."""
    return source.format == "debezium" or any(
        fields.get("id", "").startswith("after.") and fields.get("deleted") == "op=d"
        for fields in source.fields.values()
    )


class ChangeMapping(FieldMapping):
    """A mapping whose places are a row's columns. A path may also start at the event, as `after.body` does.

    >>> mapping = ChangeMapping("posts", {"text": "body"})
    >>> mapping.events(b'{"before": {"id": 7}, "after": null, "op": "d", "ts_ms": 5}')[0].deleted
    True
    """

    def __init__(self, kind: InputKind, fields: Mapping[str, str]) -> None:
        super().__init__(kind, fields)
        self._before = self._reader([place.removeprefix("after.") for place in self._places], "before.")
        # A deleted row may have only its key, so only a condition on the event itself can be tested.
        when = self._places[-1].removeprefix("after.")
        self._tests_deletions = bool(_is_in_event(when))
        self._deleted_ids: set[str] = set()

    def tombstone_id(self, key: bytes | None) -> str | None:
        """A tombstone follows its deletion, with a later time that could outrank the row's next insertion."""
        try:
            id = tombstone_id(key, self._places[0].rpartition(".")[2], exact=True)
        except BadRecordError:
            return None  # The table's key is not our id, and only the deletion itself can be used.
        if id not in self._deleted_ids:
            return id
        self._deleted_ids.remove(id)
        return None

    def _first_step(self, place: str) -> str:
        return super()._first_step(place.removeprefix("after."))

    def _reader(self, places: list[str], row: str = "after.") -> Paths:
        whole = [place if place[:1] in ("", "=") or _is_in_event(place) else row + place for place in places]
        return super()._reader(whole + _CHANGE_FIELDS)

    def _read(self, item: RawItem) -> tuple[SourceEvent | None, tuple[Any, ...]]:
        values = self._paths(item)
        operation = values[-1]
        if operation == "d":
            return self._deletion(self._before(item)), values
        if operation not in ("c", "u", "r"):
            if operation == "m":  # A message that an application wrote to PostgreSQL's log.
                return None, values
            raise BadRecordError(
                "a truncation does not name the rows to delete"
                if operation == "t"
                else "not a Debezium change event"
            )
        if self._when and not self._when(values[-4]):
            return None, values
        event = self._event_of(values)
        texts = (getattr(event, name, None) for name in ("text", "question", "answer"))
        if operation == "u" and not event.deleted and _UNCHANGED in texts:
            return None, values
        if event.updated is None or "updated" not in self._fields:
            event.updated = values[-3] or values[-2]
        return event, values

    def _deletion(self, values: tuple[Any, ...]) -> SourceEvent | None:
        if self._when and self._tests_deletions and not self._when(values[-4]):
            return None
        event = self._event_of(values)
        event.deleted, event.time, event.updated = True, None, values[-3] or values[-2]
        if len(self._deleted_ids) >= _MOST_DELETIONS_REMEMBERED:
            self._deleted_ids.clear()
        self._deleted_ids.add(str(event.id))
        # The row's other columns may be blanks that stand in for values, and need not be valid.
        named = event.id is not None
        return self._event(event.id, None, None, event.updated, True) if named else event

    def _is_edit(self, post: PostEvent, values: tuple[Any, ...]) -> bool:
        return bool(values[-1] == "u")
