"""Maximum entropy on readers' vote shares, fitted by L-BFGS under a Gaussian prior, and then calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodwire.numerics.kernels import Floats, Longs, kernel, vector_kernel
from moodwire.numerics.lbfgs import minimise
from moodwire.numerics.sparse import Sparse
from moodwire.posts.tme.model import exponentiate

_PRECISIONS = 45.0, 15.0, 5.0, 1.5
_SHARPNESSES = np.geomspace(0.25, 2.5, 60, dtype=np.float32)
_TOLERANCE = 2e-5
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
        return loss + _add_prior(coefficients.ravel(), precision, gradient.ravel()), gradient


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
    weights: Floats = problem.spread.times(fit(problem, best, coefficients, iterations, step))
    return np.float32(sharpness) * weights


def most_steps(precision: float | None, iterations: int) -> int:
    return iterations * (2 if precision else len(_PRECISIONS) + 1)


def fit(
    problem: Problem, precision: float, start: Floats, iterations: int, step: Callable[[], None]
) -> Floats:
    """The coefficients of highest posterior."""
    # A rough curvature for each coefficient lets 30 iterations do the work of hundreds.
    by_feature, by_coefficient = (matrix.raised(2) for matrix in problem.transposed)
    curvatures = precision + 0.1 * by_coefficient.times(by_feature.times(problem.importance[:, None].copy()))

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, gradient = problem.objective(point.reshape(start.shape), precision)
        return loss, gradient.ravel()

    found = minimise(
        objective, start.ravel(), curvatures.repeat(start.shape[1]), iterations, _TOLERANCE, step
    )
    return found.reshape(start.shape)


def _calibrate(held_out: Problem, logits: Floats) -> tuple[float, float]:
    """The least loss that a scaling of the logits gives, and that scale."""
    return min((held_out.loss(scale * logits)[0], float(scale)) for scale in _SHARPNESSES)


@vector_kernel
def _add_prior(coefficients: Floats, precision: float, gradient: Floats) -> float:
    """Add the prior's pull to the gradient, and give its cost."""
    squares = 0.0
    for at in range(len(gradient)):
        gradient[at] += precision * coefficients[at]
        squares += coefficients[at] * coefficients[at]
    return precision / 2 * squares


@kernel
def _cross_entropy(logits: Floats, shares: Floats, importance: Floats) -> tuple[float, Floats]:
    loss, errors = 0.0, np.empty(logits.shape, np.float32)
    for text in range(len(logits)):
        highest, total = exponentiate(logits, text, errors, 0.0)
        log_total = highest + np.log(total)
        for place in range(logits.shape[1]):
            loss += importance[text] * shares[text, place] * (log_total - logits[text, place])
            errors[text, place] = importance[text] * (errors[text, place] / total - shares[text, place])
    return loss, errors
