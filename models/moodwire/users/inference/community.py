"""A table of events, the graph that it implies, and a model of each subject, kept in step."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import repeat

import numpy as np

from moodwire.ingest.reading import from_python
from moodwire.messages.links import Link
from moodwire.messages.users import BASES, VERDICTS, UserLabel, UserResult
from moodwire.numerics.kernels import Bools, Floats, Ints, Longs
from moodwire.users.inference.calibration import verdicts
from moodwire.users.inference.graph import LinkGraph
from moodwire.users.inference.influence import DAMPING, Influence
from moodwire.users.inference.subgraph import Network
from moodwire.users.inference.subject_model import DECIMALS, Solution, SubjectModel, UserOptions, values_at
from moodwire.users.inference.subjects import SubjectRanking
from moodwire.users.inference.summary import PartitionSummary, distinct_count, sample_of
from moodwire.users.table.events import label_events, link_events
from moodwire.users.table.link_table import LinkTable, TableChanges

# A neighbour counts by the square root of its PageRank. With all of it, a few hubs drown out the rest.
_RANK_POWER = 0.5
# How far past its memory the models may take a table before an update stops to drop rows.
_MOST_OVERSHOOT = 1.25


class Community:
    """Add events to `table`, and call `update`. The results depend on the table's content alone.

    `named_subjects` always get a model. `max_subjects` do in all. Only the subjects of the table's share are
    worked out here.
    """

    def __init__(
        self,
        table: LinkTable,
        options: UserOptions | None = None,
        named_subjects: Sequence[str] = (),
        max_subjects: int = 100,
    ) -> None:
        self.table, self.options = table, options or UserOptions()
        self.graph = LinkGraph()
        self.influence = Influence(_RANK_POWER if self.options.pagerank else 0)
        self.ranking = SubjectRanking(named_subjects, max_subjects)
        self.subjects: dict[str, SubjectModel] = {}
        self.is_user: Bools = np.zeros(0, np.bool_)
        """For each name's number, whether it was that of a user at the last update."""
        self.user_count = 0
        """With the users whom only the other shares know, which may be an estimate."""
        self._elsewhere: Sequence[PartitionSummary] = ()
        self._unlinked_users = b""
        self._numbers: Ints = np.zeros(0, np.int32)
        self._mean_rank = 1.0
        table.relink_all()

    def update(self, elsewhere: Sequence[PartitionSummary] = ()) -> list[str]:
        """Take up what has changed in the table, and in the other shares. Return the subjects run again."""
        rerun: set[str] = set()
        finished, changed_elsewhere, self._elsewhere = False, elsewhere != self._elsewhere, elsewhere
        while not finished:
            self.table.trim()
            changes = self.table.changes()
            self._network = self._update_network(changes)
            if changes.authors.any() or changed_elsewhere or not self.ranking.chosen:
                self.ranking.update(self.table, elsewhere)
            finished = self._update_subjects(changes, rerun)
        return sorted(rerun & self.subjects.keys())

    def summaries(self) -> dict[int, PartitionSummary]:
        """After an update: what the other shares need for theirs."""
        return self.ranking.summaries(self.table, self._unlinked_users)

    def solution(self, name: str) -> Solution:
        """What lies behind a subject's results. It is worked out again, since little of it is kept."""
        model, unchanged = self.subjects[name], np.zeros_like(self.is_user)
        return model.update(replace(self._network, relinked=unchanged), model.belief_size)

    def influences(self, users: Ints | Longs) -> Floats:
        """PageRank, scaled so that the average user has 1."""
        return self.influence.rank[users] / self._mean_rank

    def results(self, name: str, users: Longs, now: datetime) -> list[UserResult]:
        model = self.subjects[name]
        positive = model.positive_of(users)
        columns = (
            self.table.names.texts_of(users),
            repeat(name),
            map(VERDICTS.__getitem__, (verdicts(positive) + 1).tolist()),
            positive.astype(np.float64).round(DECIMALS).tolist(),
            map(BASES.__getitem__, model.basis_of(users).tolist()),
            values_at(model.evidence.users, model.evidence.post_count, users, 0).tolist(),
            self.graph.link_counts[users].tolist(),
            self.influences(users).astype(np.float64).round(3).tolist(),
            repeat(now),
            repeat(self.options.version),
        )
        return list(map(UserResult, *columns))

    def _update_network(self, changes: TableChanges) -> Network:
        changed, hashes = changes.relinked, self.table.names.hashes
        if changed.any() or len(hashes) > len(self._numbers):
            self.graph.update(self.table.rows, changes)
            changed = self.influence.update(self.graph, changes.relinked)
        if len(hashes) > len(self._numbers):
            self._numbers = np.arange(len(hashes), dtype=np.int32)
        self.is_user = self.table.user_rows > 0
        count = self._count_users()
        return Network(self.graph, self.influence, hashes, self._numbers, count, changes.relinked, changed)

    def _count_users(self) -> int:
        """Return a count that may be an estimate, but is the same however the subjects are shared."""
        unlinked = self.table.names.hashes[self.is_user & (self.graph.link_counts == 0)]
        self._unlinked_users, here = sample_of(unlinked), int(np.count_nonzero(self.is_user))
        samples = [self._unlinked_users, *(each.unlinked_users for each in self._elsewhere)]
        estimate = here - len(unlinked) + distinct_count(samples)
        self.user_count = max(here, estimate) if self._elsewhere else here
        ranks = self.influence.rank[self.is_user].sum(dtype=np.float64) + (1 - DAMPING) * (
            self.user_count - here
        )
        self._mean_rank = float(ranks) / self.user_count if self.user_count else 1.0
        return estimate

    def _update_subjects(self, changes: TableChanges, rerun: set[str]) -> bool:
        """Stop early, and return False, if the table must shrink to make room for the models."""
        table, memory, network = self.table, self.table.memory, self._network
        chosen = self.ranking.chosen
        known, self.subjects = {name: self.subjects[name] for name in chosen.keys() & self.subjects}, {}
        # A subject that is new needs all of its posts and labels. The others need only those that changed.
        recent = changes.authors, changes.evidence, table.rows["target"][changes.evidence]
        everything = recent
        if len(known) < len(chosen):
            places = table.evidence_of(self.is_user)
            everything = self.is_user, places, table.rows["target"][places]

        table_size, size = max(table.size_in_use(), 1), self.ranking.size
        limit = max(memory.limit, memory.inherited)
        room_for_beliefs = max(limit / 4, (limit - table_size) / 2)
        solved: dict[bytes | None, SubjectModel] = {}
        for name, targets in chosen.items():
            is_new = name not in known
            authors, places, their_targets = everything if is_new else recent
            model = self.subjects[name] = SubjectModel(self.options) if is_new else known.pop(name)
            found = targets.rows_among(table, places, their_targets)
            if model.evidence.update(authors, found, network.hashes) or is_new or model.is_affected(network):
                fingerprint = model.evidence.fingerprint()
                if fingerprint is not None and fingerprint in solved:
                    model.take_results(solved[fingerprint])
                else:
                    model.update(network, room_for_beliefs)
                    solved[fingerprint] = model
                rerun.add(name)
            size, room_for_beliefs = size + model.size, room_for_beliefs - model.belief_size
            memory.subject_bytes, memory.subject_share = size, size / table_size
            if len(table) and table_size > _MOST_OVERSHOOT * memory.for_table:
                return False
        return True


def warm_up(options: UserOptions) -> None:
    """A run on a few users that reaches every kernel, so that none is compiled while real events wait."""
    links = [Link(source=source, target="b", type="follow") for source in "acd"]
    links += [Link(user="e", deleted=True)]
    labels = [
        UserLabel(user=user, subject=subject, sentiment="positive") for user in "bd" for subject in "xy"
    ]
    table = LinkTable(cap=7)
    table.add(link_events(from_python(Link, links)))
    table.add(label_events(from_python(UserLabel, labels)))
    Community(table, options, max_subjects=1).update()
