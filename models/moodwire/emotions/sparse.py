"""A sparse matrix of features, with the two products that scoring and training need.

SciPy has these, but importing it would add a sixth to the start of every command.
"""

from typing import NamedTuple

import numpy as np

from moodwire.kernels import Doubles, Floats, Ints, Longs, prefetch, vector_kernel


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
        order = np.argsort(rows, kind="stable")
        bounds = np.searchsorted(rows[order], np.arange(shape[0] + 1)).astype(np.int32)
        return cls(bounds, columns[order].astype(np.int32), values[order].astype(np.float32), shape[1])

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

    def squared(self) -> "Sparse":
        return self._replace(values=self.values**2)

    def times(self, dense: Floats) -> Floats:
        return _times(self.bounds, self.columns, self.values, dense)

    def transposed_times(self, dense: Floats) -> Floats:
        return _transposed_times(self.bounds, self.columns, self.values, dense, self.width)


@vector_kernel
def _times(bounds: Ints, columns: Ints, values: Floats, dense: Floats) -> Floats:
    width = dense.shape[1]
    product = np.empty((len(bounds) - 1, width), np.float32)
    for row in range(len(bounds) - 1):
        if row + 1 < len(product):
            for ahead in range(np.uint32(bounds[row + 1]), np.uint32(bounds[row + 2])):
                prefetch(dense, columns[ahead] * width)
                prefetch(dense, columns[ahead] * width + width - 1)
        # Five sums at a time stay in registers. Past the last class, that class is summed again.
        for first in range(0, width, 5):
            b, c = np.uint32(min(first + 1, width - 1)), np.uint32(min(first + 2, width - 1))
            d, e = np.uint32(min(first + 3, width - 1)), np.uint32(min(first + 4, width - 1))
            sum_a = sum_b = sum_c = sum_d = sum_e = np.float32(0)
            entry, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
            while entry < end:
                column, value = np.uint32(columns[entry]), values[entry]
                sum_a += value * dense[column, np.uint32(first)]
                sum_b += value * dense[column, b]
                sum_c += value * dense[column, c]
                sum_d += value * dense[column, d]
                sum_e += value * dense[column, e]
                entry += np.uint64(1)
            product[row, e], product[row, d], product[row, c] = sum_e, sum_d, sum_c
            product[row, b], product[row, first] = sum_b, sum_a
    return product


@vector_kernel
def _transposed_times(bounds: Ints, columns: Ints, values: Floats, dense: Floats, width: int) -> Floats:
    product = np.zeros((width, dense.shape[1]), np.float32)
    for row in range(len(bounds) - 1):
        for entry in range(np.uint32(bounds[row]), np.uint32(bounds[row + 1])):
            column, value = np.uint32(columns[entry]), values[entry]
            for place in range(dense.shape[1]):
                product[column, place] += value * dense[row, place]
    return product
