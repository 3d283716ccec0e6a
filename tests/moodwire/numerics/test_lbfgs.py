import numpy as np
import pytest
from scipy import optimize, special

from moodwire.numerics.lbfgs import minimise


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_it_ends_where_scipy_does_on_a_badly_scaled_regression_in_about_as_many_calls(seed, real):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(300, 40)) * np.exp(rng.normal(size=40))
    labels, calls = rng.random(300) < special.expit(design @ rng.normal(size=40) / 5), []

    def objective(point):
        calls.append(point)
        logits = design @ point
        cost = np.logaddexp(0, logits).sum() - labels @ logits + point @ point / 2
        return float(cost), (design.T @ (special.expit(logits) - labels) + point).astype(point.dtype)

    options = {"maxcor": 5, "ftol": 1e-10, "gtol": 0}
    theirs = optimize.minimize(objective, np.zeros(40), jac=True, method="L-BFGS-B", options=options)
    calls.clear()
    ours = minimise(objective, np.zeros(40, real), np.ones(40), 5000, 1e-10)
    assert objective(ours)[0] == pytest.approx(theirs.fun, rel=1e-5)
    assert len(calls) < 1.5 * theirs.nfev


def test_it_follows_a_valley_that_is_not_convex():
    def rosenbrock(point):
        return optimize.rosen(point), optimize.rosen_der(point)

    found = minimise(rosenbrock, np.array([-1.2, 1.0, -0.5, 0.8]), np.ones(4), 2000, 1e-14)
    assert np.abs(optimize.rosen_der(found)).max() < 1e-3


def test_it_stays_at_a_minimum_and_steps_back_from_an_infinite_cost():
    def walled(point):
        return (np.inf if point[0] > 0.3 else float((point[0] - 0.25) ** 2)), 2 * (point - 0.25)

    assert minimise(walled, np.array([0.25]), np.ones(1), 50, 1e-12) == [0.25]
    assert minimise(walled, np.zeros(1), np.ones(1), 50, 1e-12) == pytest.approx([0.25])
