"""Maximum entropy on readers' vote shares, fitted by L-BFGS under a Gaussian prior, and then calibrated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from moodwire.emotions.sparse import Sparse
from moodwire.kernels import Doubles, Floats, Longs

_PRECISIONS = 45.0, 15.0, 5.0, 1.5
_HELD_OUT, _LEAST_HELD_OUT = 0.15, 30


class Problem(NamedTuple):
    """Texts' features, their vote shares and importance, and the matrix from coefficients to weights.

    `offset` holds the logits that the texts have when all coefficients are zero.
    """

    design: Sparse
    shares: Floats
    importance: Floats
    spread: Sparse
    offset: Floats | None = None

    def take(self, rows: Longs) -> "Problem":
        offset = None if self.offset is None else self.offset[rows]
        return Problem(self.design.take(rows), self.shares[rows], self.importance[rows], self.spread, offset)

    def logits(self, coefficients: Floats) -> Floats:
        logits = self.design.times(self.spread.times(coefficients))
        return logits if self.offset is None else logits + self.offset

    def loss(self, logits: Floats) -> tuple[float, Floats]:
        """The cross-entropy of the shares, and its gradient in the logits."""
        log_probabilities = special.log_softmax(logits, axis=1)
        importance = self.importance[:, None]
        loss = -np.sum(importance * self.shares * log_probabilities, dtype=np.float64)
        return float(loss), np.multiply(importance, np.exp(log_probabilities) - self.shares, dtype=np.float32)

    def objective(self, coefficients: Floats, precision: float) -> tuple[float, Floats]:
        """The negative log posterior, and its gradient in the coefficients."""
        loss, errors = self.loss(self.logits(coefficients))
        gradient = self.spread.transposed_times(self.design.transposed_times(errors))
        penalty = precision / 2 * np.sum(coefficients**2, dtype=np.float64)
        return loss + float(penalty), gradient + np.float32(precision) * coefficients


def train(
    problem: Problem,
    precision: float | None,
    iterations: int,
    rng: np.random.Generator,
    step: Callable[[], None],
) -> Floats:
    """The weights of one head.

    Some texts are held out to choose the prior's precision, unless it is given, and a temperature that
    makes the probabilities honest. The final fit then uses every text.
    """
    order = rng.permutation(problem.design.height)
    cut = int(len(order) * _HELD_OUT)
    best, sharpness = precision or _PRECISIONS[-1], 1.0
    coefficients = np.zeros((problem.design.width, problem.shares.shape[1]), np.float32)
    if cut >= _LEAST_HELD_OUT:
        held_out, rest = problem.take(order[:cut]), problem.take(order[cut:])
        least = np.inf
        for candidate in [precision] if precision else _PRECISIONS:
            trial = fit(rest, candidate, coefficients, iterations, step)
            loss, scale = _calibrate(held_out, held_out.logits(trial))
            if loss >= least:
                break
            least, best, sharpness, coefficients = loss, candidate, scale, trial
    return np.float32(sharpness) * problem.spread.times(fit(problem, best, coefficients, iterations, step))


def most_steps(precision: float | None, iterations: int) -> int:
    return iterations * (2 if precision else len(_PRECISIONS) + 1)


def fit(
    problem: Problem, precision: float, start: Floats, iterations: int, step: Callable[[], None]
) -> Floats:
    """The coefficients of highest posterior."""
    # Scaling each coefficient by its rough curvature lets 30 iterations do the work of hundreds.
    curvature = problem.design.squared().transposed_times(problem.importance[:, None].copy())
    scale = (precision + 0.1 * problem.spread.squared().transposed_times(curvature)) ** -0.5

    def unscaled(point: Doubles) -> Floats:
        return np.multiply(point.reshape(start.shape), scale, dtype=np.float32)

    def objective(point: Doubles) -> tuple[float, Doubles]:
        loss, gradient = problem.objective(unscaled(point), precision)
        return loss, (gradient * scale).ravel().astype(np.float64)

    found = optimize.minimize(
        objective,
        (start / scale).ravel().astype(np.float64),
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: step(),
        options={"maxiter": iterations, "maxcor": 4, "ftol": 2e-5},
    )
    return unscaled(found.x)


def _calibrate(held_out: Problem, logits: Floats) -> tuple[float, float]:
    """The least loss that a scaling of the logits gives, and that scale."""
    found = optimize.minimize_scalar(
        lambda scale: held_out.loss(np.float32(scale) * logits)[0],
        bounds=(0.25, 2.5),
        options={"xatol": 0.01},
    )
    return float(found.fun), float(found.x)
