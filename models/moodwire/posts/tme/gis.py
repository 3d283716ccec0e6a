"""Generalised iterative scaling, the trainer of Rao et al. (algorithm 1, step 10). It has no prior."""

from collections.abc import Callable

import numpy as np

from moodwire.numerics.kernels import Floats
from moodwire.numerics.sparse import Sparse
from moodwire.posts.tme.model import softmax

# Keeps a weight finite where a feature never met a class.
_TRACE = np.float32(1e-3)


def train(design: Sparse, shares: Floats, iterations: int, step: Callable[[], None]) -> Floats:
    """Move each weight by log(observed / expected) over the most features that any text has."""
    most_features = np.float32(max(np.diff(design.bounds).max(), 1))
    by_feature = design.transposed()
    observed: Floats = by_feature.times(shares)
    weights = np.zeros_like(observed)
    for _ in range(iterations):
        expected = by_feature.times(softmax(design.times(weights)))
        weights += np.log((observed + _TRACE) / (expected + _TRACE)) / most_features
        step()
    return weights
