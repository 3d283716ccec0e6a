"""The subjects that one of several workers works out, and so the posts that its table needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moodwire.numerics.kernels import Bools, Hashes, Longs
from moodwire.users.table.events import EventKind, Events, subjects_in
from moodwire.users.table.names import hashes_of


@dataclass(frozen=True)
class SubjectShare:
    """Each subject belongs to one of `count` partitions, and this share has some of those."""

    partitions: frozenset[int] = frozenset({0})
    count: int = 1

    @property
    def is_whole(self) -> bool:
        return len(self.partitions) == self.count

    def partitions_of(self, subject_hashes: Hashes) -> Longs:
        return (subject_hashes % np.uint64(self.count)).astype(np.int64)

    def has(self, subject_hashes: Hashes) -> Bools:
        return np.isin(self.partitions_of(subject_hashes), list(self.partitions))

    def has_subject(self, name: str) -> bool:
        return self.is_whole or bool(self.has(hashes_of([name]))[0])

    def needs(self, events: Events) -> Bools:
        """Which of these are posts on any of its subjects, or are no posts."""
        return self._rows_with(events, lambda subjects: subjects, others=True)

    def stores(self, events: Events) -> Bools:
        """Which of these it writes when the stored table is written anew. Exactly one share writes each.

        A post goes with its first subject, and anything else with the first partition.
        """
        return self._rows_with(events, lambda subjects: subjects[:1], others=0 in self.partitions)

    def _rows_with(self, events: Events, deciding: Callable[[list[str]], list[str]], others: bool) -> Bools:
        chosen, is_post = np.full(len(events), others), events.rows["kind"] == EventKind.POST
        if not self.is_whole and is_post.any():
            targets, list_of_row = np.unique(events.rows["target"][is_post], return_inverse=True)
            lists = [deciding(list(subjects_in(events.names[target]))) for target in targets.tolist()]
            list_of_subject = np.repeat(np.arange(len(lists)), list(map(len, lists)))
            is_ours = self.has(hashes_of([name for each in lists for name in each]))
            chosen[is_post] = np.bincount(list_of_subject, is_ours, len(lists))[list_of_row] > 0
        return chosen
