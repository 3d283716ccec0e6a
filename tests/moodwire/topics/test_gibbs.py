import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln, softmax

from moodwire.topics import gibbs


def log_joint(biterms, assigned, words, topics):
    """The collapsed model's probability of an assignment, up to a constant."""
    counts = np.zeros((words, topics))
    for (first, second), topic in zip(biterms, assigned, strict=True):
        counts[[first, second], topic] += 1
    sizes = counts.sum(axis=0)
    topic_terms = gammaln(sizes / 2 + gibbs.alpha(topics)) - gammaln(sizes + words * gibbs.BETA)
    return topic_terms.sum() + gammaln(counts + gibbs.BETA).sum()


@pytest.mark.parametrize(
    ("biterms", "topics"), [([[0, 1], [1, 2], [2, 3], [0, 1]], 2), ([[0, 1], [1, 2]], 11)]
)
def test_the_sampler_visits_assignments_as_often_as_enumeration_says(biterms, topics):
    biterms, draws = np.array(biterms, np.int32), 60_000
    words = biterms.max() + 1
    states = list(itertools.product(range(topics), repeat=len(biterms)))
    exact = softmax([log_joint(biterms, state, words, topics) for state in states])

    assigned = np.zeros(len(biterms), np.int32)
    sampler = gibbs.sweeps(biterms, assigned, np.zeros((words, topics), np.float32), np.random.default_rng(0))
    visits = Counter(tuple(assigned.tolist()) for _ in itertools.islice(sampler, draws))
    assert np.abs(np.array([visits[state] for state in states]) / draws - exact).sum() / 2 < 0.04


def test_the_counts_always_match_the_assignments():
    rng = np.random.default_rng(1)
    biterms = np.array([rng.choice(30, 2, replace=False) for _ in range(500)], np.int32)
    assigned = rng.integers(20, size=500, dtype=np.int32)
    for counts in itertools.islice(gibbs.sweeps(biterms, assigned, np.zeros((30, 20), np.float32), rng), 5):
        recounted = np.zeros((30, 20))
        np.add.at(recounted, (biterms, assigned[:, None]), 1)
        assert (counts == recounted).all()
