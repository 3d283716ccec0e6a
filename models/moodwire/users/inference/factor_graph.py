"""One subject's factor graph under one set of link weights, and what its links say of each user.

The paper (Iyer, Chen, Sun and Xu) divides a link's factor by the number of neighbours and multiplies it by
PageRank. Here both are done symmetrically, which holds the couplings' spectral radius under 1. So
propagation has one fixed point, and reaches it from any start: a result never depends on what came before.
"""

import math

import numpy as np

from moodwire.numerics.dense import dot, times
from moodwire.numerics.kernels import Bools, Doubles, Floats
from moodwire.numerics.measures import ratio
from moodwire.numerics.record_index import grown
from moodwire.users.inference import calibration
from moodwire.users.inference.evidence import SubgraphEvidence
from moodwire.users.inference.graph import EDGE_GROUPS
from moodwire.users.inference.propagation import Beliefs, PropagationStats, propagate
from moodwire.users.inference.subgraph import Subgraph
from moodwire.users.inference.weights import USUAL_WEIGHTS, LinkWeights

_CONTRACTION = 0.95
# As if every user had one more link, to no one. It keeps a user's only link from counting as a sure one.
_SLACK = 0.25
_OWN_SHARE = 0.9
# The commoner sentiment's evidence is scaled down to weigh as much as the other's, but by no more than this.
_LEAST_BALANCE = 0.1
# A hub is soon sure of its sentiment, and from then on its own evidence adds nothing.
_MOST_MASS = 50
# With this many neighbours, their mean opinion counts for half.
_FEW_NEIGHBOURS = 3
# Opinions fade with each step from a seed user faster than their truth does, so faint ones are stretched.
_STRETCH = 5.0
# Seed users who all agree cannot show that links tell positive users from negative ones, so links then give
# at most these log-odds. The limit rises with the rarer sentiment's share of the evidence.
_UNANIMOUS_LOG_ODDS, _LIFT = 0.5, 100
# Updates stop where one could move a probability by about this much.
_PRECISION = 0.003
_COARSEST = 2e-3
_TINY = 1e-20


class FactorGraph:
    def __init__(self) -> None:
        self.beliefs = Beliefs.blank(0)
        self.weights = np.zeros(len(USUAL_WEIGHTS))
        self.strength: Floats = np.zeros(len(EDGE_GROUPS), np.float32)
        self.base_rate = 0.0
        self.log_odds: Floats = np.zeros(0, np.float32)
        """What its links say of each user, calibrated."""
        self._tolerance = _COARSEST

    def update(
        self, graph: Subgraph, relinked: Bools, evidence: SubgraphEvidence, links: LinkWeights
    ) -> PropagationStats:
        """Bring the beliefs up to date, working only where they are not."""
        self.beliefs = Beliefs(*(grown(array, len(relinked)) for array in self.beliefs))
        self.beliefs.pending[relinked] = np.inf
        self._set_weights(links.weights, _PRECISION * graph.adjacency.coarseness())
        stats = PropagationStats()
        while True:
            self._set_factors(graph, evidence.opinions)
            tolerance = self._tolerance
            stats = stats.then(propagate(graph.adjacency, self.strength, self.beliefs, tolerance))
            self._calibrate(graph, evidence, links.relevance)
            # How finely to work is known only once the beliefs are calibrated.
            if self._tolerance > 0.7 * tolerance or not stats.converged:
                return stats

    def _set_weights(self, weights: Doubles, precision: float) -> None:
        moved = np.abs(weights - self.weights).max() > precision * np.abs(weights).max()
        if moved or ((weights == 0) != (self.weights == 0)).any():
            self.weights = weights
            self.strength = (EDGE_GROUPS @ (weights * np.abs(weights))).astype(np.float32)
            self.beliefs.pending[:] = np.inf

    def _set_factors(self, graph: Subgraph, opinions: Floats) -> None:
        """Take up each factor that has moved by more than can be overlooked."""
        beliefs, weight, around = self.beliefs, graph.weight, _around(graph, self.weights**2)
        scale = np.sqrt(_CONTRACTION * weight / (around + _SLACK * weight + _TINY))
        own = np.arctanh(_OWN_SHARE * _balanced(opinions, np.minimum(np.sqrt(around * weight), _MOST_MASS)))
        moved = np.abs(own - beliefs.evidence) > self._tolerance
        moved |= np.abs(scale - beliefs.scale) > _PRECISION * graph.adjacency.coarseness() * scale
        moved |= beliefs.pending == np.inf
        np.copyto(beliefs.scale, scale, where=moved)
        np.copyto(beliefs.evidence, own, where=moved)
        beliefs.pending[moved] = np.inf

    def _calibrate(self, graph: Subgraph, evidence: SubgraphEvidence, relevance: float) -> None:
        """Fit the worth of the links on the seed users, whose messages leave out their own evidence."""
        degree, sample = graph.degree.astype(np.float32), evidence.sample
        coverage = degree / (degree + _FEW_NEIGHBOURS)
        mean_message = coverage * self.beliefs.incoming / (self.beliefs.total_coupling + _TINY)
        mean_message *= graph.share_inside
        # The size of a strong one, which is small where seed users are rare.
        squares = np.square(mean_message, dtype=np.float64)
        strong = max(math.sqrt(ratio(dot(squares, squares), squares.sum())), 1e-9)

        # A user's links are worth their mean weight, and what they carry is no surer than the seed users are.
        mean_weight = _around(graph, np.abs(self.weights))
        mean_weight /= _around(graph, USUAL_WEIGHTS[0] * (self.weights != 0)) + _TINY
        seeds = evidence.opinions[sample]
        worth = float(ratio(dot(seeds, seeds), np.abs(seeds).sum())) / math.asinh(_STRETCH)
        feature = worth * coverage * mean_weight * np.arcsinh(_STRETCH / strong * mean_message)

        posted = evidence.from_posts[sample] * np.abs(evidence.label[sample])
        self.base_rate, slope = calibration.fit(feature[sample], posted, seeds, calibration.LINKS)
        limit = _UNANIMOUS_LOG_ODDS + _LIFT * (1 - float(ratio(abs(seeds.sum()), np.abs(seeds).sum()))) / 2
        self.log_odds = limit * np.tanh(relevance * slope / limit * feature)
        steepest = relevance * slope * worth * _STRETCH / strong / 4
        tolerance = graph.adjacency.coarseness() * min(_PRECISION / (steepest + _TINY), _COARSEST)
        self._tolerance = max(tolerance, 1e-6)


def _around(graph: Subgraph, by_group: Doubles) -> Floats:
    """The weight of each user's neighbours, with each group of links counted so much."""
    sums = times(graph.neighbour_weights, by_group.astype(np.float32).reshape(-1, 1))[:, 0]
    # The sums are kept by adding changes, so rounding may leave one a little under 0.
    return np.asarray(np.maximum(sums, 0, out=sums))


def _balanced(opinions: Floats, mass: Floats) -> Floats:
    """Otherwise the commoner sentiment floods a dense graph. The base rate is put back in calibration."""
    positive, negative = np.maximum(opinions, 0), np.minimum(opinions, 0)
    for_it, against = dot(positive, mass), -dot(negative, mass)
    odds = (for_it + _TINY) / (against + _TINY)
    positive *= min(max(1 / odds, _LEAST_BALANCE), 1)
    negative *= min(max(odds, _LEAST_BALANCE), 1)
    return np.asarray(positive + negative)
