"""SampleRank (Rohanimanesh et al. 2011), as the paper's Algorithm 1 uses it to learn the links' weights.

A walk flips one user's sentiment at a time. Wherever the model ranks the two labellings the other way round
from their accuracy, the weights take a step toward the better one.
"""

import numpy as np

from moodwire.numerics.kernels import Doubles, Floats, Hashes, Longs, kernel
from moodwire.users.inference.graph import Edges, EdgeTypes

VOTERS = 5
_STEPS_PER_SEED_USER = 20
_LEARNING_RATE = 0.01


def samplerank_weights(
    start: Doubles,
    edges: Edges,
    evidence: Floats,
    name_hashes: Hashes,
    seed: int,
    groups: Floats,
) -> Doubles:
    """Weights from one walk, which begins at the direct estimate. An author counts as labelled by its posts.

    Only seed users are flipped, since no other flip can change the accuracy.
    """
    if not len(edges.users):
        return start
    # Users go in the order of their hashes, so that the walk does not depend on who arrived first.
    ends = np.concatenate([edges.users, edges.neighbours])
    _, first, places = np.unique(name_hashes[ends], return_index=True, return_inverse=True)
    truth = np.sign(evidence[ends[first]]).astype(np.float64)
    users, neighbours = places.reshape(2, -1)
    order = np.lexsort((neighbours, users))
    bounds = np.searchsorted(users[order], np.arange(len(truth) + 1))
    random = np.random.default_rng(seed)
    walkers = np.unique(users)
    proposals = random.choice(walkers, _STEPS_PER_SEED_USER * len(walkers))
    states = truth.copy()
    states[walkers] = random.choice([-1.0, 1.0], len(walkers))
    learned = _walk(start, bounds, neighbours[order], edges.types[order], groups, truth, states, proposals)
    return np.clip(learned, -1, 1)


@kernel
def _walk(
    start: Doubles,
    bounds: Longs,
    neighbours: Longs,
    types: EdgeTypes,
    groups: Floats,
    truth: Doubles,
    states: Doubles,
    proposals: Longs,
) -> Doubles:
    """The mean of the weights along the walk. An extra weight, dropped at the end, is the base rate."""
    weights = np.append(start, 0.0)
    total, features = np.zeros(len(weights)), np.zeros(len(weights))
    for user in proposals:
        features[:] = 0
        for edge in range(bounds[user], bounds[user + 1]):
            for group in range(len(start)):
                features[group] += groups[types[edge], group] * states[neighbours[edge]]
        features /= bounds[user + 1] - bounds[user]
        features[-1] = 1
        flipped = -states[user]
        log_likelihood_ratio = flipped * (weights * features).sum()
        # Accuracy and macro-F1 both rise exactly when the flip is toward the truth.
        performance_gain = flipped * truth[user]
        if performance_gain * log_likelihood_ratio < 0:
            weights += _LEARNING_RATE * truth[user] * features
        if performance_gain > 0:
            states[user] = flipped
        total += weights
    return total[:-1] / len(proposals)
