"""Spreading work over the machine's cores. Kernels run without the GIL, so threads will do.

How work is cut into parts must never depend on the number of cores, so that results do not.
"""

import operator
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")

_limit: int | None = None
_callers: ContextVar[tuple[threading.Event, ...]] = ContextVar("callers", default=())


def use_cores(count: int | None) -> None:
    """From now on use at most so many cores or, with None, all that this process may."""
    global _limit
    _limit = count
    core_count.cache_clear()
    _pool.cache_clear()


@cache
def core_count() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(allowed, _limit or allowed))


def on_all_cores(work: Callable[[Part], Outcome], parts: Iterable[Part]) -> list[Outcome]:
    """The outcome of each part, in order. A part may have parts of its own.

    The caller takes whatever no other thread has begun, so it never waits for a thread to come free.
    """
    if any(given_up.is_set() for given_up in _callers.get()):
        raise CancelledError
    waiting = list(parts)
    if len(waiting) < 2 or core_count() < 2:
        return list(map(work, waiting))
    given_up, pool = threading.Event(), _pool(os.getpid())
    callers = (*_callers.get(), given_up)

    def as_helper(part: Part) -> Outcome:
        _callers.set(callers)
        return work(part)

    futures = [pool.submit(as_helper, part) for part in waiting]
    try:
        own = {at: work(waiting[at]) for at in reversed(range(len(futures))) if futures[at].cancel()}
        return [own[at] if at in own else future.result() for at, future in enumerate(futures)]
    except BaseException:
        # So that Ctrl-C need not wait for a whole training in another thread.
        given_up.set()
        for future in futures:
            future.cancel()
        raise


def side_by_side(*tasks: Callable[[], Outcome]) -> list[Outcome]:
    return on_all_cores(operator.call, tasks)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not outlive a fork."""
    return ThreadPoolExecutor(core_count() - 1, "moodwire")
