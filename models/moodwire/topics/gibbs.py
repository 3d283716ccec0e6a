"""Collapsed Gibbs sampling of each biterm's topic (Cheng, Yan, Lan and Guo 2014, algorithm 1).

Many biterms are sampled on several cores, and still reproducibly. Words are dealt into groups, and a
block holds the biterms between two groups. The blocks of one round share no word, so they can run at once,
and only the topics' totals lag, until the round ends.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.kernels import Floats, Ints, inline, vector_kernel

BETA = 0.01

# A round should take far longer than it does to wake the threads.
_BITERMS_FOR_FOUR_GROUPS, _MOST_GROUPS = 100_000, 32


def alpha(topics: int) -> float:
    return 50 / topics


def sweeps(
    biterms: Ints, assigned: Ints, word_topic_counts: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """Redraw every biterm's topic in `assigned`, again and again, and give the counts after each sweep.

    `word_topic_counts` starts as what was counted before these biterms: zeros, for a new model. Counts
    are floats, so that the sampler's products need no conversion. `biterms` and `assigned` are reordered.
    """
    counts = word_topic_counts.copy()
    for words in biterms.T:
        np.add.at(counts, (words, assigned), 1)
    topic_counts = counts.sum(axis=0, dtype=np.float64).astype(np.float32) / 2
    rounds = _rounds(biterms, assigned)

    def sample(block: slice) -> Floats:
        totals: Floats = topic_counts.copy()
        _sweep(biterms[block], assigned[block], counts, totals, alpha(len(totals)), draws[block])
        totals -= topic_counts
        return totals

    while True:
        draws = rng.random(len(biterms), np.float32)
        for blocks in rounds:
            topic_counts += sum(on_all_cores(sample, blocks))
        yield counts


def _rounds(biterms: Ints, assigned: Ints) -> list[list[slice]]:
    """Sort both arrays by round and block. A round has the pairs of groups whose numbers have one sum."""
    groups = min(4 * (len(biterms) // _BITERMS_FOR_FOUR_GROUPS), _MOST_GROUPS) or 1
    first, second = (biterms % groups).astype(np.int16).T
    blocks = (first + second) % groups * groups + np.minimum(first, second)
    order = np.argsort(blocks, kind="stable")
    biterms[:], assigned[:] = biterms[order], assigned[order]
    bounds = blocks[order].searchsorted(np.arange(groups**2 + 1)).tolist()
    return [
        [slice(start, end) for start, end in pairwise(bounds[at : at + groups + 1]) if start < end]
        for at in range(0, groups**2, groups)
    ]


@inline
def _topic_factor(count: float, alpha: float, words: int) -> float:
    """The part of a topic's weight that is the same for every biterm."""
    return (count + alpha) / ((2 * count + words * BETA) * (2 * count + words * BETA + 1))


@vector_kernel
def _sweep(
    biterms: Ints,
    assigned: Ints,
    word_topic_counts: Floats,
    topic_counts: Floats,
    alpha: float,
    draws: Floats,
) -> None:
    words, topics = word_topic_counts.shape
    beta = np.float32(BETA)
    factors, weights = np.empty(topics, np.float32), np.empty(topics, np.float32)
    for topic in range(topics):
        factors[topic] = _topic_factor(topic_counts[topic], alpha, words)
    for biterm in range(len(biterms)):
        first, second, old = (
            np.uint32(biterms[biterm, 0]),
            np.uint32(biterms[biterm, 1]),
            np.uint32(assigned[biterm]),
        )
        # The counts still hold this biterm. Only its own topic's weight differs without it, so that one
        # is worked out apart, and nothing is written when the biterm stays where it is, as most do.
        total = np.float32(0)
        for topic in range(topics):
            weight = (
                factors[topic]
                * (word_topic_counts[first, topic] + beta)
                * (word_topic_counts[second, topic] + beta)
            )
            weights[topic] = weight = np.float32(0) if topic == old else weight
            total += weight
        old_factor = _topic_factor(topic_counts[old] - 1, alpha, words)
        stay = (
            old_factor
            * (word_topic_counts[first, old] - 1 + BETA)
            * (word_topic_counts[second, old] - 1 + BETA)
        )
        remaining = np.float32(draws[biterm] * (total + stay))
        if remaining >= total:
            continue
        new = _pick(weights, remaining)
        for moved, change in ((old, -1), (np.uint32(new), 1)):
            word_topic_counts[first, moved] += change
            word_topic_counts[second, moved] += change
            topic_counts[moved] += change
            factors[moved] = _topic_factor(topic_counts[moved], alpha, words)
        assigned[biterm] = new


@inline
def _pick(weights: Floats, remaining: np.float32) -> int:
    """The place at which the running sum of the weights passes `remaining`, found eight at a time."""
    at = 0
    while at + 8 < len(weights):
        block = np.float32(0)
        for step in range(8):
            block += weights[np.uint32(at + step)]
        if remaining < block:
            break
        remaining -= block
        at += 8
    last = min(at + 8, len(weights)) - 1
    chosen = at
    for place in range(at, last):
        remaining -= weights[np.uint32(place)]
        chosen += remaining >= 0
    return chosen
