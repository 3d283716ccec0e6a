"""Spreading work over the machine's cores. Kernels run without the GIL, so threads will do.

How work is cut into parts must never depend on the number of cores, so that results do not.
"""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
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
    """Do the work for each part, and return the outcomes in order.

    The calling thread takes parts too, and other cores help only if they are free. Nested calls therefore
    never wait for a thread.
    """
    if any(cancelled.is_set() for cancelled in _callers.get()):
        raise CancelledError
    waiting = deque(enumerate(parts))
    if len(waiting) < 2 or core_count() < 2:
        return [work(part) for _, part in waiting]
    (pool, free), cancelled, outcomes = _pool(os.getpid()), threading.Event(), dict[int, Outcome]()
    callers, errors = (*_callers.get(), cancelled), list[BaseException]()

    def work_through() -> None:
        try:
            while not cancelled.is_set() and (taken := _next(waiting)):
                outcomes[taken[0]] = work(taken[1])
        except BaseException as error:
            errors.append(error)
            cancelled.set()

    def run_in_helper() -> None:
        try:
            _callers.set(callers)
            work_through()
        finally:
            free.release()

    helpers = [
        pool.submit(run_in_helper) for _ in range(min(len(waiting), core_count()) - 1) if free.acquire(False)
    ]
    work_through()
    free.release()  # The helpers' own parts may have this core while it waits for them.
    try:
        wait(helpers)
    finally:
        # Set also at Ctrl-C, which then need not wait for a whole training in another thread.
        cancelled.set()
        free.acquire()
    if errors:
        raise errors[0]
    return [outcomes[place] for place in range(len(outcomes))]


def in_parallel(*tasks: Callable[[], Outcome]) -> list[Outcome]:
    return on_all_cores(operator.call, tasks)


def _next(waiting: deque[Part]) -> Part | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


@cache
def _pool(process: int) -> tuple[ThreadPoolExecutor, threading.Semaphore]:
    """A pool of threads, and a count of the free cores. A forked process gets its own."""
    return ThreadPoolExecutor(4 * core_count(), "moodwire"), threading.Semaphore(core_count() - 1)
