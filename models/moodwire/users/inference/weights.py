"""Direct estimation: how far each group of links joins users who agree, counted among the anchors.

Anchors are the users with evidence of their own, a label or opinionated posts. A weight is the correlation
of the sides at a link's two ends, so it is 0 where links ignore sides, however unequal those are, and
negative where they join opponents.
"""

from dataclasses import dataclass

import numpy as np

from moodwire.numerics.kernels import Doubles, Floats, Ints
from moodwire.numerics.measures import ratio
from moodwire.users.inference.graph import TIE_GROUPS, Pairs

# In the order of `GROUPS`. To follow, repost or like is mostly to agree; to reply or mention, less so.
USUAL_WEIGHTS = np.array([0.6, 0.8, 0.6, 0.8, 0.6, 0.8, 0.3, 0.3, 0.3, 0.4])

# The prior is a mixture. The weights are the usual ones times a factor, and each then strays by itself.
_USUAL, _UNUSUAL = (0.8, 1.0, 0.25), (0.1, 0.0, 0.5)  # probability, mean and spread of the factor
_IRRELEVANT = 0.1  # the probability that links have nothing to do with the subject
_STRAY = 0.25
# All the links of a hub rest on one user's side, so together they count as no more than this many.
_MOST_LINKS_OF_A_USER = 200


@dataclass(frozen=True)
class LinkWeights:
    weights: Doubles
    """For each group of links, if links matter at all."""
    relevance: float
    """The probability that they do."""


def direct_weights(pairs: Pairs, evidence: Floats, degree: Ints, groups: Floats = TIE_GROUPS) -> LinkWeights:
    """`pairs` are ties between anchors, each seen from either end, and `evidence` is from -1 to 1."""
    own, other = evidence[pairs.users].astype(np.float64), evidence[pairs.neighbours].astype(np.float64)
    busiest = np.maximum(degree[pairs.users], degree[pairs.neighbours])
    # A pair that is tied in several ways is still one observation.
    share = np.minimum(1, _MOST_LINKS_OF_A_USER / busiest) / 2 / np.sqrt(groups.sum(axis=1))[pairs.ties]

    def total(values: Doubles | float) -> Doubles:
        return np.asarray(np.bincount(pairs.ties, share * values, len(groups)) @ groups)

    count = total(1)
    own_mean, other_mean = ratio(total(own), count), ratio(total(other), count)
    own_variance = ratio(total(own**2), count) - own_mean**2
    other_variance = ratio(total(other**2), count) - other_mean**2
    covariance = total(own * other) - count * own_mean * other_mean
    return _posterior(slope=covariance, curvature=np.abs(count * own_variance * other_variance))


def _posterior(slope: Doubles, curvature: Doubles) -> LinkWeights:
    """Join the prior to a log-likelihood of this slope and curvature at weights of 0."""
    means, log_odds = [], []
    for probability, factor, spread in (_USUAL, _UNUSUAL):
        prior_mean = factor * USUAL_WEIGHTS
        prior_covariance = spread**2 * np.outer(USUAL_WEIGHTS, USUAL_WEIGHTS) + _STRAY**2 * np.eye(len(slope))
        prior_precision = np.linalg.inv(prior_covariance)
        precision, pull = prior_precision + np.diag(curvature), prior_precision @ prior_mean + slope
        mean = np.linalg.solve(precision, pull)
        fit = pull @ mean - prior_mean @ prior_precision @ prior_mean
        narrowing = np.linalg.slogdet(prior_covariance @ precision).logabsdet
        means.append(mean)
        log_odds.append(np.log(probability / _IRRELEVANT) + (fit - narrowing) / 2)
    relevant = np.logaddexp(*log_odds)
    weights = np.exp(np.array(log_odds) - relevant) @ np.array(means)
    return LinkWeights(np.clip(weights, -1, 1), float(1 + np.tanh(relevant / 2)) / 2)
