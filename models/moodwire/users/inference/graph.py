"""Who is linked to whom: every user's neighbours in one pair of arrays, which all subjects share.

All links between two users make one edge. Its types are ten bits: five for the links that go out to
the neighbour, and five for those that come in.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.messages.links import LINK_TYPES
from moodwire.numerics.kernels import Bools, Floats, Ints, Longs, kernel
from moodwire.numerics.record_index import grown
from moodwire.users.table.events import Rows
from moodwire.users.table.link_table import TableChanges

EdgeTypes = NDArray[np.uint16]

TYPE_COUNT = len(LINK_TYPES)
OUTGOING = (1 << TYPE_COUNT) - 1
GROUPS = tuple(name for link in LINK_TYPES for name in (link, f"mutual {link}"))
"""The paper's groups of links, each with a weight of its own: every type, one way or both ways."""


def _groups_of_edges() -> Floats:
    bits = np.arange(1 << 2 * TYPE_COUNT)[:, None] >> np.arange(2 * TYPE_COUNT) & 1
    ways = bits[:, :TYPE_COUNT] + bits[:, TYPE_COUNT:]
    return np.stack([ways == 1, ways == 2], axis=2).reshape(-1, len(GROUPS)).astype(np.float32)


EDGE_GROUPS = _groups_of_edges()
"""`EDGE_GROUPS[types, group]` is 1 where an edge of those types has a link of that group."""

ENDORSING_GROUPS = np.array([name.split()[-1] in ("follow", "repost", "like") for name in GROUPS])
"""The groups that usually show agreement. A reply or a mention may as well be a complaint."""
ENDORSES = EDGE_GROUPS @ ENDORSING_GROUPS > 0
"""For each set of types, whether an edge of those types has a follow, a repost or a like."""

# An account that links to so many users, and to so many more than link to it, is taken for a bot.
_BOT_OUT_DEGREE, _BOT_RATIO = 1000, 10


class Edges(NamedTuple):
    users: Ints
    neighbours: Ints
    types: EdgeTypes


class Adjacency(NamedTuple):
    """A user's neighbours are `neighbours[start[user]:][:degree[user]]`, with their `types` alongside."""

    start: Longs
    degree: Ints
    neighbours: NDArray[np.uint32]
    types: EdgeTypes

    def edges(self, users: Ints | Longs, wanted: Bools) -> Edges:
        """These users' edges to wanted neighbours, user by user."""
        return Edges(*_edges(self, users.astype(np.int64, copy=False), wanted))

    def coarseness(self) -> float:
        """The share of its tolerances that an iteration may use: on a small graph, precision is cheap."""
        return min(max(len(self.neighbours) / 10_000_000, 0.05), 1)


class LinkGraph:
    """Each user has some room to spare, and moves to the end of the arrays on outgrowing it."""

    def __init__(self) -> None:
        self.adjacency = Adjacency(
            np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint32), np.zeros(0, np.uint16)
        )
        self.link_counts: Ints = np.zeros(0, np.int32)
        """Each user's distinct links, in and out."""
        self.is_bot: Bools = np.zeros(0, np.bool_)
        """The accounts whose links carry no sentiment, because they link to users indiscriminately."""
        self._degree, self._endorsing_degree = np.zeros((2, 0), np.int32)
        self._room: Ints = np.zeros(0, np.int32)
        self._end = 0

    def update(self, rows: Rows, changes: TableChanges) -> None:
        """Drop every edge between two relinked users, and make those edges again from the table's rows."""
        size, old = len(changes.relinked), self.adjacency
        self.adjacency = old._replace(start=grown(old.start, size), degree=grown(old.degree, size))
        self._room, self.link_counts = grown(self._room, size), grown(self.link_counts, size)
        users = np.flatnonzero(changes.relinked)
        _drop(self.adjacency, users, changes.relinked)
        kept = self.adjacency.degree[users]
        self._make_room(_needs(self.adjacency.degree, rows, changes.links))
        _append(self.adjacency, rows, changes.links)
        were_bots = grown(self.is_bot, size)
        self.is_bot = were_bots.copy()
        _combine(self.adjacency, users, kept, self.link_counts, self.is_bot)

        recounted = changes.relinked.copy()
        recounted[self.adjacency.edges(np.flatnonzero(self.is_bot != were_bots), ~recounted).neighbours] = (
            True
        )
        self._degree, self._endorsing_degree = grown(self._degree, size), grown(self._endorsing_degree, size)
        _count_neighbours(self.adjacency, recounted, self.is_bot, self._degree, self._endorsing_degree)

    def degree(self, all_types: bool) -> Ints:
        """Each user's neighbours, bots aside: all of them, or those joined by a follow, repost or like."""
        return self._degree if all_types else self._endorsing_degree

    def _make_room(self, needs: Ints) -> None:
        old = self.adjacency
        movers = np.flatnonzero(needs > self._room)
        if self._end + _with_spare(needs[movers]).sum() > len(old.neighbours):
            movers, self._end = np.arange(len(needs)), 0
            length = int(_with_spare(needs).sum()) * 3 // 2
            self.adjacency = old._replace(
                neighbours=np.zeros(length, np.uint32), types=np.zeros(length, np.uint16)
            )
        room = self._room[movers] = _with_spare(needs[movers])
        _move(old, self.adjacency, movers, self._end + np.cumsum(room) - room)
        self._end += int(room.sum())


def _with_spare(needs: Ints) -> Ints:
    return needs + (needs + 7) // 8


@kernel
def _drop(graph: Adjacency, users: Longs, dropped: Bools) -> None:
    start, degree, neighbours, types = graph
    for user in users:
        end = start[user]
        for edge in range(start[user], start[user] + degree[user]):
            if not dropped[neighbours[edge]]:
                neighbours[end], types[end] = neighbours[edge], types[edge]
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
            new.types[starts[index] + step] = old.types[old.start[user] + step]
        new.start[user] = starts[index]


@kernel
def _append(graph: Adjacency, rows: Rows, links: Ints) -> None:
    start, degree, neighbours, types = graph
    for place in links:
        source, target, bit = rows[place].source, rows[place].target, 1 << (rows[place].kind - 1)
        out, back = start[source] + degree[source], start[target] + degree[target]
        neighbours[out], types[out] = target, bit
        neighbours[back], types[back] = source, bit << TYPE_COUNT
        degree[source] += 1
        degree[target] += 1


@kernel
def _combine(graph: Adjacency, users: Longs, kept: Ints, link_counts: Ints, is_bot: Bools) -> None:
    """Combine the links that were just appended into one edge for each neighbour."""
    start, degree, neighbours, types = graph
    edge_to = np.zeros(len(degree), np.int64)
    for index, user in enumerate(users):
        first = end = start[user] + kept[index]
        for edge in range(first, start[user] + degree[user]):
            neighbour = neighbours[edge]
            earlier = edge_to[neighbour]
            if first <= earlier < end and neighbours[earlier] == neighbour:
                types[earlier] |= types[edge]
            else:
                neighbours[end], types[end], edge_to[neighbour] = neighbour, types[edge], end
                end += 1
        degree[user] = end - start[user]
        links = out_degree = in_degree = 0
        for bits in types[start[user] : end]:
            links += _LINKS_IN_EDGE[bits]
            out_degree += bits & OUTGOING > 0
            in_degree += bits > OUTGOING
        link_counts[user] = links
        is_bot[user] = out_degree > max(_BOT_OUT_DEGREE, _BOT_RATIO * in_degree)


@kernel
def _count_neighbours(graph: Adjacency, users: Bools, is_bot: Bools, total: Ints, endorsing: Ints) -> None:
    start, degree, neighbours, types = graph
    for user in np.flatnonzero(users):
        count = endorsing_count = 0
        for edge in range(start[user], start[user] + degree[user] * (not is_bot[user])):
            counts = not is_bot[neighbours[edge]]
            count += counts
            endorsing_count += counts & ENDORSES[types[edge]]
        total[user], endorsing[user] = count, endorsing_count


@kernel
def _edges(graph: Adjacency, users: Longs, wanted: Bools) -> tuple[Ints, Ints, EdgeTypes]:
    start, degree, neighbours, types = graph
    most = degree[users].sum()
    owners, others, found = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.uint16)
    count = 0
    for user in users:
        for edge in range(start[user], start[user] + degree[user]):
            owners[count], others[count], found[count] = user, neighbours[edge], types[edge]
            count += wanted[neighbours[edge]]
    return owners[:count], others[:count], found[:count]


_LINKS_IN_EDGE = np.bitwise_count(np.arange(len(EDGE_GROUPS)))
