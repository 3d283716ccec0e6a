"""PageRank, kept current as links change, and how much of it each user is exposed to."""

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Floats, kernel, vector_kernel
from moodwire.numerics.record_index import grown
from moodwire.users.inference.graph import GROUPS, OUTGOING, TIE_GROUPS, Adjacency

DAMPING = 0.85
_TOLERANCE = 2e-3
_GROUP_COUNT = len(GROUPS)


class Influence:
    """PageRank over the distinct directed links (Page, Brin, Motwani and Winograd 1999).

    `rank` solves rank = 0.15 + 0.85 * sum(rank / out-degree), and lets the rank of users who link to no one
    drain away. That keeps a change local, and differs from the usual PageRank only by a constant factor.

    The model weighs a neighbour by its `voice`, which is rank ** `power`. `exposure[user, group]` sums the
    voices of a user's neighbours in each group of links.
    """

    def __init__(self, power: float) -> None:
        self.power = power
        self.rank, self.voice, self._share, self._pending = np.zeros((4, 0), np.float32)
        self.exposure: Floats = np.zeros((0, _GROUP_COUNT), np.float32)

    def update(self, graph: Adjacency, relinked: Bools) -> None:
        for name in ("rank", "voice", "exposure", "_share", "_pending"):
            setattr(self, name, grown(getattr(self, name), len(relinked)))
        self._pending[relinked | (self.rank == 0)] = np.inf
        tolerance = _TOLERANCE * graph.coarseness()
        while _sweep(graph, self.rank, self._share, self._pending, tolerance):
            pass
        voice = self.rank**self.power
        changed = np.abs(voice - self.voice) > tolerance * voice
        louder = np.where(changed, voice - self.voice, 0)
        np.copyto(self.voice, voice, where=changed)
        _expose(graph, relinked, self.voice, louder, self.exposure)

    def weighted(self, weights: Doubles) -> Floats:
        """Each user's exposure, summed over the groups by these weights."""
        return _weighted(self.exposure, weights.astype(np.float32))


@vector_kernel
def _weighted(exposure: Floats, weights: Floats) -> Floats:
    sums = np.empty(len(exposure), np.float32)
    for user in range(len(sums)):
        total = np.float32(0)
        for group in range(_GROUP_COUNT):
            total += exposure[user, group] * weights[group]
        sums[user] = total
    return sums


@vector_kernel
def _sweep(graph: Adjacency, rank: Floats, share: Floats, pending: Floats, tolerance: float) -> int:
    """Recompute each rank that may have moved; `pending` bounds by how much. Return how many there were."""
    start, degree, all_neighbours, all_ties = graph
    updated = 0
    for user in range(len(rank)):
        if pending[user] <= tolerance * rank[user]:
            continue
        neighbours = all_neighbours[start[user] : start[user] + degree[user]]
        ties = all_ties[start[user] : start[user] + degree[user]]
        received, out_degree = 0.0, 0
        for edge in range(len(ties)):
            received += share[neighbours[edge]] * (ties[edge] > OUTGOING)
            out_degree += ties[edge] & OUTGOING > 0
        rank[user] = 1 - DAMPING + received
        new_share = np.float32(DAMPING * rank[user] / max(out_degree, 1))
        change, share[user], pending[user] = abs(new_share - share[user]), new_share, 0
        # A hub's ties nearly all come in, and a test is cheaper than touching each of those neighbours.
        mostly_in = 8 * out_degree < len(ties)
        for edge in range(len(ties)):
            if not mostly_in or ties[edge] & OUTGOING:
                pending[neighbours[edge]] += change * (ties[edge] & OUTGOING > 0)
        updated += 1
    return updated


@kernel
def _expose(graph: Adjacency, relinked: Bools, voice: Floats, louder: Floats, exposure: Floats) -> None:
    """Sum the exposure of relinked users afresh, and pass on to the others by how much voices have grown."""
    start, degree, all_neighbours, all_ties = graph
    by_tie = np.zeros(len(TIE_GROUPS))
    for user in range(len(voice)):
        if not (relinked[user] or louder[user]):
            continue
        neighbours = all_neighbours[start[user] : start[user] + degree[user]]
        ties = all_ties[start[user] : start[user] + degree[user]]
        if relinked[user]:
            for edge in range(len(ties)):
                by_tie[ties[edge]] += voice[neighbours[edge]]
            exposure[user] = 0
            for tie in ties:
                if by_tie[tie]:
                    for group in range(_GROUP_COUNT):
                        exposure[user, group] += by_tie[tie] * TIE_GROUPS[tie, group]
                    by_tie[tie] = 0
        if louder[user]:
            for edge in range(len(ties)):
                if not relinked[neighbours[edge]]:
                    for group in range(_GROUP_COUNT):
                        exposure[neighbours[edge], group] += louder[user] * TIE_GROUPS[ties[edge], group]
