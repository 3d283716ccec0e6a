"""Joining replies to their parents' authors, and answers to their questions, in whichever order they come."""

import html
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from sys import getsizeof
from typing import Any, NamedTuple

from moodwire.ingest.events import EventRow, LinkEvent, PairEvent, ParentEvent, SourceEvent
from moodwire.messages.fields import MAX_TEXT_LENGTH, unix_seconds, user_name

ChildEvent = LinkEvent | PairEvent

# Escaping makes a character five at most, so a question cut to this still fits a text.
_QUESTION_LENGTH = MAX_TEXT_LENGTH // 8
# What Python takes for an entry, besides its texts.
_PARENT_BYTES, _CHILD_BYTES = 450, 1000
_CORRECTION_SECONDS = 0.001


class PendingChild(NamedTuple):
    """`ours` is false for a child that another worker answers."""

    seen_at: float
    timestamp: float
    event: ChildEvent
    size: int
    original: bytes | None
    ours: bool


class Join:
    """Remembers parents, and children whose parent has not come, for `window` seconds and in `memory` bytes.

    The window runs by this process's own clock, so no message's timestamp can end it early.
    """

    def __init__(
        self, window: float = math.inf, memory: float = math.inf, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.window, self.memory, self._clock = window, memory, clock
        self.size = 0
        self.evicted = 0
        """Counts the entries that were dropped within the window, for want of memory."""
        self.unjoined = 0
        """Counts the links that were dropped because their parent never came."""
        # Each entry starts as a PendingChild does. An erasure is an entry too, under the hash of its user.
        self._parents: OrderedDict[str | int, tuple[float, float, SourceEvent, int]] = OrderedDict()
        self._pending: OrderedDict[str, PendingChild] = OrderedDict()
        self._children: dict[str, dict[str, None]] = {}
        self._has_all_parents = self._has_erasures = False
        self._timestamp = 0.0

    def learn_ahead(self, rows: Iterable[EventRow]) -> None:
        """Learn the parents in a part of a file. All parts come here first, so no child has to wait.

        A reply was written before its parent was deleted, so deleted posts keep their authors here.
        """
        self._learn(rows, authors_stay=True)
        self._has_all_parents = True

    def __call__(self, rows: Sequence[EventRow]) -> list[EventRow]:
        """The rows with their children completed, and with the waiting children of their parents."""
        if not self._has_all_parents:
            self._learn(rows)
        joined: list[EventRow] = []
        children, pending = self._children, self._pending
        for row in rows:
            event = row[0]
            kind = type(event)
            if kind is ParentEvent:
                if event.id in children:
                    joined += self._release(event.id, row[1])
                continue
            if kind is LinkEvent or kind is PairEvent:
                if event.id in pending:
                    self._drop(event.id)
                if event.deleted:
                    self._note_erasure(event, row[2])
                elif event.parent is not None and not self._complete_or_hold(row):
                    continue
            joined.append(row)
        self._timestamp = rows[-1][2] if rows else self._timestamp
        self.trim()
        return joined

    def observe(self, rows: Sequence[EventRow]) -> None:
        """Take note of messages that another worker answers, or that were answered before a restart."""
        self._learn(rows)
        for event, _, timestamp, original in rows:
            if isinstance(event, ChildEvent):
                self._drop(event.id)
                if event.deleted:
                    self._note_erasure(event, timestamp)
                elif _needs_parent(event):
                    self._hold(event, timestamp, original, ours=False)
        self.trim()

    def erase(self, users: Iterable[int], versions: Iterable[float]) -> None:
        """Give no child these users' earlier names or questions. The users are given by `user_keys`."""
        pairs = zip(users, versions, strict=True)
        self._learn((ParentEvent(user, deleted=True), 0, version, None) for user, version in pairs)
        self._has_erasures = True

    def purge(self) -> None:
        """Drop all that is held of erased users. This looks at every entry."""
        if self._has_erasures:
            for id in self._erased(self._parents):
                self.size -= self._parents.pop(id)[3]
            for role in ("user", "source", "target"):
                for id in self._erased(self._pending, role):
                    self._drop(id)

    def trim(self) -> None:
        """Forget the oldest entries, until the rest are within the window and the memory."""
        earliest = self._clock() - self.window
        while self._parents or self._pending:
            parent, child = next(iter(self._parents.values()), None), next(iter(self._pending.values()), None)
            oldest: Any = parent if parent and not (child and child[0] <= parent[0]) else child
            if oldest[0] >= earliest:
                if self.size <= self.memory:
                    return
                # A backlog passes quickly, and what is a window older than the rest is no loss.
                self.evicted += oldest[1] >= self._timestamp - self.window
            if oldest is parent:
                self.size -= self._parents.popitem(last=False)[1][3]
            else:
                self._drop(oldest.event.id)
                lost = oldest.ours and _lacks_target(oldest.event)
                self.unjoined += lost and oldest.event.parent not in self._parents

    def _learn(self, rows: Iterable[EventRow], authors_stay: bool = False) -> None:
        """Note each parent, unless a later version of it is known. A deletion replaces its name and text."""
        parents, now, added = self._parents, self._clock(), 0
        for event, _, timestamp, _ in rows:
            if type(event) is not ParentEvent or (id := event.id) is None:
                continue
            size = _PARENT_BYTES + (len(id) if type(id) is str else 0)
            if type(event.user) is str:
                size += len(event.user)
            if event.question is not None:
                event.question = event.question[:_QUESTION_LENGTH]
                size += getsizeof(event.question)
            if known := parents.get(id):
                stays = authors_stay and event.deleted and getattr(known[2], "question", None) is None
                if stays or _outranks(known[2], known[1], event, timestamp):
                    continue
                added -= parents.pop(id)[3]
            parents[id] = now, timestamp, event, size
            added += size
        self.size += added

    def _complete_or_hold(self, row: EventRow) -> bool:
        """Say whether the child can be passed on now. Only a link with no target cannot."""
        child, _, timestamp, original = row
        if _needs_parent(child) and not self._complete(child):
            if self._has_all_parents:
                self.unjoined += _lacks_target(child)
            else:
                self._hold(child, timestamp, original, ours=True)
        return not _lacks_target(child)

    def _complete(self, child: ChildEvent) -> bool:
        """Give a child its target or its question, and say whether its parent is known."""
        known = self._parents.get(child.parent)
        if known is None:
            return False
        if self._has_erasures and self._erased({child.parent: known}):
            return True
        parent: Any = known[2]
        if isinstance(child, LinkEvent):
            child.target = parent.user
        elif parent.question and child.format in ("html", "markdown"):
            child.question = "<p>" + html.escape(parent.question, quote=False).replace("\n", "<br>") + "</p>"
        else:
            child.question = parent.question
        return True

    def _hold(self, child: ChildEvent, timestamp: float, original: bytes | None, ours: bool) -> None:
        text = child.answer if isinstance(child, PairEvent) else child.source
        size = _CHILD_BYTES + len(child.id) + len(child.parent) + getsizeof(text) + len(original or b"")
        self._pending[child.id] = PendingChild(self._clock(), timestamp, child, size, original, ours)
        self._children.setdefault(child.parent, {})[child.id] = None
        self.size += size

    def _drop(self, id: str) -> PendingChild | None:
        if pending := self._pending.pop(id, None):
            siblings = self._children[pending.event.parent]
            del siblings[id]
            if not siblings:
                del self._children[pending.event.parent]
            self.size -= pending.size
        return pending

    def _release(self, parent: str, place: int) -> list[EventRow]:
        """The children that waited for a parent, completed."""
        rows: list[EventRow] = []
        for pending in filter(None, map(self._drop, list(self._children[parent]))):
            child = pending.event
            given = child.target if isinstance(child, LinkEvent) else None
            self._complete(child)
            if isinstance(child, LinkEvent) and child.target in (None, given):
                continue
            timestamp = pending.timestamp
            if given is not None:  # The link was passed on with a misspelled target, and must replace that.
                child.updated = _version(child, timestamp) + _CORRECTION_SECONDS
                timestamp += _CORRECTION_SECONDS
            rows.append((child, place, timestamp, pending.original))
        return rows

    def _note_erasure(self, event: ChildEvent, timestamp: float) -> None:
        if type(event) is LinkEvent and event.user is not None and event.id is event.source is None:
            self.erase(_user_keys([event.user]), [_version(event, timestamp)])

    def _erased(self, entries: Any, role: str = "user") -> list[Any]:
        """The ids of the entries that name a user in that field, and are no later than the user's erasure."""
        users = {id: user for id, entry in entries.items() if (user := getattr(entry[2], role, None))}
        return [
            id
            for id, key in zip(users, _user_keys(users.values()), strict=True)
            if (erasure := self._parents.get(key)) and _version(entries[id][2], entries[id][1]) <= erasure[1]
        ]


def _needs_parent(child: ChildEvent) -> bool:
    return child.parent is not None and (isinstance(child, LinkEvent) or child.question is None)


def _lacks_target(child: ChildEvent) -> bool:
    return type(child) is LinkEvent and child.target is None


def _outranks(known: Any, known_timestamp: float, event: ParentEvent, timestamp: float) -> bool:
    if known.user == event.user and known.question == event.question and not known.deleted:
        return False
    ours, theirs = _version(known, known_timestamp), _version(event, timestamp)
    return ours > theirs or (ours == theirs and bool(known.deleted))


def _version(event: SourceEvent, timestamp: float) -> float:
    """An event with no usable time has its message's timestamp."""
    try:
        return min(unix_seconds(event.time if event.updated is None else event.updated), timestamp)
    except (TypeError, ValueError, OverflowError):
        return timestamp


def _user_keys(users: Iterable[Any]) -> list[int]:
    from moodwire.ingest.version_table import user_keys  # This loads numba, and few joins meet an erasure.

    keys: list[int] = user_keys(user_name(str(user)) for user in users).tolist()
    return keys
