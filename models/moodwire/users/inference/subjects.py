"""Which subjects get a model, and which of the table's rows are about each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Bools, Hashes, Ints, Longs, kernel
from moodwire.users.inference.evidence import EvidenceRows
from moodwire.users.inference.summary import STANDING, PartitionSummary, Standings
from moodwire.users.table.events import EventKind, Rows, subjects_in
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.names import hashes_of, in_chunks

# One subject in one list of subjects. `target` is the number of the list's name, which may be used again.
_MEMBER = np.dtype([("target", "i4"), ("target_hash", "u8"), ("subject_hash", "u8"), ("score", "i2")])
_NO_SCORE = -(2**15)
_POST = int(EventKind.POST)


class SubjectTargets(NamedTuple):
    """The lists of subjects that have one subject, by their names' numbers, and its own score in each."""

    numbers: Ints
    scores: NDArray[np.int16]

    def rows_among(self, table: LinkTable, places: Ints, targets: Ints) -> EvidenceRows:
        """Of the posts and labels at these places, which have those targets, the ones on this subject."""
        about = np.zeros(table.names.capacity, np.bool_)
        about[self.numbers] = True
        places = places[chosen := about[targets]]
        scores = table.rows["score"][places]
        if (self.scores != _NO_SCORE).any():
            own = self.scores[self.numbers.searchsorted(targets[chosen])]
            scores = np.where(own == _NO_SCORE, scores, own)
        return EvidenceRows(table.rows, places, scores)


class SubjectRanking:
    """Chooses `limit` subjects: the `named` ones, those with labels, and then those with the most authors."""

    def __init__(self, named: Sequence[str], limit: int) -> None:
        self.chosen: dict[str, SubjectTargets] = {}
        """Those of the table's share, by name, in order. With no subject at all, there is `overall`."""
        self.left_out = 0
        self._named, self._limit = sorted(named), limit
        self._members: NDArray[Any] = np.zeros(0, _MEMBER)

    @property
    def size(self) -> int:
        """The bytes that this takes, with the copies that an update makes."""
        return 4 * self._members.nbytes

    def update(self, table: LinkTable, elsewhere: Sequence[PartitionSummary] = ()) -> None:
        """The subjects of the table's share compete with those `elsewhere`."""
        members = self._members = self._current_members(table)
        hashes, first, subject_of = np.unique(members["subject_hash"], return_index=True, return_inverse=True)
        others = np.flatnonzero(self._competes(table, hashes))
        count = len(self._named) + len(others) + sum(each.subject_count for each in elsewhere)
        self.left_out = max(count - self._limit, 0)
        if self.left_out:
            rivals = (np.frombuffer(each.standings, STANDING) for each in elsewhere)
            highest = self._highest(
                np.concatenate([self._standings(table, hashes, subject_of)[others], *rivals])
            )
            others = others[highest[highest < len(others)]]

        names = self._named[: self._limit]
        known = dict(zip(hashes_of(list(self.chosen)).tolist(), self.chosen, strict=True))
        for target, subject_hash in members[first[others]][["target", "subject_hash"]].tolist():
            if subject_hash not in known:
                listed = list(subjects_in(table.names.texts[target]))
                known |= zip(hashes_of(listed).tolist(), listed, strict=True)
            names.append(known[subject_hash])
        names = sorted(filter(table.share.has_subject, names if count else [OVERALL]))

        grouped = members[np.argsort(subject_of, kind="stable")]
        keys, wanted = grouped["subject_hash"].copy(), hashes_of(names)
        spans = map(slice, keys.searchsorted(wanted), keys.searchsorted(wanted, "right"))
        self.chosen = {
            name: SubjectTargets(grouped["target"][span].copy(), grouped["score"][span].copy())
            for name, span in zip(names, spans, strict=True)
        }

    def summaries(self, table: LinkTable, unlinked_users: bytes) -> dict[int, PartitionSummary]:
        """After an update: what the other shares need to know of each partition of the table's."""
        hashes, subject_of = np.unique(self._members["subject_hash"], return_inverse=True)
        standings = self._standings(table, hashes, subject_of)[self._competes(table, hashes)]
        partitions, stored_posts = table.share.partitions_of(standings["hash"]), self.stored_posts(table)
        summaries = {}
        for partition in table.share.partitions:
            own = standings[partitions == partition]
            highest = own[self._highest(own)].tobytes()
            summaries[partition] = PartitionSummary(
                len(own), highest, unlinked_users, stored_posts[partition]
            )
        return summaries

    def stored_posts(self, table: LinkTable) -> dict[int, int]:
        """After an update: how many posts each partition of the table's share stores."""
        firsts = self._members[np.diff(self._members["target"], prepend=-1) > 0]
        partitions = table.share.partitions_of(firsts["subject_hash"])
        counts = np.bincount(partitions, table.post_rows[firsts["target"]], table.share.count)
        return {partition: int(counts[partition]) for partition in table.share.partitions}

    def _competes(self, table: LinkTable, hashes: Hashes) -> Bools:
        return table.share.has(hashes) & ~np.isin(hashes, hashes_of(self._named))

    def _highest(self, standings: Standings) -> Longs:
        """The places of as many as there is room for. The last key counts most."""
        hashes = standings["hash"]
        keys = hashes, hashes != hashes_of([OVERALL]), -standings["posts"], -standings["authors"]
        return np.lexsort((*keys, ~standings["labelled"]))[: max(self._limit - len(self._named), 0)]

    def _current_members(self, table: LinkTable) -> NDArray[Any]:
        """In the order of their targets. Only the lists that are new are decoded."""
        unread, hashes, old = (table.post_rows | table.label_rows) > 0, table.names.hashes, self._members
        parts = [old[unread[old["target"]] & (hashes[old["target"]] == old["target_hash"])]]
        unread[parts[0]["target"]] = False
        for targets in in_chunks(np.flatnonzero(unread), 1000):
            lists = list(map(subjects_in, table.names.texts_of(targets)))
            new = np.zeros(sum(map(len, lists)), _MEMBER)
            new["target"] = np.repeat(targets, list(map(len, lists)))
            new["target_hash"] = hashes[new["target"]]
            new["subject_hash"] = hashes_of([name for each in lists for name in each])
            new["score"] = [
                _NO_SCORE if score is None else score for each in lists for score in each.values()
            ]
            parts.append(new)
        members = np.concatenate(parts)
        return members[np.argsort(members["target"], kind="stable")]

    def _standings(self, table: LinkTable, hashes: Hashes, subject_of: Longs) -> Standings:
        targets, standings = self._members["target"], np.zeros(len(hashes), STANDING)
        starts = np.bincount(targets + 1, minlength=table.names.capacity + 1).cumsum()
        standings["hash"] = hashes
        standings["authors"] = _count_authors(table.rows, starts, subject_of, len(hashes))
        standings["posts"] = np.bincount(subject_of, table.post_rows[targets])
        standings["labelled"] = np.bincount(subject_of, table.label_rows[targets]) > 0
        return standings


@kernel
def _count_authors(rows: Rows, starts: Longs, subject_of: Longs, subject_count: int) -> Ints:
    """Each subject's distinct authors. A target's subjects begin at `subject_of[starts[target]]`."""
    # Chain each author's posts, so that they can be visited together.
    latest, earlier = np.zeros(len(starts), np.int32), np.zeros(len(rows), np.int32)
    for place in range(len(rows)):
        if rows[place].kind == _POST:
            earlier[place], latest[rows[place].source] = latest[rows[place].source], place
    authors, last_author = np.zeros(subject_count, np.int32), np.zeros(subject_count, np.int32)
    for author in range(len(latest)):
        place = latest[author]
        while place:
            for member in range(starts[rows[place].target], starts[rows[place].target + 1]):
                authors[subject_of[member]] += last_author[subject_of[member]] != author
                last_author[subject_of[member]] = author
            place = earlier[place]
    return authors
