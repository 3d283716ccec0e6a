"""Noticing that a role, or one of its background tasks, has stopped making progress."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """A task calls `report` whenever it finishes a step, or finds that it has nothing to do."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._reported_at = time.monotonic()
        self._allowance = 0.0

    def report(self) -> None:
        """Any thread may call this."""
        self._reported_at = time.monotonic()

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Allow so much more time for one long step that cannot report, such as a training."""
        self.report()
        self._allowance += seconds
        try:
            yield
        finally:
            self.report()
            self._allowance -= seconds

    @property
    def silent_seconds(self) -> float:
        """The time since the last report, less what is allowed."""
        return time.monotonic() - self._reported_at - self._allowance


class Watchdog:
    """The tasks of one role that must keep reporting progress."""

    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._tasks: set[Progress] = set()

    @contextmanager
    def watch(self, name: str) -> Iterator[Progress]:
        """While the block runs, /healthz fails if it reports nothing for `stall_seconds`."""
        progress = Progress(name)
        self._tasks.add(progress)
        try:
            yield progress
        finally:
            self._tasks.discard(progress)

    def restart(self) -> None:
        """Time every task from now. Waiting for absent brokers is no stall: a restart would not help."""
        for progress in self._tasks:
            progress.report()

    def stalled(self) -> list[str]:
        """The names of the tasks that have been silent for too long."""
        return sorted({each.name for each in self._tasks if each.silent_seconds > self._stall_seconds})
