"""Which posts are in which thread, for sources in which one message deletes a whole thread."""

import math
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field

from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import ON_ARRIVAL, EventRow, ThreadEvent, deletion

_THREAD_BYTES, _MEMBER_BYTES = 600, 100


@dataclass(slots=True)
class ForumThread:
    """`change` is the thread's last deletion or restoration."""

    members: dict[str, None] = field(default_factory=dict)
    change: ThreadEvent | None = None


class ThreadIndex:
    """It holds only ids, so it has no window. Beyond `memory` bytes, the thread idle for longest goes."""

    def __init__(self, kind: InputKind, memory: float = math.inf) -> None:
        self._kind, self.memory = kind, memory
        self.size = self.evicted = 0
        self._threads: OrderedDict[str, ForumThread] = OrderedDict()

    def __call__(self, rows: Iterable[EventRow]) -> list[EventRow]:
        """The rows, with the deletion of each post whose thread is deleted.

        A post's thread event must follow its other events.
        """
        result: list[EventRow] = []
        for row in rows:
            event, place, timestamp, _ = row
            if type(event) is not ThreadEvent:
                result.append(row)
                continue
            thread = self._note(event, timestamp)
            if thread.change and thread.change.deleted:
                for member in [event.member] if event.member else thread.members:
                    events = deletion(self._kind, member, thread.change.time)
                    result += [(each, place, timestamp, None) for each in events]
            elif thread.change and event.member:
                _outrank_deletion(result, event.member)
        return result

    def observe(self, rows: Iterable[EventRow]) -> None:
        """Take note of messages that another worker answers, or that were answered before a restart."""
        for event, _, timestamp, _ in rows:
            if type(event) is ThreadEvent:
                self._note(event, timestamp)

    def _note(self, event: ThreadEvent, timestamp: float) -> ForumThread:
        if (thread := self._threads.pop(event.id, None)) is None:
            thread, self.size = ForumThread(), self.size + _THREAD_BYTES
        if event.member is None:
            # Other workers' partitions are read out of step, so the timestamp tells the last change.
            if not thread.change or timestamp >= thread.change.updated:
                thread.change = ThreadEvent(event.id, None, event.time, timestamp, event.deleted)
        elif event.member not in thread.members:
            thread.members[event.member] = None
            self.size += _MEMBER_BYTES
        while self.size > self.memory and self._threads:
            self.size -= _THREAD_BYTES + _MEMBER_BYTES * len(self._threads.popitem(last=False)[1].members)
            self.evicted += 1
        self._threads[event.id] = thread
        return thread


def _outrank_deletion(rows: list[EventRow], member: str) -> None:
    """A post in a restored thread still has its old time, which would lose to the thread's deletion."""
    for event, *_ in reversed(rows):
        if str(getattr(event, "id", "")).partition("#")[0] != member:
            return
        event.updated = ON_ARRIVAL
