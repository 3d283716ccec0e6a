"""The decorators that compile this package's inner loops, and the array types that those loops take.

numba keys its cache on a kernel's own file, and would miss a change in a kernel that it calls from another.
So a kernel that may do that is cached under a name that follows those files too. Import kernels by name.
"""

import logging
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, is_jitted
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
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function on its first call, keep the machine code on disk, and run it without the GIL."""
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered, so that the processor can add many terms at once."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline(function: Function) -> Function:
    """A step that is pasted into the kernels that call it. It counts no references, so it makes no array."""
    return _compiled(function, forceinline=True, _nrt=False)


def _compiled(function: Function, **options: Any) -> Function:
    if stamp := _imports_stamp(function.__module__):
        function.__qualname__ += f"_{stamp:08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # numba can write neither beside the source nor in the user's home.
        _warn_of_no_cache()
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger("moodwire").warning(
        "Compiled code cannot be saved, so every start is slow. Set NUMBA_CACHE_DIR to a writable folder."
    )


@cache
def _imports_stamp(module: str) -> int:
    """A checksum of the files whose kernels a module has imported, and of those that theirs have."""
    homes = {each.py_func.__module__ for each in vars(sys.modules[module]).values() if is_jitted(each)}
    stamp = 0
    for home in sorted(homes - {module}):
        source = Path(sys.modules[home].__file__ or "").read_bytes()
        stamp = zlib.crc32(source, stamp ^ _imports_stamp(home))
    return stamp


def _prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return numba.void(array, numba.int64), generate


prefetch = cast(Callable[[NDArray[Any], int | np.int64], None], intrinsic(_prefetch))
"""In a kernel, start loading a contiguous array's element by its flat index, and go on without waiting.

A model is larger than the processor's cache, so its kernels would otherwise spend half their time waiting.
"""
