"""The part of the graph that a subject's evidence reaches, so that a small subject costs little.

That part holds the users with evidence and their direct neighbours. It goes further out only as far as a
budget allows, which grows with the evidence. Where it would be a large share of all users, the subject
uses the whole graph, which all subjects share.
"""

from dataclasses import dataclass

import numpy as np

from moodwire.numerics.kernels import Bools, Floats, Hashes, Ints, Longs
from moodwire.users.inference.graph import ENDORSES, Adjacency, LinkGraph
from moodwire.users.inference.influence import Influence
from moodwire.users.table.names import NOBODY

# The budget, in users beyond the direct neighbours: so many, and so many more for each linked seed user.
_BUDGET, _BUDGET_PER_SEED_USER = 1000, 50
_MOST_STEPS_BEYOND_NEIGHBOURS = 3
# A subgraph is solved from cold each time, which costs about as much as a rerun of a graph this much larger.
_LARGEST_SHARE = 1 / 8


@dataclass(frozen=True)
class Subgraph:
    """The arrays run beside `users`, and `adjacency` refers to users by their places there."""

    users: Ints
    adjacency: Adjacency
    weight: Floats
    neighbour_weights: Floats
    hashes: Hashes
    degree: Ints
    """Each user's neighbours in the whole graph, by the links that may carry sentiment."""
    share_inside: Floats | float
    """The share of those that are in the subgraph. The others have no opinion."""


@dataclass(frozen=True)
class Network:
    """What all subjects share. `all_types` says whether replies and mentions count as links."""

    graph: LinkGraph
    influence: Influence
    hashes: Hashes
    numbers: Ints
    """Every name's number, in order."""
    user_count: int
    relinked: Bools
    """The users whose links have changed since the last update."""
    changed: Bools
    """Those, and the users whose weight or whose neighbours' weights have."""

    def needs_whole_graph(self, authors: Ints, seed_users: Ints, all_types: bool) -> bool:
        degree = self.graph.degree(all_types)[seed_users]
        return bool(len(authors) + degree.sum() + _budget(degree) >= _LARGEST_SHARE * self.user_count)

    def whole_graph(self, all_types: bool) -> Subgraph:
        weights, degree = (
            (self.influence.weight, self.influence.neighbour_weights),
            self.graph.degree(all_types),
        )
        return Subgraph(self.numbers, self.graph.adjacency, *weights, self.hashes, degree, 1.0)

    def around(self, authors: Ints, seed_users: Ints, all_types: bool) -> Subgraph:
        """The subgraph of these authors, and of the users whom the seed users among them reach."""
        degree, inside = self.graph.degree(all_types), np.zeros(len(self.numbers), np.bool_)
        inside[seed_users] = True
        budget = _budget(degree[seed_users])
        frontier = self._step(seed_users[degree[seed_users] > 0], inside, all_types)
        for _ in range(_MOST_STEPS_BEYOND_NEIGHBOURS):
            # Users with few neighbours go first. A hub's opinion hardly moves for one neighbour anyway.
            frontier = frontier[np.lexsort((self.hashes[frontier], degree[frontier]))]
            frontier = frontier[degree[frontier].cumsum() <= budget]
            budget -= int(degree[frontier].sum())
            frontier = self._step(frontier, inside, all_types)
        inside[NOBODY] = inside[authors] = True  # With `NOBODY`, no array is ever empty.
        return self._subgraph(inside, all_types)

    def _step(self, users: Ints, inside: Bools, all_types: bool) -> Ints:
        """Add these users' neighbours to `inside`, and return the ones that are new."""
        _, neighbours, types = self.graph.adjacency.edges(users, ~inside)
        new = np.unique(neighbours[(ENDORSES[types] | all_types) & ~self.graph.is_bot[neighbours]])
        inside[new] = True
        return new

    def _subgraph(self, inside: Bools, all_types: bool) -> Subgraph:
        users = np.flatnonzero(inside).astype(np.int32)
        degree = self.graph.degree(all_types)[users]
        owners, neighbours, types = self.graph.adjacency.edges(users[degree > 0], inside)
        kept = (ENDORSES[types] | all_types) & ~self.graph.is_bot[neighbours]
        counts: Longs = np.bincount(users.searchsorted(owners[kept]), minlength=len(users))
        places = users.searchsorted(neighbours[kept]).astype(np.uint32)
        adjacency = Adjacency(counts.cumsum() - counts, counts.astype(np.int32), places, types[kept])
        weights = self.influence.weight[users], self.influence.neighbour_weights[users]
        share_inside = (counts / np.maximum(degree, 1)).astype(np.float32)
        return Subgraph(users, adjacency, *weights, self.hashes[users], degree, share_inside)


def _budget(seed_degrees: Ints) -> int:
    return _BUDGET + _BUDGET_PER_SEED_USER * int(np.count_nonzero(seed_degrees))
