"""A sparse matrix of features, and its product with weights.

SciPy has these, but importing it would add a sixth to the start of every command, and it uses one core.
"""

from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.cores import core_count, on_all_cores
from moodwire.numerics.kernels import Doubles, Floats, Ints, Longs, kernel, prefetch

Real = TypeVar("Real", np.float32, np.float64)

# Fewer entries than this take less time than it does to wake a thread.
_WORTH_A_CORE = 100_000
# Fetching ahead pays for more numbers than this, and for rows of more entries.
_FITS_THE_CACHE, _LONG_ROW = 500_000, 20


class Sparse(NamedTuple):
    """Compressed rows: row `i` has `values` in `columns`, both over `bounds[i]:bounds[i + 1]`."""

    bounds: Ints
    columns: Ints
    values: Floats
    width: int

    @classmethod
    def of(
        cls, rows: Ints | Longs, columns: Ints | Longs, values: Floats | Doubles, shape: tuple[int, int]
    ) -> "Sparse":
        """From entries in any order."""
        entries = np.array(rows, np.int32), np.array(columns, np.int32), np.array(values, np.float32)
        return cls(*_by_row(*entries, shape[0]), shape[1])

    @classmethod
    def of_dense(cls, matrix: Floats) -> "Sparse":
        height, width = matrix.shape
        bounds, columns = np.arange(height + 1, dtype=np.int32), np.arange(width, dtype=np.int32)
        return cls(width * bounds, np.tile(columns, height), matrix.astype(np.float32).ravel(), width)

    @classmethod
    def diagonal(cls, values: Floats | Doubles) -> "Sparse":
        bounds = np.arange(len(values) + 1, dtype=np.int32)
        return cls(bounds, bounds[:-1], values.astype(np.float32), len(values))

    @property
    def height(self) -> int:
        return len(self.bounds) - 1

    def rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), np.diff(self.bounds))

    def take(self, rows: Longs) -> "Sparse":
        lengths = np.diff(self.bounds)[rows]
        bounds = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        entries = np.repeat(self.bounds[rows] - bounds[:-1], lengths) + np.arange(bounds[-1], dtype=np.int32)
        return Sparse(bounds, self.columns[entries], self.values[entries], self.width)

    def raised(self, power: int) -> "Sparse":
        return self._replace(values=self.values**power)

    def transposed(self) -> "Sparse":
        return Sparse(*_by_row(self.columns, self.rows(), self.values, self.width), self.height)

    def times(self, dense: NDArray[Real]) -> NDArray[Real]:
        product = np.empty((self.height, dense.shape[1]), dense.dtype)
        parts = min(2 * core_count(), len(self.values) // _WORTH_A_CORE + 1)
        firsts: Ints = np.arange(parts, dtype=np.int32) * (len(self.values) // parts)

        def fill(rows: tuple[int, int]) -> None:
            first, end = rows
            multiply(self._replace(bounds=self.bounds[first : end + 1]), dense, product[first:end])

        on_all_cores(fill, pairwise([*self.bounds.searchsorted(firsts).tolist(), self.height]))
        return product


@kernel
def _by_row(rows: Ints, columns: Ints, values: Floats, height: int) -> tuple[Ints, Ints, Floats]:
    """A counting sort."""
    bounds = np.zeros(height + 2, np.int32)
    for row in rows:
        bounds[row + 2] += 1
    for row in range(height):
        bounds[row + 2] += bounds[row + 1]
    sorted_columns, sorted_values = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    for entry, row in enumerate(rows):
        sorted_columns[bounds[row + 1]], sorted_values[bounds[row + 1]] = columns[entry], values[entry]
        bounds[row + 1] += 1
    return bounds[:-1], sorted_columns, sorted_values


@kernel
def multiply(matrix: Sparse, dense: NDArray[Any], product: NDArray[Any]) -> None:
    bounds, columns, values, _ = matrix
    width, zero, one = dense.shape[1], dense.dtype.type(0), np.uint64(1)
    # Sums stay in registers, two or five at a time. Past the last class, that class is summed again.
    if width == 2:
        for row in range(np.uint32(len(product))):
            sum_a = sum_b = zero
            entry, end = np.uint64(bounds[row]), np.uint64(bounds[row + one])
            while entry < end:
                sum_a += values[entry] * dense[np.uint32(columns[entry]), 0]
                sum_b += values[entry] * dense[np.uint32(columns[entry]), 1]
                entry += one
            product[row, 0], product[row, 1] = sum_a, sum_b
        return
    scattered = dense.size > _FITS_THE_CACHE and bounds[-1] - bounds[0] > _LONG_ROW * len(product)
    for row in range(np.uint32(len(product))):
        if scattered and row + 1 < len(product):
            for ahead in range(np.uint32(bounds[row + 1]), np.uint32(bounds[row + 2])):
                prefetch(dense, columns[ahead] * width)
                prefetch(dense, columns[ahead] * width + width - 1)
        for first in range(0, width, 5):
            a, b, c = (
                np.uint32(first),
                np.uint32(min(first + 1, width - 1)),
                np.uint32(min(first + 2, width - 1)),
            )
            d, e = np.uint32(min(first + 3, width - 1)), np.uint32(min(first + 4, width - 1))
            sum_a = sum_b = sum_c = sum_d = sum_e = zero
            entry, end = np.uint64(bounds[row]), np.uint64(bounds[row + one])
            while entry < end:
                column, value = np.uint32(columns[entry]), values[entry]
                sum_a += value * dense[column, a]
                sum_b += value * dense[column, b]
                sum_c += value * dense[column, c]
                sum_d += value * dense[column, d]
                sum_e += value * dense[column, e]
                entry += one
            product[row, e], product[row, d], product[row, c] = sum_e, sum_d, sum_c
            product[row, b], product[row, a] = sum_b, sum_a
