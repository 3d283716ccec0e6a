"""Who is linked to whom: every user's neighbours in one pair of arrays, which all subjects share.

The links of every type between two users are laid over one another as a *tie*: ten bits, five for the
types that go out to the neighbour and five for those that come in.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.messages.links import LINK_TYPES
from moodwire.numerics.kernels import Bools, Floats, Ints, Longs, kernel
from moodwire.numerics.record_index import grown
from moodwire.users.table.events import Rows
from moodwire.users.table.link_table import Changes

Ties = NDArray[np.uint16]

TYPES = len(LINK_TYPES)
OUTGOING = (1 << TYPES) - 1
GROUPS = tuple(name for link in LINK_TYPES for name in (link, f"mutual {link}"))
"""The paper's groups of links, each with a weight of its own: every type, one way or both ways."""


def _groups_of_ties() -> Floats:
    bits = np.arange(1 << 2 * TYPES)[:, None] >> np.arange(2 * TYPES) & 1
    ways = bits[:, :TYPES] + bits[:, TYPES:]
    return np.stack([ways == 1, ways == 2], axis=2).reshape(-1, len(GROUPS)).astype(np.float32)


TIE_GROUPS = _groups_of_ties()
"""`TIE_GROUPS[tie, group]` is 1 where the tie holds a link of that group."""


class Adjacency(NamedTuple):
    """A user's neighbours are `neighbours[start[user]:][:degree[user]]`, and their ties lie alongside."""

    start: Longs
    degree: Ints
    neighbours: NDArray[np.uint32]
    ties: Ties

    def coarseness(self) -> float:
        """The share of its tolerances that an iteration may use: on a small graph, precision is cheap."""
        return min(max(len(self.neighbours) / 10_000_000, 0.05), 1)


class Pairs(NamedTuple):
    users: Ints
    neighbours: Ints
    ties: Ties


class Graph:
    """Each user has some room to spare, and moves to the end of the arrays on outgrowing it."""

    def __init__(self) -> None:
        self.adjacency = Adjacency(
            np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint32), np.zeros(0, np.uint16)
        )
        self.link_counts: Ints = np.zeros(0, np.int32)
        """Each user's distinct links, in and out."""
        self._room: Ints = np.zeros(0, np.int32)
        self._end = 0

    def update(self, rows: Rows, changes: Changes) -> None:
        """Drop every tie between two relinked users, and lay those ties again from the table's rows."""
        size, old = len(changes.relinked), self.adjacency
        self.adjacency = old._replace(start=grown(old.start, size), degree=grown(old.degree, size))
        self._room, self.link_counts = grown(self._room, size), grown(self.link_counts, size)
        users = np.flatnonzero(changes.relinked)
        _drop(self.adjacency, users, changes.relinked)
        kept = self.adjacency.degree[users]
        self._make_room(_needs(self.adjacency.degree, rows, changes.links))
        _append(self.adjacency, rows, changes.links)
        _overlay(self.adjacency, users, kept, self.link_counts)

    def pairs(self, users: Longs, wanted: Bools) -> Pairs:
        """These users' ties to wanted neighbours."""
        return Pairs(*_pairs(self.adjacency, users, wanted))

    def _make_room(self, needs: Ints) -> None:
        old = self.adjacency
        movers = np.flatnonzero(needs > self._room)
        if self._end + _with_spare(needs[movers]).sum() > len(old.neighbours):
            movers, self._end = np.arange(len(needs)), 0
            length = int(_with_spare(needs).sum()) * 3 // 2
            self.adjacency = old._replace(
                neighbours=np.zeros(length, np.uint32), ties=np.zeros(length, np.uint16)
            )
        room = self._room[movers] = _with_spare(needs[movers])
        _move(old, self.adjacency, movers, self._end + np.cumsum(room) - room)
        self._end += int(room.sum())


def _with_spare(needs: Ints) -> Ints:
    return needs + (needs + 7) // 8


@kernel
def _drop(graph: Adjacency, users: Longs, dropped: Bools) -> None:
    start, degree, neighbours, ties = graph
    for user in users:
        end = start[user]
        for edge in range(start[user], start[user] + degree[user]):
            if not dropped[neighbours[edge]]:
                neighbours[end], ties[end] = neighbours[edge], ties[edge]
                end += 1
        degree[user] = end - start[user]


@kernel
def _needs(degree: Ints, rows: Rows, links: Ints) -> Ints:
    needs = degree.copy()
    for place in links:
        needs[rows[place].source] += 1
        needs[rows[place].target] += 1
    return needs


@kernel
def _move(old: Adjacency, new: Adjacency, users: Longs, starts: Longs) -> None:
    for index, user in enumerate(users):
        for step in range(old.degree[user]):
            new.neighbours[starts[index] + step] = old.neighbours[old.start[user] + step]
            new.ties[starts[index] + step] = old.ties[old.start[user] + step]
        new.start[user] = starts[index]


@kernel
def _append(graph: Adjacency, rows: Rows, links: Ints) -> None:
    start, degree, neighbours, ties = graph
    for place in links:
        source, target, bit = rows[place].source, rows[place].target, 1 << (rows[place].kind - 1)
        out, back = start[source] + degree[source], start[target] + degree[target]
        neighbours[out], ties[out] = target, bit
        neighbours[back], ties[back] = source, bit << TYPES
        degree[source] += 1
        degree[target] += 1


@kernel
def _overlay(graph: Adjacency, users: Longs, kept: Ints, link_counts: Ints) -> None:
    """Fold the links that were just appended into one tie for each neighbour."""
    start, degree, neighbours, ties = graph
    edge_to = np.zeros(len(degree), np.int64)
    for index, user in enumerate(users):
        first = end = start[user] + kept[index]
        for edge in range(first, start[user] + degree[user]):
            neighbour = neighbours[edge]
            earlier = edge_to[neighbour]
            if first <= earlier < end and neighbours[earlier] == neighbour:
                ties[earlier] |= ties[edge]
            else:
                neighbours[end], ties[end], edge_to[neighbour] = neighbour, ties[edge], end
                end += 1
        degree[user] = end - start[user]
        count = 0
        for tie in ties[start[user] : end]:
            count += _LINKS_IN_TIE[tie]
        link_counts[user] = count


@kernel
def _pairs(graph: Adjacency, users: Longs, wanted: Bools) -> tuple[Ints, Ints, Ties]:
    start, degree, neighbours, ties = graph
    most = degree[users].sum()
    owners, others, found = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.uint16)
    count = 0
    for user in users:
        for edge in range(start[user], start[user] + degree[user]):
            owners[count], others[count], found[count] = user, neighbours[edge], ties[edge]
            count += wanted[neighbours[edge]]
    return owners[:count], others[:count], found[:count]


_LINKS_IN_TIE = np.bitwise_count(np.arange(len(TIE_GROUPS)))
