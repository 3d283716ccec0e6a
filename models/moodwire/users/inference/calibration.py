"""From what users hear and what they post to probabilities, and from those to verdicts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moodwire.numerics.kernels import Doubles, Floats

POSITIVE_ABOVE, NEGATIVE_BELOW = 0.6, 0.4

# A post that is surely positive still comes from a negative user one time in twenty.
_POST_RELIABILITY = 0.9
# One author's posts repeat one another, so many are worth no more than 1 / 0.15 of them.
_POST_CORRELATION = 0.15
_BASE_RATE_SPREAD, _BASE_RATE_LIMIT = 0.6, 1.0
_LEAN = 0.002


@dataclass(frozen=True)
class Slope:
    """A log-normal prior on how much a kind of evidence is worth."""

    usual: float
    spread: float


POSTS, LINKS = Slope(1.0, 0.4), Slope(5.0, 0.7)


def post_log_odds(scores: Doubles) -> Doubles:
    """What each post, by itself, says of its author's side."""
    return 2 * np.arctanh(_POST_RELIABILITY * scores)


def post_discount(opinionated_posts: ArrayLike) -> Doubles:
    """The factor on each post of an author who has so many."""
    return np.asarray(1 / (1 + _POST_CORRELATION * np.subtract(opinionated_posts, 1)))


def fit(feature: Floats, offset: Floats, evidence: Floats, prior: Slope) -> tuple[float, float]:
    """The base rate and slope in: log-odds = base rate + slope * feature + offset.

    The anchors' `evidence`, from -1 to 1, is a noisy label: its likelihood is 1 + evidence * opinion. This
    finds the mode of the posterior by Fisher scoring, in short steps.
    """
    target = evidence.astype(np.float64)
    centre = np.array([0, math.log(prior.usual)])
    precision = np.array([_BASE_RATE_SPREAD, prior.spread]) ** -2
    estimate = centre.copy()
    for _ in range(60):
        sloped = math.exp(estimate[1]) * feature.astype(np.float64)
        opinion = np.tanh((estimate[0] + sloped + offset) / 2)
        sensitivity, agreement = target * (1 - opinion**2) / 2, target * opinion
        design = np.stack([np.ones(len(target)), sloped])
        gradient = design @ (sensitivity / (1 + agreement)) - precision * (estimate - centre)
        information = design * (sensitivity**2 / (1 - agreement**2)) @ design.T + np.diag(precision)
        step = np.linalg.solve(information, gradient)
        estimate += np.clip(0.7 * step, -0.5, 0.5)
        if np.abs(step).max() < 1e-3:
            break
    return float(estimate[0]), math.exp(estimate[1])


def log_odds(base_rate: float, own: Floats) -> Floats:
    """The base rate may settle a user's side, but confidence has to come from the user's own posts and links.

    >>> log_odds(1.0, np.array([0, -0.1, 2, -3])).round(3).tolist()
    [0.002, 0.202, 3.0, -2.0]
    """
    limit = _LEAN + 2 * np.abs(own)
    return np.asarray(np.clip(min(max(base_rate, -_BASE_RATE_LIMIT), _BASE_RATE_LIMIT) + own, -limit, limit))


def sides(positive: Floats) -> NDArray[np.int8]:
    """1, -1, or 0 for unknown."""
    return (positive > POSITIVE_ABOVE).view(np.int8) - (positive < NEGATIVE_BELOW).view(np.int8)
