"""The decorators that compile this package's inner loops, and the array types that those loops take.

numba's cache is keyed on a kernel's own file, and misses a change in any other. So a kernel calls
only kernels of its own file, and Python composes them across files, a batch at a time.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
CodePoints = NDArray[np.uint32]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model drops the test for zero before each division, which would keep loops scalar.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function on its first call, keep the machine code on disk, and run it without the GIL."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that the processor can add many terms at once."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc", "contract", "nsz", "arcp"})(function))


def inline(function: Function) -> Function:
    """A step that is pasted into the kernels that call it, which spares the reference counts of a call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True)(function))
