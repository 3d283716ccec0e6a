"""Generalised iterative scaling, the trainer of Rao et al. (algorithm 1, step 10). It has no prior."""

from collections.abc import Callable

import numpy as np
from scipy import special

from moodwire.emotions.sparse import Sparse
from moodwire.kernels import Floats

# Keeps a weight finite where a feature never met a class.
_TRACE = np.float32(1e-3)


def train(design: Sparse, shares: Floats, iterations: int, step: Callable[[], None]) -> Floats:
    """Move each weight by log(observed / expected) over the most features that any text has."""
    most_features = np.float32(max(np.diff(design.bounds).max(), 1))
    observed = design.transposed_times(shares)
    weights = np.zeros_like(observed)
    for _ in range(iterations):
        expected = design.transposed_times(special.softmax(design.times(weights), axis=1))
        weights += np.log((observed + _TRACE) / (expected + _TRACE)) / most_features
        step()
    return weights
