"""A table of events, the graph that it implies, and a model of each subject, kept in step."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import repeat

import numpy as np

from moodwire.messages.users import BASES, OVERALL, VERDICTS, UserResult
from moodwire.numerics.kernels import Bools, Floats, Longs
from moodwire.users.inference.calibration import sides
from moodwire.users.inference.evidence import Statements
from moodwire.users.inference.graph import Graph
from moodwire.users.inference.influence import Influence
from moodwire.users.inference.options import Options
from moodwire.users.inference.subject import DECIMALS, Subject
from moodwire.users.table.events import subjects_in
from moodwire.users.table.link_table import LinkTable

# A neighbour counts by the square root of its PageRank. With all of it, a few hubs drown out the rest.
_VOICE_POWER = 0.5


@dataclass(frozen=True)
class Subjects:
    """Which subjects get a model: the `named` and the labelled ones, then those with the most posts.

    `wanted` then picks among them, for a process that needs only some.
    """

    named: Sequence[str] = ()
    limit: int = 100
    wanted: Callable[[str], bool] = lambda subject: True


class Community:
    """Add events to `table`, and call `update`. The results depend on the table's content alone."""

    def __init__(
        self, table: LinkTable, options: Options | None = None, choice: Subjects | None = None
    ) -> None:
        self.table, self.options, self.choice = table, options or Options(), choice or Subjects()
        self.graph = Graph()
        self.influence = Influence(_VOICE_POWER if self.options.pagerank else 0)
        self.subjects: dict[str, Subject] = {}
        self.subjects_left_out = 0
        self.is_user: Bools = np.zeros(0, np.bool_)
        """For each name's number, whether it was that of a user at the last update."""
        self._mean_rank = 1.0
        table.relink_all()

    def update(self) -> list[str]:
        """Take up what has changed in the table. Return the subjects that were run again."""
        table, hashes = self.table, self.table.names.hashes
        table.trim()
        chosen = self._choose_subjects()
        changes = table.changes()
        reshaped = changes.relinked.any() or len(hashes) > len(self.is_user)
        if reshaped:
            self.graph.update(table.rows, changes)
            self.influence.update(self.graph.adjacency, changes.relinked)
        self.is_user = table.user_rows > 0
        self._mean_rank = float(self.influence.rank[self.is_user].mean()) if self.is_user.any() else 1.0

        # A subject that is new to the model needs all that has been said on it; the others, only the news.
        known = self.subjects
        self.subjects = {name: known.get(name) or Subject(self.options) for name in chosen}
        news = changes.speakers, changes.statements
        everything = (
            news if chosen.keys() <= known.keys() else (self.is_user, table.statements_of(self.is_user))
        )
        rerun = []
        for name, subject in self.subjects.items():
            speakers, places = news if name in known else everything
            about = np.zeros(len(hashes), np.bool_)
            about[chosen[name]] = True
            if subject.evidence.update(speakers, Statements(table.rows, places, about), hashes) or reshaped:
                subject.update(self.graph, self.influence, changes.relinked, hashes)
                rerun.append(name)
        return rerun

    def influences(self, users: Longs) -> Floats:
        """PageRank, scaled so that the average user has 1."""
        return self.influence.rank[users] / self._mean_rank

    def results(self, name: str, users: Longs, now: datetime) -> list[UserResult]:
        subject = self.subjects[name]
        positive = subject.positive[users]
        columns = (
            map(self.table.names.texts.__getitem__, users.tolist()),
            repeat(name),
            map(VERDICTS.__getitem__, (sides(positive) + 1).tolist()),
            positive.astype(np.float64).round(DECIMALS).tolist(),
            map(BASES.__getitem__, subject.bases(users).tolist()),
            subject.evidence.post_count[users].tolist(),
            self.graph.link_counts[users].tolist(),
            self.influences(users).astype(np.float64).round(3).tolist(),
            repeat(now),
            repeat(self.options.version),
        )
        return list(map(UserResult, *columns))

    def _choose_subjects(self) -> dict[str, list[int]]:
        """Each subject to model, with the numbers of the names under which rows refer to it."""
        table = self.table
        targets: defaultdict[str, list[int]] = defaultdict(list, {name: [] for name in self.choice.named})
        posts: Counter[str] = Counter()
        labelled = set()
        for number in np.flatnonzero(table.post_rows | table.label_rows).tolist():
            for name in subjects_in(table.names.texts[number]):
                targets[name].append(number)
                posts[name] += int(table.post_rows[number])
                if table.label_rows[number]:
                    labelled.add(name)
        named = set(self.choice.named)
        ranked = sorted(
            targets, key=lambda name: (name not in named, name not in labelled, -posts[name], name)
        )
        self.subjects_left_out = max(len(ranked) - self.choice.limit, 0)
        kept = sorted(ranked[: self.choice.limit]) or [OVERALL]
        return {name: targets[name] for name in kept if self.choice.wanted(name)}
