"""Work on a stream of batches, spread over the cores. Much of it is Python, so it takes processes.

They are forked, and so share the models and kernels that are loaded. Where there is no fork, one core works.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from moodwire.cores import core_count, use_cores
from moodwire.errors import MoodwireError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# A short job is over before processes would pay. The first batch is not counted, since it loads the kernels.
_SECONDS_ALONE = 0.1
_WAITING_FOR_A_CORE = 3

_work: Callable[[Any], Any]


@contextmanager
def in_order(work: Callable[[Item], Outcome]) -> Iterator[Callable[[Item, Callable[[Outcome], None]], None]]:
    """Gives `submit(item, take)`. Each `take` gets its outcome as soon as those before it have had theirs."""
    cores, seconds = core_count() if hasattr(os, "fork") else 1, -float("inf")
    waiting: deque[Future[None]] = deque()
    pools: list[Executor] = []

    def submit(item: Item, take: Callable[[Outcome], None]) -> None:
        nonlocal seconds
        if cores == 1 or seconds < _SECONDS_ALONE:
            start = time.perf_counter()
            take(work(item))
            seconds = max(seconds + time.perf_counter() - start, 0)
            return
        if not pools:
            # Outcomes are taken in a thread, since this one may be waiting for a pipe's next line.
            pools.extend([_forked(work, cores), ThreadPoolExecutor(1)])
            for pool in pools:
                running.callback(pool.shutdown, cancel_futures=True)
        working = pools[0].submit(_do, item)
        waiting.append(pools[1].submit(lambda: take(working.result())))
        while waiting and (waiting[0].done() or len(waiting) > _WAITING_FOR_A_CORE * cores):
            waiting.popleft().result()

    with ExitStack() as running:
        try:
            yield submit
            for each in waiting:
                each.result()
        except BrokenExecutor:
            raise MoodwireError(
                "a helper process was killed, perhaps for want of memory; try --cores 1"
            ) from None


def _forked(work: Callable[[Any], Any], count: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(count, get_context("fork"), _begin, (work,))


def _begin(work: Callable[[Any], Any]) -> None:
    """Ctrl-C is the parent's to handle. However that ends, so does this."""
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
