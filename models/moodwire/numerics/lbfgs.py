"""L-BFGS, with a diagonal guess at the Hessian to start from (Nocedal and Wright, algorithms 7.4 and 7.5).

SciPy's version supports bounds, which are not needed here. It is several times slower, and holds the GIL.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.dense import dot
from moodwire.numerics.kernels import Doubles, Longs, vector_kernel

Vector = NDArray[Any]

_MEMORY = 5
_SUFFICIENT_DECREASE, _MOST_BACKTRACKS = 1e-4, 20


def minimise(
    objective: Callable[[Vector], tuple[float, Vector]],
    point: Vector,
    hessian_diagonal: Vector,
    most_steps: int,
    tolerance: float,
    step: Callable[[], None] = lambda: None,
) -> Vector:
    """Minimise from the vector `point`, until a step gains less than the share `tolerance` of the cost.

    >>> minimise(lambda x: (float((x - 3) @ (x - 3)), 2 * (x - 3)), np.zeros(2), np.ones(2), 9, 0).round(6)
    array([3., 3.])
    """
    moves, changes = np.empty((2, _MEMORY + 1, len(point)), point.dtype)
    curvatures, free, history = np.zeros(_MEMORY + 1), 0, list[int]()
    inverse_diagonal, scale = (1 / hessian_diagonal).astype(point.dtype), 1.0
    cost, gradient = objective(point)
    for taken in range(most_steps):
        direction, slope = _direction(
            gradient, inverse_diagonal, scale, moves, changes, curvatures, np.array(history, int)
        )
        if not slope < 0:
            break
        size = 1.0 if history else min(1, 1 / math.sqrt(-slope))
        for _ in range(_MOST_BACKTRACKS):
            new_point = point + point.dtype.type(size) * direction
            new_cost, new_gradient = objective(new_point)
            if new_cost <= cost + _SUFFICIENT_DECREASE * size * slope:
                break
            # Backtrack to the minimum of the interpolating parabola, but to no less than a tenth.
            size *= max(0.1, -slope * size / 2 / (new_cost - cost - slope * size))
        else:
            break
        curvature, change_norm = _store_step(
            point, new_point, gradient, new_gradient, inverse_diagonal, moves[free], changes[free]
        )
        if curvature > 0:
            curvatures[free], scale = curvature, curvature / change_norm
            history, free = [free, *history][:_MEMORY], (free + 1) % (_MEMORY + 1)
        gain, point, cost, gradient = cost - new_cost, new_point, new_cost, new_gradient
        step()
        if taken and gain <= tolerance * max(abs(cost), 1):
            break
    return point


@vector_kernel
def _direction(
    gradient: Vector,
    inverse_diagonal: Vector,
    scale: float,
    moves: Vector,
    changes: Vector,
    curvatures: Doubles,
    newest_first: Longs,
) -> tuple[Vector, float]:
    """The two-loop recursion: the search direction, and the slope along it."""
    real, direction, alphas = (
        gradient.dtype.type,
        np.empty(len(gradient), gradient.dtype),
        np.zeros(len(curvatures)),
    )
    for at in range(len(direction)):
        direction[at] = -gradient[at]
    for past in newest_first:
        alphas[past] = dot(moves[past], direction) / curvatures[past]
        _add(direction, real(-alphas[past]), changes[past])
    for at in range(len(direction)):
        direction[at] *= real(scale) * inverse_diagonal[at]
    for past in newest_first[::-1]:
        _add(direction, real(alphas[past] - dot(changes[past], direction) / curvatures[past]), moves[past])
    return direction, dot(direction, gradient)


@vector_kernel
def _store_step(
    point: Vector,
    new_point: Vector,
    gradient: Vector,
    new_gradient: Vector,
    inverse_diagonal: Vector,
    move: Vector,
    change: Vector,
) -> tuple[float, float]:
    """Store a step and the gradient's change. Return their product, and the change's scaled squared norm."""
    curvature = change_norm = 0.0
    for at in range(len(point)):
        move[at], change[at] = new_point[at] - point[at], new_gradient[at] - gradient[at]
        curvature += move[at] * change[at]
        change_norm += change[at] * change[at] * inverse_diagonal[at]
    return curvature, change_norm


@vector_kernel
def _add(target: Vector, amount: float, source: Vector) -> None:
    for at in range(len(target)):
        target[at] += amount * source[at]
