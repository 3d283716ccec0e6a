"""Spreading a stream of batches over the cores. Much of the work is Python, so it needs processes.

They are forked, and so share the loaded models and kernels. Where there is no fork, one core does it all.
"""

import math
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, Generic, TypeVar

from moodwire.errors import MoodwireError
from moodwire.numerics.cores import core_count, use_cores

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# A short job is over before processes would pay. The first batch is not counted, since it loads the kernels.
_SECONDS_ALONE = 0.1
_WAITING_FOR_A_CORE = 3

_work: Callable[[Any], Any]


class OrderedPool(Generic[Item, Outcome]):
    """Each `take` gets the outcome of its item as soon as those before it have had theirs."""

    def __init__(self, work: Callable[[Item], Outcome]) -> None:
        self._work, self._cores = work, core_count() if hasattr(os, "fork") else 1
        self._seconds, self._failed = -math.inf, False
        self._waiting: deque[Future[None]] = deque()
        self._pools: list[Executor] = []

    def submit(self, item: Item, take: Callable[[Outcome], None]) -> None:
        if self._cores == 1 or self._seconds < _SECONDS_ALONE:
            start = time.perf_counter()
            take(self._work(item))
            self._seconds = max(self._seconds + time.perf_counter() - start, 0)
            return
        # Outcomes are taken in a thread, since this one may be waiting for a pipe's next line.
        workers, taker = self._pools = self._pools or [
            _forked(self._work, self._cores),
            ThreadPoolExecutor(1),
        ]
        working = workers.submit(_do, item)
        self._waiting.append(taker.submit(self._take, working, take))
        self.settle(but=_WAITING_FOR_A_CORE * self._cores)

    def settle(self, but: int = 0) -> None:
        """Wait until all outcomes have been taken, or all but so many."""
        while self._waiting and (len(self._waiting) > but or self._waiting[0].done()):
            self._waiting[0].result()
            self._waiting.popleft()

    def _take(self, working: Future[Outcome], take: Callable[[Outcome], None]) -> None:
        """After one failure nothing more is taken, so that results have no gap."""
        if not self._failed:
            self._failed = True
            take(working.result())
            self._failed = False

    def close(self) -> None:
        for pool in reversed(self._pools):
            pool.shutdown(cancel_futures=True)


@contextmanager
def in_order(work: Callable[[Item], Outcome]) -> Iterator[OrderedPool[Item, Outcome]]:
    """What was submitted is finished even if the block raises, as it would be on one core."""
    with closing(OrderedPool(work)) as queue:
        try:
            try:
                yield queue
            except Exception:
                queue.settle()
                raise
            queue.settle()
        except BrokenExecutor:
            raise MoodwireError(
                "a helper process was killed, perhaps for want of memory; try --cores 1"
            ) from None


def _forked(work: Callable[[Any], Any], count: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(count, get_context("fork"), _begin, (work,))


def _begin(work: Callable[[Any], Any]) -> None:
    """Set up a helper process. It leaves Ctrl-C to its parent, and exits when the parent does."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    global _work
    _work = work
    use_cores(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _do(item: object) -> Any:
    return _work(item)
