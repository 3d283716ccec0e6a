"""What training minimises: minus the log likelihood of the labels, under a Gaussian prior.

States that no label fixes are summed out, so sentence labels and whole-answer labels are one case.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moodwire.kernels import Doubles, Floats, Hashes, Ints
from moodwire.qa.chain import Chains, Posterior, Runs
from moodwire.qa.crf import Bag, Crf, Features, Observations, Shares, add_rows
from moodwire.text.table import MISSING, Table

# A feature's curvature for each unit of its squared values, as it is for a label that is fairly sure.
_CURVATURE = 0.03
# The prior's spread for a feature that takes no side, and what each unit of log odds adds to that.
_EVEN_SPREAD, _SPREAD_BY_ODDS, _PSEUDO_COUNTS = 0.6, 0.5, 4.0


class Examples(NamedTuple):
    """Chains, the labels of their runs, and at each position how much its chain counts."""

    observed: Observations
    runs: Runs
    weights: Doubles


class Firmness(NamedTuple):
    """How many times more firmly the prior holds each of a feature's two weights.

    Transitions go with the first weight of the features that the base knows.
    """

    known: tuple[float, float]
    new: tuple[float, float]


class _Matrix(NamedTuple):
    """A bag with its keys looked up."""

    rows: Ints
    columns: Ints
    values: Floats
    size: int
    shares: Shares | None


class Objective:
    """The paper's equation 7, over a point that holds the transition weights and then the features'.

    The prior is centred on `base`, whose features are all kept. A new one must occur `min_count` times.
    Each weight has its own variance, which is wider the rarer its feature is, as in TF-IDF, and the more
    that feature keeps to one side of the labels, as in naive Bayes.
    """

    def __init__(
        self,
        examples: Examples,
        base: Crf,
        variance: float,
        min_count: int = 1,
        firmness: Firmness | None = None,
    ) -> None:
        self._examples, self._base, self._split = examples, base, len(base.transitions)
        bags, positions = examples.observed.bags, len(examples.weights)
        found = [_tally(features, bag, base, min_count) for bag in bags for features in bag.templates]
        self._keys, counts = map(np.concatenate, zip(*found, strict=True))
        table = Table(self._keys)
        self._matrices = [_matrix(bag, table) for bag in bags]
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
        templates = np.repeat(np.arange(len(found)), [2 * len(keys) for keys, _ in found])
        self.templates = self._for_point(-1, templates).astype(np.int64)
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
        by_score = (free.states - labelled.states) @ shape.emissions.T * self._examples.weights[:, None]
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
        chains, (_, runs, weights) = self._chains(point), self._examples
        free, labelled = chains.posterior(None, weights), chains.posterior(runs, weights)
        offset = point - self.centre
        pull = self._precisions * offset
        return free.log_partition - labelled.log_partition + float(pull @ offset) / 2, pull, free, labelled

    def _chains(self, point: Doubles) -> Chains:
        links = self._examples.observed.links
        scores = np.zeros((len(links), 2))
        for rows, columns, values, size, shares in self._matrices:
            sums = scores if shares is None else np.zeros((size, 2))
            add_rows(sums, rows, point[self._split :].reshape(-1, 2), columns, values)
            if shares is not None:
                add_rows(scores, shares.positions, sums, shares.rows, shares.amounts)
        return self._base.shape.chains(scores, point[: self._split], links)

    def _by_feature(self, by_position: Doubles, power: int = 1) -> Doubles:
        """Add up, for each feature, the positions where it occurs, each times its value to that power."""
        sums = np.zeros((len(self._keys), 2))
        for rows, columns, values, size, shares in self._matrices:
            by_row = by_position if shares is None else np.zeros((size, 2))
            if shares is not None:
                add_rows(by_row, shares.rows, by_position, shares.positions, _raised(shares.amounts, power))
            add_rows(sums, columns, by_row, rows, _raised(values, power))
        return sums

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


def _raised(values: Floats, power: int) -> Floats:
    return values if power == 1 else values**power


def _tally(features: Features, bag: Bag, base: Crf, min_count: int) -> tuple[Hashes, Doubles]:
    """The keys that are worth a weight, and how often each occurs."""
    uses = np.bincount(bag.shares.rows, minlength=bag.size)[features.rows] if bag.shares else None
    keys, places = np.unique(features.keys, return_inverse=True)
    counts = np.bincount(places, uses).astype(np.float64)
    kept = (counts >= min_count) | (base.table.find(keys) != MISSING)
    return keys[kept], counts[kept]


def _matrix(bag: Bag, table: Table) -> _Matrix:
    entries = []
    for rows, keys, values in bag.templates:
        columns = table.find(keys)
        known = (columns != MISSING) & (values != 0)
        entries.append((rows[known], columns[known], values[known]))
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return _Matrix(rows, columns, values, bag.size, bag.shares)
