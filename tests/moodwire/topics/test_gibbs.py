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


def test_sampling_in_blocks_finds_planted_topics_as_well_as_sampling_in_one(monkeypatch):
    rng = np.random.default_rng(2)
    planted = rng.integers(4, size=4000)
    words = (rng.integers(25, size=(4000, 2)) + 25 * planted[:, None]).astype(np.int32)
    words = words[words[:, 0] != words[:, 1]]

    def fit():
        biterms, assigned = words.copy(), rng.integers(4, size=len(words), dtype=np.int32)
        list(itertools.islice(gibbs.sweeps(biterms, assigned, np.zeros((100, 4), np.float32), rng), 150))
        return log_joint(biterms, assigned, 100, 4)

    whole = max(fit() for _ in range(3))
    monkeypatch.setattr(gibbs, "_BITERMS_FOR_FOUR_GROUPS", 1000)
    assert max(fit() for _ in range(3)) == pytest.approx(whole, rel=0.01)


def test_the_blocks_of_a_round_share_no_word(monkeypatch):
    monkeypatch.setattr(gibbs, "_BITERMS_FOR_FOUR_GROUPS", 1000)
    biterms = np.random.default_rng(3).integers(200, size=(3000, 2), dtype=np.int32)
    rounds = gibbs._rounds(biterms, np.zeros(3000, np.int32))
    assert sum(len(biterms[block]) for blocks in rounds for block in blocks) == 3000
    for blocks in rounds:
        words = [np.unique(biterms[block]) for block in blocks]
        assert len(blocks) > 1
        assert sum(map(len, words)) == len(np.unique(np.concatenate(words)))
