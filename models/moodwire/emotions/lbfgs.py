"""Maximum entropy on readers' vote shares, fitted by L-BFGS under a Gaussian prior, and then calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from moodwire.kernels import Doubles, Floats, Longs, kernel
from moodwire.sparse import Sparse

_PRECISIONS = 45.0, 15.0, 5.0, 1.5
_HELD_OUT, _LEAST_HELD_OUT = 0.15, 30


@dataclass(frozen=True)
class Problem:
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
        return _cross_entropy(logits, self.shares, self.importance)

    @cached_property
    def transposed(self) -> tuple[Sparse, Sparse]:
        return self.design.transposed(), self.spread.transposed()

    def objective(self, coefficients: Floats, precision: float) -> tuple[float, Floats]:
        """The negative log posterior, and its gradient in the coefficients."""
        loss, errors = self.loss(self.logits(coefficients))
        by_feature, by_coefficient = self.transposed
        gradient = by_coefficient.times(by_feature.times(errors))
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
    by_feature, by_coefficient = (matrix.raised(2) for matrix in problem.transposed)
    curvature = by_coefficient.times(by_feature.times(problem.importance[:, None].copy()))
    scale = (precision + 0.1 * curvature) ** -0.5

    def unscaled(point: Doubles) -> Floats:
        return np.multiply(point.reshape(start.shape), scale, dtype=np.float32)

    def objective(point: Doubles) -> tuple[float, Doubles]:
        loss, gradient = problem.objective(unscaled(point), precision)
        return loss, np.multiply(gradient, scale, dtype=np.float64).ravel()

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


@kernel
def _cross_entropy(logits: Floats, shares: Floats, importance: Floats) -> tuple[float, Floats]:
    loss, errors = 0.0, np.empty(logits.shape, np.float32)
    for text in range(len(logits)):
        highest, total = logits[text, 0], 0.0
        for place in range(logits.shape[1]):
            highest = max(highest, logits[text, place])
        for place in range(logits.shape[1]):
            errors[text, place] = np.exp(logits[text, place] - highest)
            total += errors[text, place]
        log_total = highest + np.log(total)
        for place in range(logits.shape[1]):
            loss += importance[text] * shares[text, place] * (log_total - logits[text, place])
            errors[text, place] = importance[text] * (errors[text, place] / total - shares[text, place])
    return loss, errors
