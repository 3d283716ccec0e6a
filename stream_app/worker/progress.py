"""Noticing that a role, or one of its background tasks, has stopped or is falling behind."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LAG_SAMPLE_SECONDS = 60
_RISES = 3
_LEAST_LAG = 1000


class Progress:
    """A task calls `report` whenever it finishes a step, or finds that it has nothing to do."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._reported_at = time.monotonic()
        self._allowance = 0.0

    def report(self, at: float | None = None) -> None:
        """Note progress now, or at an earlier time by the monotonic clock. Any thread may call this."""
        self._reported_at = max(self._reported_at, time.monotonic() if at is None else at)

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

    def __len__(self) -> int:
        return len(self._tasks)

    def restart(self) -> None:
        """Time every task from now. Waiting for absent brokers is no stall: a restart would not help."""
        for progress in self._tasks:
            progress.report()

    def stalled(self) -> list[str]:
        """The names of the tasks that have been silent for too long."""
        return sorted({each.name for each in self._tasks if each.silent_seconds > self._stall_seconds})


class LagTrend:
    """Looks at a role's lag once a minute."""

    def __init__(self) -> None:
        self._lag, self._sampled_at, self._rises = math.inf, -math.inf, 0

    def keeps_growing(self, lag: int, now: float) -> bool:
        """True once for every three minutes in a row in which a lag of over 1,000 messages has grown."""
        if now < self._sampled_at + _LAG_SAMPLE_SECONDS:
            return False
        self._rises = self._rises + 1 if lag > max(self._lag, _LEAST_LAG) else 0
        self._lag, self._sampled_at = lag, now
        return self._rises > 0 and self._rises % _RISES == 0
