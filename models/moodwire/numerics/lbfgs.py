"""L-BFGS, with a diagonal guess at the Hessian to start from (Nocedal and Wright, algorithms 7.4 and 7.5).

SciPy's allows for bounds, which we have none of. It would be most of a training's time, and hold the GIL.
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
_ENOUGH_FALL, _MOST_TRIES = 1e-4, 20


def minimise(
    objective: Callable[[Vector], tuple[float, Vector]],
    point: Vector,
    curvatures: Vector,
    most_steps: int,
    tolerance: float,
    step: Callable[[], None] = lambda: None,
) -> Vector:
    """Go downhill from a flat `point`, until a step gains less than the share `tolerance` of the cost.

    >>> minimise(lambda x: (float((x - 3) @ (x - 3)), 2 * (x - 3)), np.zeros(2), np.ones(2), 9, 0).round(6)
    array([3., 3.])
    """
    moves, changes = np.empty((2, _MEMORY + 1, len(point)), point.dtype)
    bends, free, remembered = np.zeros(_MEMORY + 1), 0, list[int]()
    spreads, scale = (1 / curvatures).astype(point.dtype), 1.0
    cost, gradient = objective(point)
    for taken in range(most_steps):
        direction, slope = _direction(
            gradient, spreads, scale, moves, changes, bends, np.array(remembered, int)
        )
        if not slope < 0:
            break
        size = 1.0 if remembered else min(1, 1 / math.sqrt(-slope))
        for _ in range(_MOST_TRIES):
            there = point + point.dtype.type(size) * direction
            new_cost, new_gradient = objective(there)
            if new_cost <= cost + _ENOUGH_FALL * size * slope:
                break
            # To the bottom of the parabola through what is known, but no further back than a tenth.
            size *= max(0.1, -slope * size / 2 / (new_cost - cost - slope * size))
        else:
            break
        bend, steepness = _remember(point, there, gradient, new_gradient, spreads, moves[free], changes[free])
        if bend > 0:
            bends[free], scale = bend, bend / steepness
            remembered, free = [free, *remembered][:_MEMORY], (free + 1) % (_MEMORY + 1)
        gain, point, cost, gradient = cost - new_cost, there, new_cost, new_gradient
        step()
        if taken and gain <= tolerance * max(abs(cost), 1):
            break
    return point


@vector_kernel
def _direction(
    gradient: Vector,
    spreads: Vector,
    scale: float,
    moves: Vector,
    changes: Vector,
    bends: Doubles,
    newest_first: Longs,
) -> tuple[Vector, float]:
    """The two-loop recursion: where to go, and the slope along that."""
    real, direction, parts = (
        gradient.dtype.type,
        np.empty(len(gradient), gradient.dtype),
        np.zeros(len(bends)),
    )
    for at in range(len(direction)):
        direction[at] = -gradient[at]
    for past in newest_first:
        parts[past] = dot(moves[past], direction) / bends[past]
        _add(direction, real(-parts[past]), changes[past])
    for at in range(len(direction)):
        direction[at] *= real(scale) * spreads[at]
    for past in newest_first[::-1]:
        _add(direction, real(parts[past] - dot(changes[past], direction) / bends[past]), moves[past])
    return direction, dot(direction, gradient)


@vector_kernel
def _remember(
    here: Vector,
    there: Vector,
    gradient: Vector,
    new_gradient: Vector,
    spreads: Vector,
    move: Vector,
    change: Vector,
) -> tuple[float, float]:
    """Note a move and the gradient's change. Give their product, and the change's size by the spreads."""
    bend = steepness = 0.0
    for at in range(len(here)):
        move[at], change[at] = there[at] - here[at], new_gradient[at] - gradient[at]
        bend += move[at] * change[at]
        steepness += change[at] * change[at] * spreads[at]
    return bend, steepness


@vector_kernel
def _add(target: Vector, amount: float, source: Vector) -> None:
    for at in range(len(target)):
        target[at] += amount * source[at]
