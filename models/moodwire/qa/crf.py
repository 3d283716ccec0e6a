"""A conditional random field over hashed features. Clauses and keywords each have one.

Every feature has two weights, so every position gets two scores, which a `Shape` spreads over its states.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moodwire.kernels import Doubles, Floats, Hashes, Ints, Longs, kernel
from moodwire.qa.chain import Chains, Codes
from moodwire.text.table import Table
from moodwire.text.tokens import Spellings

_PARTS = "keys", "weights", "transitions"
# An odd multiplier, which carries small keys into the upper bits that a Table tells keys apart by.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Shape:
    """What a field's weights mean."""

    emissions: Doubles
    """What each of the two scores adds to each state."""
    transitions: Doubles
    """What each transition weight adds, by kind of link, previous state and state."""
    marks: Codes

    def chains(self, scores: Doubles, transition_weights: NDArray[Any], links: Codes) -> Chains:
        transitions = np.einsum("w,wlps->lps", transition_weights, self.transitions)
        return Chains(scores @ self.emissions, transitions, links, self.marks)


class Features(NamedTuple):
    """What one template found: the row, key and value of each occurrence, or one key or value for all.

    Keys get mixed with the template's name, so stored models depend on that name.
    """

    template: str
    rows: Ints | Longs
    keys: ArrayLike
    values: ArrayLike = 1.0


def entries(templates: Sequence[Features]) -> tuple[Ints, Hashes, Floats]:
    """The rows, keys and values of all, end to end."""
    size = sum(len(features.rows) for features in templates)
    rows, keys, values = np.empty(size, np.int32), np.empty(size, np.uint64), np.empty(size, np.float32)
    start = 0
    for features in templates:
        own = slice(start, start := start + len(features.rows))
        _, rows[own], keys[own], values[own] = features
        _mix(keys[own], _salt(features.template))
    return rows, keys, values


@kernel
def _mix(keys: Hashes, salt: np.uint64) -> None:
    for at in range(len(keys)):
        keys[at] = (keys[at] ^ salt) * _SCATTER


@cache
def _salt(template: str) -> np.uint64:
    return np.uint64(Spellings.of([template]).hashes()[0])


class Shares(NamedTuple):
    """A sparse matrix: each position takes this amount of that row."""

    positions: Ints
    rows: Ints
    amounts: Floats


class Bag(NamedTuple):
    """Features whose weights add up by row.

    Rows are the positions themselves, unless they are shared out. So a question's features, or a word's
    letters, are added up once however many positions see them.
    """

    templates: Sequence[Features]
    size: int
    shares: Shares | None = None


class Observations(NamedTuple):
    links: Codes
    bags: Sequence[Bag]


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

    @cached_property
    def table(self) -> Table:
        return Table(self.keys)

    def chains(self, observed: Observations) -> Chains:
        scores = np.zeros((len(observed.links), 2))
        for templates, size, shares in observed.bags:
            sums = scores if shares is None else np.zeros((size, 2))
            rows, keys, values = entries(templates)
            _add_rows(sums, rows, self.weights, self.table.find(keys), values)
            if shares is not None:
                _add_rows(scores, shares.positions, sums, shares.rows, shares.amounts)
        return self.shape.chains(scores, self.transitions, observed.links)


@kernel
def _add_rows(target: Doubles, into: Ints, source: NDArray[Any], outof: Ints, values: Floats) -> None:
    """Multiply by a sparse matrix whose entries are in any order. -1 is no row."""
    for at in range(len(values)):
        if outof[at] >= 0:
            row, other = np.uint32(into[at]), np.uint32(outof[at])
            target[row, 0] += values[at] * source[other, 0]
            target[row, 1] += values[at] * source[other, 1]
