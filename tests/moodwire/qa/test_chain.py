"""The chain's recursions against a plain enumeration of every path."""

import itertools

import numpy as np
import pytest

from moodwire.qa.chain import ANY, START, Chains, Runs

MARKS = np.array([0, 0, 1, 2], np.int8)


def labels_so_far(path, closes, counted):
    seen = 0
    for state, closed, counts in zip(path, closes, counted, strict=True):
        seen |= MARKS[state] if counts else 0
        yield seen
        seen = 0 if closed else seen


def random_problem(seed):
    """Two chains, with runs that ask for what some path gives, or for nothing."""
    random = np.random.default_rng(seed)
    links = random.integers(1, 3, 6).astype(np.int8)
    links[[0, random.integers(1, 6)]] = START
    chains = Chains(random.normal(0, 2, (6, 4)), random.normal(0, 1, (3, 4, 4)), links, MARKS)
    closes = (random.random(6) < 0.3) | np.append(links[1:] == START, True)
    counted = random.random(6) < (0.6 if seed % 2 else 1)
    labels = np.array(list(labels_so_far(random.integers(0, 4, 6), closes, counted)))[closes]
    labels[random.random(len(labels)) < 0.3] = ANY
    return chains, Runs(closes, labels[np.cumsum(closes) - closes].astype(np.int8), counted)


def enumerate_paths(chains, runs):
    for path in itertools.product(range(4), repeat=len(chains.links)):
        seen = list(labels_so_far(path, runs.closes, runs.counted))
        if any(c and w not in (ANY, s) for s, c, w in zip(seen, runs.closes, runs.wanted, strict=True)):
            continue
        moves = [
            (link, 0 if link == START else path[at - 1], path[at]) for at, link in enumerate(chains.links)
        ]
        score = sum(chains.transitions[move] for move in moves)
        yield score + chains.emissions[range(len(path)), path].sum(), path, seen, moves


@pytest.mark.parametrize("seed", range(12))
def test_sums_and_best_path_match_enumeration(seed):
    chains, runs = random_problem(seed)
    paths = list(enumerate_paths(chains, runs))
    log_partition = np.logaddexp.reduce([score for score, *_ in paths])
    states, labels, transitions = np.zeros((6, 4)), np.zeros((6, 4)), np.zeros((3, 4, 4))
    for score, path, seen, moves in paths:
        chance = np.exp(score - log_partition)
        states[range(6), path] += chance
        labels[range(6), seen] += chance
        for move in moves:
            transitions[move] += chance

    posterior = chains.posterior(runs)
    assert posterior.log_partition == pytest.approx(log_partition)
    assert posterior.states == pytest.approx(states)
    assert posterior.labels == pytest.approx(labels)
    assert posterior.transitions == pytest.approx(transitions)
    assert tuple(chains.best_path(runs)) == max(paths)[1]


@pytest.mark.parametrize("seed", range(3))
def test_without_runs_every_path_counts(seed):
    chains, runs = random_problem(seed)
    paths = list(enumerate_paths(chains, Runs(runs.closes, np.full(6, ANY), runs.counted)))
    assert len(paths) == 4**6
    expected = np.logaddexp.reduce([score for score, *_ in paths])
    assert chains.posterior().log_partition == pytest.approx(expected)
    assert tuple(chains.best_path()) == max(paths)[1]


@pytest.mark.parametrize("wanted", range(4))
def test_a_long_run_against_all_its_evidence_stays_finite(wanted):
    size = 20_000
    links = np.ones(size, np.int8)
    links[0] = START
    chains = Chains(np.tile([0.0, 0.0, 900.0, -900.0], (size, 1)), np.zeros((2, 4, 4)), links, MARKS)
    runs = Runs(np.arange(size) == size - 1, np.full(size, wanted, np.int8))
    posterior = chains.posterior(runs)
    assert np.isfinite(posterior.log_partition)
    assert posterior.states.sum(axis=1) == pytest.approx(1)
    assert np.bitwise_or.reduce(MARKS[chains.best_path(runs)]) == wanted
