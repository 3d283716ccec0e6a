"""What training minimises: minus the log likelihood of the labels, under a Gaussian prior.

States that no label fixes are summed out, so sentence labels and whole-answer labels are one case.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.dense import dot, row_products, times
from moodwire.numerics.hash_table import MISSING, Table, first_places
from moodwire.numerics.kernels import Bytes, Doubles, Floats, Hashes
from moodwire.numerics.sparse import Sparse
from moodwire.qa.bags import Bag, Observations, filled
from moodwire.qa.chain import ANY, Chains, Posterior, Runs
from moodwire.qa.crf import Crf, dense_keys

# A feature's curvature for each unit of its squared values, as it is for a label that is fairly sure.
_CURVATURE = 0.03
# The prior's spread for a feature that takes no side, and what each unit of log odds adds to that.
_EVEN_SPREAD, _SPREAD_BY_ODDS, _PSEUDO_COUNTS = 0.6, 0.5, 4.0
# The dense features count as one more template.
_DENSE = 255


class TrainingChains(NamedTuple):
    """Chains, the labels of their runs, and at each position how much its chain counts."""

    observed: Observations
    runs: Runs
    weights: Doubles
    dense: Floats | None = None
    """The encoder's features, with a row for each position."""


class Firmness(NamedTuple):
    """How many times more firmly the prior holds each of a feature's two weights.

    Transitions go with the first weight of the features that the base knows.
    """

    known: tuple[float, float]
    new: tuple[float, float]


@dataclass(frozen=True)
class _Dense:
    """A full matrix, with those methods of `Sparse` that an objective needs."""

    values: Floats

    def transposed(self) -> "_Dense":
        return _Dense(np.ascontiguousarray(self.values.T))

    def raised(self, power: int) -> "_Dense":
        return _Dense(self.values**power)

    def times(self, dense: Doubles) -> Doubles:
        return row_products(self.values, np.ascontiguousarray(dense.T, np.float32)).astype(np.float64)


Factors = list[Sparse | _Dense]
"""Matrices to multiply by, one after another."""


class Objective:
    """The paper's equation 7, over a point that holds the transition weights and then the features'.

    The prior is centred on `base`, whose features are all kept. A new one must occur `min_count` times.
    Each weight has its own variance, which is wider the rarer its feature is, as in TF-IDF, and the more
    that feature keeps to one side of the labels, as in naive Bayes.
    """

    def __init__(
        self,
        examples: TrainingChains,
        base: Crf,
        variance: float,
        min_count: int = 1,
        firmness: Firmness | None = None,
    ) -> None:
        self._examples, self._base, self._split = examples, base, len(base.transitions)
        bags, positions = examples.observed.bags, len(examples.weights)
        found = on_all_cores(lambda bag: _tally(bag, base, min_count), bags)
        if examples.dense is not None:
            found.append(_dense_tally(examples.dense.shape[1]))
        self._keys, counts, templates = map(np.concatenate, zip(*found, strict=True))
        table = Table(self._keys)
        self._matrices = on_all_cores(lambda bag: _factors(bag, table, positions), bags)
        if examples.dense is not None:
            self._matrices.append(_dense_factors(examples.dense, len(table)))
        self._transposed = [[matrix.transposed() for matrix in reversed(bag)] for bag in self._matrices]
        self._base_rows = base.table.find(self._keys)

        weights = np.pad(base.weights, ((0, 1), (0, 0)))[self._base_rows]
        self.centre = np.concatenate([base.transitions, weights.ravel()], dtype=np.float64)
        rarity = (1 + np.log(positions / counts).clip(0)) / (1 + np.log(positions))
        spreads = rarity[:, None] * (_EVEN_SPREAD + _SPREAD_BY_ODDS * abs(self._log_odds()))
        self._precisions = self._for_point(1.0, 1 / (variance * spreads**2))
        if firmness:
            by_weight = np.where(self._base_rows[:, None] == MISSING, firmness.new, firmness.known)
            self._precisions *= self._for_point(firmness.known[0], by_weight)
        squares = self._by_feature(np.ones((positions, 2)), power=2)
        self.curvatures = self._precisions + _CURVATURE * self._for_point(4.0 * positions, squares)
        """A rough diagonal of the Hessian, by which a trainer can size its steps."""
        owners = np.unique(templates, return_inverse=True)[1].repeat(2)
        self.templates = self._for_point(-1, owners).astype(np.int64)
        """The template that each weight belongs to, or -1 for a transition."""

    def cost(self, point: Doubles) -> float:
        return self._evaluate(point)[0]

    def __call__(self, point: Doubles) -> tuple[float, Doubles]:
        """The cost and its gradient (equation 8): what the model expects, less what the labels allow."""
        cost, gradient, free, labelled = self._evaluate(point)
        shape, split = self._base.shape, self._split
        gradient[:split] += np.einsum(
            "wlps,lps->w", shape.transitions, free.transitions - labelled.transitions
        )
        by_score = (
            times(free.states - labelled.states, shape.emissions.T.copy()) * self._examples.weights[:, None]
        )
        gradient[split:] += self._by_feature(by_score).ravel()
        return cost, gradient

    def crf(self, point: Doubles) -> Crf:
        """The base, with the point's weights in place of its own."""
        base, split = self._base, self._split
        untouched = np.ones(len(base.keys), np.bool_)
        untouched[self._base_rows[self._base_rows != MISSING]] = False
        keys = np.concatenate([self._keys, base.keys[untouched]])
        weights = np.concatenate([point[split:].reshape(-1, 2), base.weights[untouched]], dtype=np.float32)
        return Crf(base.shape, keys, weights, point[:split].astype(np.float32))

    def _evaluate(self, point: Doubles) -> tuple[float, Doubles, Posterior, Posterior]:
        chains = self._chains(point)
        free, labelled = chains.posterior(None, self._examples.weights), self._labelled(chains)
        offset = point - self.centre
        pull = self._precisions * offset
        penalty = dot(pull, offset) / 2
        return free.log_partition - labelled.log_partition + penalty, pull, free, labelled

    def _labelled(self, chains: Chains) -> Posterior:
        runs, weights = self._examples.runs, self._examples.weights
        if (path := self._only_path) is None:
            return chains.posterior(runs, weights)
        score = np.einsum("p,ps,ps->", weights, path.states, chains.emissions)
        return path._replace(log_partition=float(score + np.vdot(path.transitions, chains.transitions)))

    @cached_property
    def _only_path(self) -> Posterior | None:
        """Where the labels fix every state, as those of keywords do, it is the same at any point."""
        runs, weights, marks = self._examples.runs, self._examples.weights, self._base.shape.marks
        fixed = len(set(marks.tolist())) == len(marks) and runs.closes.all() and ANY not in runs.wanted
        return self._chains(self.centre).posterior(runs, weights) if fixed else None

    def _chains(self, point: Doubles) -> Chains:
        links = self._examples.observed.links
        scores = _product(self._matrices, point[self._split :].reshape(-1, 2))
        return self._base.shape.chains(scores, self._base.shape.moves(point[: self._split]), links)

    def _by_feature(self, by_position: Doubles, power: int = 1) -> Doubles:
        """Add up, for each feature, the positions where it occurs, each times its value to that power."""
        bags = self._transposed
        if power != 1:
            bags = [[matrix.raised(power) for matrix in bag] for bag in bags]
        return _product(bags, np.ascontiguousarray(by_position))

    def _log_odds(self) -> Doubles:
        """For each weight, how much likelier its feature makes the states that the weight speaks for."""
        emissions = self._base.shape.emissions
        states = self._chains(self.centre).posterior(self._examples.runs).states
        ayes, noes = (states @ (side(emissions, axis=1) == emissions.T) for side in (np.max, np.min))
        odds = (ayes.sum(axis=0) + 1) / (noes.sum(axis=0) + 1)
        with_ayes = self._by_feature(ayes, power=0) + _PSEUDO_COUNTS * odds / (1 + odds)
        with_noes = self._by_feature(noes, power=0) + _PSEUDO_COUNTS / (1 + odds)
        return np.asarray(np.log(with_ayes / with_noes / odds))

    def _for_point(self, for_transitions: float, for_weights: ArrayLike) -> Doubles:
        return np.append(np.full(self._split, for_transitions), for_weights)


def _product(bags: Sequence[Factors], dense: Doubles) -> Doubles:
    products = (reduce(lambda so_far, matrix: matrix.times(so_far), bag, dense) for bag in bags)
    return reduce(operator.iadd, products)


def _tally(bag: Bag, base: Crf, min_count: int) -> tuple[Hashes, Doubles, Bytes]:
    """The keys that are worth a weight, in the order of their templates, and how often each occurs."""
    templates, rows, keys, _ = filled(bag.entries)
    uses = np.bincount(first_places(keys), np.bincount(bag.sources, minlength=bag.size)[rows], len(keys))
    firsts = np.flatnonzero(uses)
    kept = firsts[(uses[firsts] >= min_count) | (base.table.find(keys[firsts]) != MISSING)]
    kept = kept[templates[kept].argsort(kind="stable")]
    return keys[kept], uses[kept].astype(np.float64), templates[kept]


def _dense_tally(width: int) -> tuple[Hashes, Doubles, Bytes]:
    """Each counts as occurring once, so that its scale alone sets its prior."""
    return dense_keys(width), np.ones(width), np.full(width, _DENSE, np.uint8)


def _dense_factors(features: Floats, weights: int) -> Factors:
    """Their weights come last."""
    width = features.shape[1]
    columns = np.arange(width)
    return [Sparse.of(columns, weights - width + columns, np.ones(width), (width, weights)), _Dense(features)]


def _factors(bag: Bag, table: Table, positions: int) -> Factors:
    """From the features' weights to the bag's rows, and on to the positions."""
    _, rows, keys, values = filled(bag.entries)
    columns = table.find(keys)
    known = (columns != MISSING) & (values != 0)
    sums = Sparse.of(rows[known], columns[known], values[known], (bag.size, len(table)))
    return [sums, Sparse.of(bag.positions, bag.sources, bag.amounts, (positions, bag.size))]
