"""Direct estimation: how far each group of links joins users who agree, counted among the seed users.

Seed users are those with evidence of their own: a label, or posts that are not neutral. A weight is the
correlation of the sentiments at a link's two ends. So it is 0 where links ignore sentiment, however common
one sentiment is, and negative where they join opponents.
"""

from dataclasses import dataclass

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Floats, Ints
from moodwire.numerics.measures import ratio
from moodwire.users.inference.graph import EDGE_GROUPS, ENDORSING_GROUPS, Edges

# In the order of `GROUPS`. To follow, repost or like is mostly to agree; to reply or mention, less so.
USUAL_WEIGHTS = np.array([0.6, 0.8, 0.6, 0.8, 0.6, 0.8, 0.3, 0.3, 0.3, 0.4])

# The prior is a mixture. The weights are the usual ones times a factor, and each then strays by itself.
_USUAL, _UNUSUAL = (0.8, 1.0, 0.25), (0.1, 0.0, 0.5)  # probability, mean and spread of the factor
_IRRELEVANT = 0.1  # the probability that links have nothing to do with the subject
_STRAY = 0.25
# All the links of a hub rest on one user's sentiment, so together they count as no more than this many.
_MOST_LINKS_OF_A_USER = 200
_STANDARD_ERRORS_TO_SHOW = 2


@dataclass(frozen=True)
class LinkWeights:
    weights: Doubles
    """For each group of links, if links matter at all."""
    relevance: float
    """The probability that they do."""


@dataclass(frozen=True)
class LabelledLinks:
    """What the links between labelled users show: for each group, a log-likelihood's slope and curvature."""

    slope: Doubles
    curvature: Doubles

    @classmethod
    def of(cls, edges: Edges, labels: Floats, degree: Ints) -> "LabelledLinks":
        return cls(*_likelihood(edges, labels, degree, EDGE_GROUPS))

    @property
    def usable(self) -> Bools:
        """The groups that may carry sentiment.

        Follows, reposts and likes always may. Replies, and mentions, may only if the labels at their ends
        are correlated by more than chance would give.
        """
        slope, curvature = (each.reshape(-1, 2).sum(axis=1) for each in (self.slope, self.curvature))
        shown = slope**2 > _STANDARD_ERRORS_TO_SHOW**2 * (curvature + 0.1)
        return np.asarray(ENDORSING_GROUPS | np.repeat(shown, 2))


NO_LABELLED_LINKS = LabelledLinks(*np.zeros((2, len(USUAL_WEIGHTS))))


def direct_weights(
    edges: Edges, opinions: Floats, degree: Ints, groups: Floats, labelled: LabelledLinks
) -> LinkWeights:
    """`edges` join seed users, each seen from either end, and `opinions` are from -1 to 1.

    A group that is not usable gets no weight, but its labels still help to tell whether links matter at all.
    """
    slope, curvature = _likelihood(edges, opinions, degree, groups)
    usable = labelled.usable
    links = _posterior(slope + labelled.slope * ~usable, curvature + labelled.curvature * ~usable)
    return LinkWeights(links.weights * usable, links.relevance)


def _likelihood(edges: Edges, opinions: Floats, degree: Ints, groups: Floats) -> tuple[Doubles, Doubles]:
    """For each group, the slope and the curvature of the log-likelihood at a weight of 0."""
    own, other = opinions[edges.users].astype(np.float64), opinions[edges.neighbours].astype(np.float64)
    busiest = np.maximum(degree[edges.users], degree[edges.neighbours])
    # A pair that is linked in several ways is still one observation.
    ways = np.maximum(groups.sum(axis=1), 1)[edges.types]
    share = np.minimum(1, _MOST_LINKS_OF_A_USER / np.maximum(busiest, 1)) / 2 / np.sqrt(ways)

    def total(values: Doubles | float) -> Doubles:
        return np.asarray(np.bincount(edges.types, share * values, len(groups)) @ groups)

    count = total(1)
    own_mean, other_mean = ratio(total(own), count), ratio(total(other), count)
    own_variance = ratio(total(own**2), count) - own_mean**2
    other_variance = ratio(total(other**2), count) - other_mean**2
    covariance = total(own * other) - count * own_mean * other_mean
    return covariance, np.abs(count * own_variance * other_variance)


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
