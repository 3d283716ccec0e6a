"""The two ways to minimise an objective: L-BFGS over every weight, and a particle swarm over a few.

The swarm follows equations 1 and 2 of Wang, Cui and Li, "Sentiment Orientation Identification under Q&A
Community based on Two-level Conditions Random Field Improved by Particle Swarm Optimization Algorithm".
"""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.kernels import Doubles
from moodwire.numerics.lbfgs import minimise
from moodwire.qa.objective import Objective
from moodwire.qa.options import QATrainingOptions

StepReport = Callable[[int, int], None]

_MOST_STEPS, _TOLERANCE = 200, 5e-5
# What one unit of a particle's position is worth, so that a good place lies a few moves from the start.
_FIRST_STEP, _TRANSITION_STEP = 0.1, 0.3


def by_lbfgs(objective: Objective, report: StepReport) -> Doubles:
    steps = count(1)
    return minimise(
        objective,
        objective.centre,
        objective.curvatures,
        _MOST_STEPS,
        _TOLERANCE,
        lambda: report(next(steps), _MOST_STEPS),
    )


def by_swarm(objective: Objective, start: Doubles, options: QATrainingOptions, report: StepReport) -> Doubles:
    """Move from `start` along a few directions, since no swarm can search a hundred thousand.

    Each transition weight has a dimension. Each other dimension scales a group of templates: the way that
    their weights have come from the prior's centre or, if they are still there, their first step downhill.
    """
    transitions = int((objective.templates < 0).sum())
    direction = start - objective.centre
    if not direction.any():
        direction = -objective(start)[1] / objective.curvatures * _FIRST_STEP
    direction[:transitions] = _TRANSITION_STEP
    groups = 2 * objective.templates + np.arange(len(start)) % 2
    dimensions = transitions + groups % (options.swarm_dimension - transitions)
    dimensions[:transitions] = np.arange(transitions)

    def point(position: Doubles) -> Doubles:
        return np.asarray(start + position[dimensions] * direction)

    best = start
    for step, position in enumerate(swarm(lambda position: objective.cost(point(position)), options), 1):
        report(step, options.swarm_steps)
        best = point(position)
    return best


def swarm(cost: Callable[[Doubles], float], options: QATrainingOptions) -> Iterator[Doubles]:
    """Yield the cheapest position so far, after each step.

    Particles start within a move of the origin and one starts on it, so no answer is worse than that.
    """
    random = np.random.default_rng(options.seed)
    shape, bounds = (
        (options.swarm_size, options.swarm_dimension),
        (options.min_velocity, options.max_velocity),
    )
    position, velocity = random.uniform(*bounds, (2, *shape))
    position[0] = 0.0
    own_best, own_cost = position.copy(), np.full(options.swarm_size, np.inf)
    for _ in range(options.swarm_steps):
        costs = np.array(on_all_cores(cost, position))
        improved = costs < own_cost
        own_best[improved], own_cost[improved] = position[improved], costs[improved]
        swarm_best = own_best[own_cost.argmin()].copy()
        yield swarm_best
        velocity = (
            options.inertia * velocity
            + options.cognitive * random.random(shape) * (own_best - position)
            + options.social * random.random(shape) * (swarm_best - position)
        ).clip(*bounds)
        position = position + velocity
