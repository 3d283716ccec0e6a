"""A conditional random field over hashed features. Clauses and keywords each have one.

Every feature has two weights, so every position gets two scores, which a `Shape` spreads over its states.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.dense import row_products, times
from moodwire.numerics.hash_table import MISSING, Table, find_rows
from moodwire.numerics.kernels import Doubles, Floats, Hashes, Ints, kernel
from moodwire.qa.bags import Observations
from moodwire.qa.chain import Chains, Codes
from moodwire.text.tokens import combine, hash_of

_PARTS = "keys", "weights", "transitions"
_MOST_DENSE = 10_000


def dense_keys(width: int) -> Hashes:
    """The keys of the features that every position has, which are those that come from an encoder."""
    return combine(np.full(width, hash_of("dense"), np.uint64), np.arange(1, width + 1, dtype=np.uint64))


@dataclass(frozen=True)
class Shape:
    """What a field's weights mean."""

    emissions: Doubles
    """What each of the two scores adds to each state."""
    transitions: Doubles
    """What each transition weight adds, by kind of link, previous state and state."""
    marks: Codes

    def moves(self, transition_weights: NDArray[Any]) -> Doubles:
        return np.asarray(np.einsum("w,wlps->lps", transition_weights, self.transitions))

    def chains(self, scores: Doubles, transitions: Doubles, links: Codes) -> Chains:
        return Chains(times(scores, self.emissions), transitions, links, self.marks)


@dataclass(frozen=True)
class Crf:
    shape: Shape
    keys: Hashes
    weights: Floats
    transitions: Floats

    @classmethod
    def blank(cls, shape: Shape) -> "Crf":
        transitions = np.zeros(len(shape.transitions), np.float32)
        return cls(shape, np.zeros(0, np.uint64), np.zeros((0, 2), np.float32), transitions)

    @classmethod
    def from_arrays(cls, shape: Shape, name: str, arrays: Mapping[str, NDArray[Any]]) -> "Crf":
        return cls(shape, *(arrays[f"{name}.{part}"] for part in _PARTS))

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {f"{name}.{part}": getattr(self, part) for part in _PARTS}

    def within(self, other: "Crf") -> "Crf":
        """This CRF without the features that `other` lacks. Dense ones come from no text, and stay."""
        kept = (other.table.find(self.keys) != MISSING) | np.isin(self.keys, dense_keys(_MOST_DENSE))
        return replace(self, keys=self.keys[kept], weights=self.weights[kept])

    @cached_property
    def table(self) -> Table:
        return Table(self.keys)

    def dense_scores(self, features: Floats) -> Floats:
        """What a row of dense features adds to each position's two scores."""
        rows = self.table.find(dense_keys(features.shape[1]))
        weights = np.zeros((2, len(rows)), np.float32)
        weights[:, rows != MISSING] = self.weights[rows[rows != MISSING]].T
        return row_products(features, weights)

    @cached_property
    def lookup(self) -> tuple[Hashes, Floats]:
        return self.table.slots, self.weights.copy()

    @cached_property
    def moves(self) -> Doubles:
        return self.shape.moves(self.transitions)


@kernel
def scores_of(observed: Observations, slots: Hashes, weights: Floats) -> Doubles:
    scores = np.zeros((len(observed.links), 2))
    for (_, rows, keys, values, filled), size, positions, sources, amounts in observed.bags:
        sums = np.zeros((size, 2))
        _add_rows(sums, rows, weights, find_rows(slots, keys[: filled[0]]), values)
        _add_rows(scores, positions, sums, sources, amounts)
    return scores


@kernel
def _add_rows(target: Doubles, into: Ints, source: NDArray[Any], outof: Ints, values: Floats) -> None:
    """Multiply by a sparse matrix whose entries are in any order. -1 is no row."""
    for at in range(len(outof)):
        if outof[at] >= 0:
            row, other = np.uint32(into[at]), np.uint32(outof[at])
            target[row, 0] += values[at] * source[other, 0]
            target[row, 1] += values[at] * source[other, 1]
