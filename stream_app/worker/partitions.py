"""Running one task for each partition that the consumer group gives this worker."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from stream_app.worker.progress import Progress, Watchdog

_CHECK_SECONDS = 0.1


@dataclass
class OwnedPartition:
    """What a partition's task is told, and what it reports."""

    number: int
    progress: Progress
    """The task must report here, also while it is idle or recovering, or /healthz fails."""
    owned: bool = True
    """False during a rebalance, when the partition may be about to go to another worker."""
    ready: bool = False
    """The task sets this once it has recovered its state."""


PartitionTask = Callable[[OwnedPartition], Awaitable[None]]


class PartitionSupervisor:
    """A task outlives a rebalance that gives its partition back, and is cancelled after one that does not."""

    def __init__(
        self, name: str, work: PartitionTask, watchdog: Watchdog, rebalancing: Callable[[], bool]
    ) -> None:
        self._name, self._work, self._watchdog, self._rebalancing = name, work, watchdog, rebalancing
        self._assigned: set[int] = set()
        self._partitions: dict[int, OwnedPartition] = {}

    def assign(self, numbers: set[int]) -> None:
        self._assigned = numbers
        for number, partition in self._partitions.items():
            partition.owned = number in numbers

    def ready(self) -> bool:
        """Whether the task of every assigned partition has said that it is ready."""
        return self._assigned <= {number for number, each in self._partitions.items() if each.ready}

    async def run(self) -> None:
        """Start and cancel tasks until cancelled. A task's exception is raised here."""
        tasks: dict[int, asyncio.Task[None]] = {}
        try:
            while True:
                for number, task in list(tasks.items()):
                    if task.done():
                        task.result()
                    if number not in self._assigned and not self._rebalancing():
                        task.cancel()
                        await asyncio.wait([task])
                        del tasks[number]
                for number in self._assigned - tasks.keys():
                    tasks[number] = asyncio.create_task(self._run_one(number))
                await asyncio.sleep(_CHECK_SECONDS)
        finally:
            for task in tasks.values():
                task.cancel()

    async def _run_one(self, number: int) -> None:
        with self._watchdog.watch(self._name) as progress:
            self._partitions[number] = OwnedPartition(number, progress, number in self._assigned)
            try:
                await self._work(self._partitions[number])
            finally:
                del self._partitions[number]
