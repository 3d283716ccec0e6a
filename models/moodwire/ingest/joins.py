"""Joining replies to their parents' authors, and answers to their questions, in whichever order they come."""

import html
import math
import sys
from collections import OrderedDict
from typing import Any, NamedTuple

from moodwire.ingest.events import Answered, Linked, Parent
from moodwire.messages.fields import MAX_TEXT_LENGTH, unix_seconds

Child = Linked | Answered

# Escaping makes a character five at most, so a question cut to this still fits a text.
_QUESTION_LENGTH = MAX_TEXT_LENGTH // 8
# What Python takes for an entry, besides its texts.
_PARENT_BYTES, _CHILD_BYTES = 300, 1000


class Waiting(NamedTuple):
    child: Child
    timestamp: float
    original: bytes | None
    size: int


class Join:
    """Remembers parents, and children whose parent has not come, for `window` seconds and in `memory` bytes.

    `evicted` counts what went early for want of memory.
    """

    def __init__(self, window: float = math.inf, memory: float = math.inf) -> None:
        self.window, self.memory = window, memory
        self.size = self.evicted = 0
        # Under each parent's id: when it came, its version, its author or its question, and its size.
        self._parents: OrderedDict[str, tuple[float, float, Any, int]] = OrderedDict()
        self.waiting: OrderedDict[str, Waiting] = OrderedDict()
        self._children: dict[str, dict[str, None]] = {}

    def learn(self, parent: Parent, timestamp: float) -> None:
        """Note a parent, unless a later version of it is known. Of a deleted one nothing is kept."""
        version = timestamp if parent.updated is None else unix_seconds(parent.updated)
        content, size = parent.user, _PARENT_BYTES + len(parent.id)
        if parent.question is not None:
            content = parent.question[:_QUESTION_LENGTH]
        if type(content) is str:
            size += content.__sizeof__()
        if known := self._parents.get(parent.id):
            if known[1] > version:
                return
            self.size -= self._parents.pop(parent.id)[3]
        self._parents[parent.id] = timestamp, version, content, size
        self.size += size

    def complete(self, child: Child) -> bool:
        """Give a child its target or its question, and say whether its parent is known."""
        known = self._parents.get(child.parent)
        if known is None:
            return False
        if isinstance(child, Linked):
            child.target = known[2]
        elif known[2] and child.format in ("html", "markdown"):
            child.question = "<p>" + html.escape(known[2], quote=False).replace("\n", "<br>") + "</p>"
        else:
            child.question = known[2]
        return True

    def hold(self, child: Child, timestamp: float, original: bytes | None) -> None:
        """Keep a child until its parent comes."""
        self.drop(child.id)
        text = child.answer if isinstance(child, Answered) else child.source
        size = _CHILD_BYTES + len(child.id) + len(child.parent) + sys.getsizeof(text) + len(original or b"")
        self.waiting[child.id] = Waiting(child, timestamp, original, size)
        self._children.setdefault(child.parent, {})[child.id] = None
        self.size += size

    def drop(self, id: str) -> Waiting | None:
        """Stop holding a child, such as one that was deleted or has a newer version."""
        if waiting := self.waiting.pop(id, None):
            siblings = self._children[waiting.child.parent]
            del siblings[id]
            if not siblings:
                del self._children[waiting.child.parent]
            self.size -= waiting.size
        return waiting

    def release(self, parent: str) -> list[Waiting]:
        """The children that waited for a parent, completed."""
        if parent not in self._children:
            return []
        dropped = map(self.drop, list(self._children[parent]))
        return [waiting for waiting in dropped if waiting and self.complete(waiting.child)]

    def trim(self, now: float) -> None:
        """Forget the oldest, until all that is left is within the window and the memory."""
        while self._parents or self.waiting:
            parent_came = next(iter(self._parents.values()))[0] if self._parents else math.inf
            child_came = next(iter(self.waiting.values())).timestamp if self.waiting else math.inf
            if min(parent_came, child_came) >= now - self.window:
                if self.size <= self.memory:
                    return
                self.evicted += 1
            if parent_came <= child_came:
                self.size -= self._parents.popitem(last=False)[1][3]
            else:
                self.drop(next(iter(self.waiting)))
