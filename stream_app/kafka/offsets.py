"""Which offsets may be committed: those before the first one whose batch is not finished.

Faust's own bookkeeping counts single offsets. It commits too little across the gaps that transactions
and compaction leave, and too much when acknowledgements come out of order.
"""

import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Partition = TypeVar("Partition", bound=Hashable)


@dataclass
class _PartitionOffsets:
    safe: int
    fetched: int
    committed: int | None = None
    finished: list[tuple[int, int]] = field(default_factory=list)


class OffsetTracker(Generic[Partition]):
    """The offsets of one assignment. The fetching thread and the agents both write to it."""

    def __init__(self) -> None:
        self._partitions: dict[Partition, _PartitionOffsets] = {}
        self._lock = threading.Lock()
        self.closing = False
        """Whether a rebalance or a shutdown has begun. No further batch is started then."""
        self.revoked = False
        """Whether the partitions may be another worker's by now. Nothing is committed then."""

    def open(self, partition: Partition, position: int) -> None:
        """Note where reading starts, unless it has begun."""
        with self._lock:
            self._partitions.setdefault(partition, _PartitionOffsets(position, position))

    def fetch(self, partition: Partition, start: int, end: int) -> tuple[int, int]:
        """Note that offsets were fetched, and give the range to `finish` when they are dealt with."""
        with self._lock:
            offsets = self._partitions.setdefault(partition, _PartitionOffsets(start, start))
            # A jump ahead is over messages that retention removed; a jump back is a log that was cut short.
            start = min(start, offsets.fetched)
            offsets.safe = min(offsets.safe, start)
            offsets.fetched = end
        return start, end

    def finish(self, partition: Partition, start: int, end: int) -> None:
        with self._lock:
            offsets = self._partitions[partition]
            offsets.finished = sorted([*offsets.finished, (start, end)])
            while offsets.finished and offsets.finished[0][0] <= offsets.safe:
                offsets.safe = max(offsets.safe, offsets.finished.pop(0)[1])

    def safe(self) -> dict[Partition, int]:
        """For each partition, the offset before which all is finished."""
        with self._lock:
            return {partition: offsets.safe for partition, offsets in self._partitions.items()}

    def to_commit(self) -> dict[Partition, int]:
        """The safe offsets that the brokers do not have yet."""
        if self.revoked:
            return {}
        with self._lock:
            return {key: each.safe for key, each in self._partitions.items() if each.safe != each.committed}

    def confirm(self, committed: Mapping[Partition, int]) -> None:
        """Note a commit that the brokers took, which they do only from the partitions' owner."""
        with self._lock:
            for partition, offset in committed.items():
                self._partitions[partition].committed = offset
