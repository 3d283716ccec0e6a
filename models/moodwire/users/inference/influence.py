"""PageRank, kept current as links change, and the weight that it gives each user."""

import numpy as np

from moodwire.numerics.kernels import Bools, Floats, kernel, vector_kernel
from moodwire.numerics.record_index import grown
from moodwire.users.inference.graph import EDGE_GROUPS, GROUPS, OUTGOING, Adjacency, LinkGraph

DAMPING = 0.85
_TOLERANCE = 2e-3
_GROUP_COUNT = len(GROUPS)


class Influence:
    """PageRank over the distinct directed links (Page, Brin, Motwani and Winograd 1999).

    `rank` solves rank = 0.15 + 0.85 * sum(rank / out-degree), and lets the rank of users who link to no one
    drain away. That keeps a change local, and differs from the usual PageRank only by a constant factor.

    The model gives each user a `weight`, which is rank ** `power`, or 0 for a bot.
    `neighbour_weights[user, group]` sums the weights of a user's neighbours in each group of links.
    """

    def __init__(self, power: float) -> None:
        self.power = power
        self.rank, self.weight, self._share, self._pending = np.zeros((4, 0), np.float32)
        self.neighbour_weights: Floats = np.zeros((0, _GROUP_COUNT), np.float32)

    def update(self, graph: LinkGraph, relinked: Bools) -> Bools:
        """Return the users whose links, weight or neighbours' weights have changed."""
        for name in ("rank", "weight", "neighbour_weights", "_share", "_pending"):
            setattr(self, name, grown(getattr(self, name), len(relinked)))
        self._pending[relinked | (self.rank == 0)] = np.inf
        tolerance = _TOLERANCE * graph.adjacency.coarseness()
        while _sweep(graph.adjacency, self.rank, self._share, self._pending, tolerance):
            pass
        weight = self.rank**self.power * ~graph.is_bot
        changed = np.abs(weight - self.weight) > tolerance * weight
        gain = np.where(changed, weight - self.weight, 0)
        np.copyto(self.weight, weight, where=changed)
        changed |= relinked
        _sum_neighbours(graph.adjacency, relinked, self.weight, gain, self.neighbour_weights, changed)
        return changed


@vector_kernel
def _sweep(graph: Adjacency, rank: Floats, share: Floats, pending: Floats, tolerance: float) -> int:
    """Recompute each rank that may have moved; `pending` bounds by how much. Return how many there were."""
    start, degree, all_neighbours, all_types = graph
    updated = 0
    for user in range(len(rank)):
        if pending[user] <= tolerance * rank[user]:
            continue
        neighbours = all_neighbours[start[user] : start[user] + degree[user]]
        types = all_types[start[user] : start[user] + degree[user]]
        received, out_degree = 0.0, 0
        for edge in range(len(types)):
            received += share[neighbours[edge]] * (types[edge] > OUTGOING)
            out_degree += types[edge] & OUTGOING > 0
        rank[user] = 1 - DAMPING + received
        new_share = np.float32(DAMPING * rank[user] / max(out_degree, 1))
        change, share[user], pending[user] = abs(new_share - share[user]), new_share, 0
        # A hub's links nearly all come in, and a test is cheaper than touching each of those neighbours.
        mostly_in = 8 * out_degree < len(types)
        for edge in range(len(types)):
            if not mostly_in or types[edge] & OUTGOING:
                pending[neighbours[edge]] += change * (types[edge] & OUTGOING > 0)
        updated += 1
    return updated


@kernel
def _sum_neighbours(
    graph: Adjacency, relinked: Bools, weight: Floats, gain: Floats, sums: Floats, changed: Bools
) -> None:
    """Make the sums of relinked users afresh, and add to the others' what their neighbours have gained."""
    start, degree, all_neighbours, all_types = graph
    by_types = np.zeros(len(EDGE_GROUPS))
    for user in range(len(weight)):
        if not (relinked[user] or gain[user]):
            continue
        neighbours = all_neighbours[start[user] : start[user] + degree[user]]
        types = all_types[start[user] : start[user] + degree[user]]
        if relinked[user]:
            for edge in range(len(types)):
                by_types[types[edge]] += weight[neighbours[edge]]
            sums[user] = 0
            for bits in types:
                if by_types[bits]:
                    for group in range(_GROUP_COUNT):
                        sums[user, group] += by_types[bits] * EDGE_GROUPS[bits, group]
                    by_types[bits] = 0
        if gain[user]:
            for edge in range(len(types)):
                if not relinked[neighbours[edge]]:
                    changed[neighbours[edge]] = True
                    for group in range(_GROUP_COUNT):
                        sums[neighbours[edge], group] += gain[user] * EDGE_GROUPS[types[edge], group]
