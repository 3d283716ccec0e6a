"""Products of long, thin arrays.

BLAS would spread them over threads that spin while they wait, for twice the CPU time, and its sums would
depend on the number of cores.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import vector_kernel


@vector_kernel
def dot(first: NDArray[Any], second: NDArray[Any]) -> float:
    total = 0.0
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@vector_kernel
def times(tall: NDArray[Any], small: NDArray[Any]) -> NDArray[Any]:
    """The matrix product.

    >>> times(np.array([[1.0, 2.0]]), np.array([[1.0, 0.0, 10.0], [0.0, 1.0, 100.0]])).tolist()
    [[1.0, 2.0, 210.0]]
    """
    product = np.empty((len(tall), small.shape[1]), tall.dtype)
    for row in range(len(tall)):
        for column in range(small.shape[1]):
            total = tall.dtype.type(0)
            for inner in range(len(small)):
                total += tall[row, inner] * small[inner, column]
            product[row, column] = total
    return product


@vector_kernel
def row_products(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """`first` times the transpose of `second`. A row's result does not depend on the other rows.

    >>> row_products(np.array([[1.0, 2.0]]), np.array([[1.0, 0.0], [10.0, 100.0]])).tolist()
    [[1.0, 210.0]]
    """
    product = np.empty((len(first), len(second)), first.dtype)
    for row in range(len(first)):
        for column in range(len(second)):
            product[row, column] = dot(first[row], second[column])
    return product
