"""From users' posts and their neighbours' messages to probabilities, and from those to verdicts."""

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
_MOST_WITHOUT_VERDICT = 0.36  # These log-odds are a probability of 0.59.


@dataclass(frozen=True)
class SlopePrior:
    """A log-normal prior on how much a kind of evidence is worth."""

    usual: float
    spread: float


POSTS, LINKS = SlopePrior(1.0, 0.4), SlopePrior(5.0, 0.7)


def post_log_odds(scores: Doubles) -> Doubles:
    """What each post, by itself, says of its author's sentiment."""
    return 2 * np.arctanh(_POST_RELIABILITY * scores)


def post_discount(opinionated_posts: ArrayLike) -> Doubles:
    """The factor on each post of an author who has so many."""
    return np.asarray(1 / (1 + _POST_CORRELATION * np.subtract(opinionated_posts, 1)))


def fit(feature: Floats, offset: Floats, evidence: Floats, prior: SlopePrior) -> tuple[float, float]:
    """The base rate and slope in: log-odds = base rate + slope * feature + offset.

    The seed users' `evidence`, from -1 to 1, is a noisy label: its likelihood is 1 + evidence * opinion.
    This finds the mode of the posterior by Fisher scoring, in short steps.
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


def log_odds(base_rate: float, own: Floats, post_sign: NDArray[np.int8]) -> Floats:
    """Join the base rate to what users' `own` posts and links say.

    The base rate may decide which way a user leans, but a verdict needs the user's own evidence to agree:

    >>> log_odds(1.0, np.array([0, -0.1, -0.4, 2, -3]), np.zeros(5, np.int8)).round(3).tolist()
    [0.002, 0.202, 0.36, 3.0, -2.0]

    `post_sign` is 1 or -1 where all of a user's posts that are not neutral agree. The base rate then takes
    at most half of the evidence away, and not even links can give the opposite verdict:

    >>> log_odds(-1.0, np.array([0.9, -3]), np.ones(2, np.int8)).round(3).tolist()
    [0.45, -0.36]
    """
    limit = _LEAN + 2 * np.abs(own)
    total = np.clip(min(max(base_rate, -_BASE_RATE_LIMIT), _BASE_RATE_LIMIT) + own, -limit, limit)
    direction = np.where(post_sign, post_sign, np.copysign(1, own))
    least = np.where(post_sign * own > 0, np.abs(own) / 2, -_MOST_WITHOUT_VERDICT)
    return np.asarray(direction * np.maximum(direction * total, least))


def verdicts(positive: Floats) -> NDArray[np.int8]:
    """1, -1, or 0 for unknown."""
    return (positive > POSITIVE_ABOVE).view(np.int8) - (positive < NEGATIVE_BELOW).view(np.int8)
