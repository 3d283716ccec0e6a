"""One subject's factor graph under one set of link weights, and what its links say of each user.

The paper (Iyer, Chen, Sun and Xu) divides a link's factor by the number of neighbours and multiplies it by
PageRank. Here both are done symmetrically, which holds the couplings' spectral radius under 1. So
propagation has one fixed point, and reaches it from any start: a result never depends on what came before.
"""

import math

import numpy as np

from moodwire.numerics.dense import dot
from moodwire.numerics.kernels import Bools, Doubles, Floats
from moodwire.numerics.measures import ratio
from moodwire.numerics.record_index import grown
from moodwire.users.inference import calibration
from moodwire.users.inference.evidence import Evidence
from moodwire.users.inference.graph import TIE_GROUPS, Adjacency
from moodwire.users.inference.influence import Influence
from moodwire.users.inference.propagation import Beliefs, Run, propagate
from moodwire.users.inference.weights import USUAL_WEIGHTS, LinkWeights

_CONTRACTION = 0.95
# As if every user had one more link, to no one. It keeps a user's only link from counting as a sure one.
_SLACK = 0.25
_OWN_SHARE = 0.9
# The larger side's evidence is scaled down to weigh as much as the smaller's, but by no more than this.
_LEAST_BALANCE = 0.1
# A hub is soon sure of its side, and from then on its own evidence adds nothing.
_MOST_MASS = 50
# With this many neighbours, their mean opinion counts for half.
_FEW_NEIGHBOURS = 3
# Opinions fade with each step from an anchor faster than their truth does, so faint ones are stretched.
_STRETCH = 5.0
# Anchors of one side only cannot show that links tell the sides apart, so links then give at most these
# log-odds. The limit lifts with the other side's share of the evidence.
_ONE_SIDED_LOG_ODDS, _LIFT = 0.5, 100
# Updates stop where one could move a probability by about this much.
_PRECISION = 0.003
_COARSEST = 2e-3


class Field:
    def __init__(self) -> None:
        self.beliefs = Beliefs.blank(0)
        self.weights = np.zeros(len(USUAL_WEIGHTS))
        self.strength: Floats = np.zeros(len(TIE_GROUPS), np.float32)
        self.base_rate = 0.0
        self.log_odds: Floats = np.zeros(0, np.float32)
        """What its links say of each user, calibrated."""
        self._tolerance = _COARSEST

    def update(
        self, graph: Adjacency, influence: Influence, evidence: Evidence, opinions: Floats, links: LinkWeights
    ) -> Run:
        """Bring the beliefs up to date, working only where they are not."""
        run = Run()
        while True:
            self._set_factors(influence, opinions, links.weights, _PRECISION * graph.coarseness())
            tolerance = self._tolerance
            run = run.then(propagate(graph, self.strength, self.beliefs, tolerance))
            self._calibrate(graph, influence, evidence, opinions, links.relevance)
            # How finely to work is known only once the beliefs are calibrated.
            if self._tolerance > 0.7 * tolerance or not run.converged:
                return run

    def disturb(self, users: Bools) -> None:
        """Ask for an update of the users whose links have changed."""
        self.beliefs = Beliefs(*(grown(array, len(users)) for array in self.beliefs))
        self.beliefs.pending[users] = np.inf

    def _set_factors(
        self, influence: Influence, opinions: Floats, weights: Doubles, precision: float
    ) -> None:
        """Take up each factor that has moved by more than can be overlooked."""
        beliefs, tolerance = self.beliefs, self._tolerance
        if np.abs(weights - self.weights).max() > precision * np.abs(weights).max():
            self.weights = weights
            self.strength = (TIE_GROUPS @ (weights * np.abs(weights))).astype(np.float32)
            beliefs.pending[:] = np.inf
        voice, exposure = influence.voice, influence.weighted(self.weights**2)
        scale = np.sqrt(_CONTRACTION * voice / (exposure + _SLACK * voice))
        field = np.arctanh(
            _OWN_SHARE * _balanced(opinions, np.minimum(np.sqrt(exposure * voice), _MOST_MASS))
        )
        moved = np.abs(field - beliefs.field) > tolerance
        moved |= np.abs(scale - beliefs.scale) > precision * scale
        moved |= beliefs.pending == np.inf
        np.copyto(beliefs.scale, scale, where=moved)
        np.copyto(beliefs.field, field, where=moved)
        beliefs.pending[moved] = np.inf

    def _calibrate(
        self, graph: Adjacency, influence: Influence, evidence: Evidence, opinions: Floats, relevance: float
    ) -> None:
        """Fit the worth of the links on the anchors, whose messages leave out their own evidence."""
        degree = graph.degree.astype(np.float32)
        coverage = degree / (degree + _FEW_NEIGHBOURS)
        mean_message = coverage * self.beliefs.heard / (self.beliefs.reach + 1e-20)
        # The size of a strong one, which is small where anchors are rare.
        squares = np.square(mean_message, dtype=np.float64)
        strong = max(math.sqrt(ratio(dot(squares, squares), squares.sum())), 1e-9)

        # A user's links are worth their mean weight, and what they carry is no surer than the anchors are.
        mean_weight = influence.weighted(np.abs(self.weights))
        mean_weight /= influence.weighted(np.full(len(self.weights), USUAL_WEIGHTS[0])) + 1e-20
        anchors = opinions[evidence.sample]
        worth = float(ratio(dot(anchors, anchors), np.abs(anchors).sum())) / math.asinh(_STRETCH)
        feature = worth * coverage * mean_weight * np.arcsinh(_STRETCH / strong * mean_message)

        posted = evidence.from_posts()[evidence.sample] * np.abs(evidence.label[evidence.sample])
        self.base_rate, slope = calibration.fit(feature[evidence.sample], posted, anchors, calibration.LINKS)
        limit = (
            _ONE_SIDED_LOG_ODDS + _LIFT * (1 - float(ratio(abs(anchors.sum()), np.abs(anchors).sum()))) / 2
        )
        self.log_odds = limit * np.tanh(relevance * slope / limit * feature)
        steepest = relevance * slope * worth * _STRETCH / strong / 4
        self._tolerance = max(graph.coarseness() * min(_PRECISION / (steepest + 1e-20), _COARSEST), 1e-6)


def _balanced(opinions: Floats, mass: Floats) -> Floats:
    """Otherwise the side with more anchors floods a dense graph. The base rate is put back in calibration."""
    positive, negative = np.maximum(opinions, 0), np.minimum(opinions, 0)
    for_it, against = dot(positive, mass), -dot(negative, mass)
    odds = (for_it + 1e-20) / (against + 1e-20)
    positive *= min(max(1 / odds, _LEAST_BALANCE), 1)
    negative *= min(max(odds, _LEAST_BALANCE), 1)
    return np.asarray(positive + negative)
