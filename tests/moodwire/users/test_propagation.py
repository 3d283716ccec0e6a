import itertools

import numpy as np
import pytest

from moodwire.users.inference.graph import Adjacency
from moodwire.users.inference.propagation import Beliefs, propagate


def factor_graph(fields, edges, couplings):
    """Each edge has a tie of its own, and so a coupling of its own."""
    ends = sorted((a, b, tie) for tie, edge in enumerate(edges) for a, b in (edge, edge[::-1]))
    users, neighbours, ties = np.array(ends).T
    degree = np.bincount(users, minlength=len(fields)).astype(np.int32)
    graph = Adjacency(
        np.cumsum(degree) - degree, degree, neighbours.astype(np.uint32), ties.astype(np.uint16)
    )
    beliefs = Beliefs.blank(len(fields))
    beliefs.evidence[:], beliefs.scale[:], beliefs.pending[:] = fields, 1, np.inf
    return graph, np.float32(couplings), beliefs


def by_enumeration(fields, edges, couplings):
    sides = np.array(list(itertools.product([-1, 1], repeat=len(fields))))
    weights = np.exp(sides @ fields)
    for (a, b), coupling in zip(edges, couplings, strict=True):
        weights *= 1 + coupling * sides[:, a] * sides[:, b]
    return weights @ sides / weights.sum()


def by_stored_messages(fields, edges, couplings):
    """The textbook's form of loopy belief propagation."""
    sender, receiver = np.array([*edges, *(edge[::-1] for edge in edges)]).T
    messages = np.zeros(len(sender))
    for _ in range(500):
        totals = fields + np.bincount(receiver, messages, len(fields))
        messages = np.arctanh(np.tile(couplings, 2) * np.tanh(totals[sender] - np.roll(messages, len(edges))))
    return np.tanh(totals)


def loopy(seed):
    random = np.random.default_rng(seed)
    edges = [edge for edge in itertools.combinations(range(40), 2) if random.random() < 0.15]
    return random.normal(0, 0.7, 40), edges, random.uniform(-0.2, 0.25, len(edges))


@pytest.mark.parametrize("seed", range(30))
def test_equals_enumeration_on_trees(seed):
    random = np.random.default_rng(seed)
    edges = [(int(random.integers(user)), user) for user in range(1, 12)]
    model = random.normal(0, 0.8, 12), edges, random.uniform(-0.7, 0.7, 11)
    graph, strength, beliefs = factor_graph(*model)
    assert propagate(graph, strength, beliefs, 1e-5).converged
    assert beliefs.opinion == pytest.approx(by_enumeration(*model), abs=3e-4)


@pytest.mark.parametrize("seed", range(5))
def test_has_the_fixed_point_of_stored_messages_on_loops(seed):
    graph, strength, beliefs = factor_graph(*loopy(seed))
    propagate(graph, strength, beliefs, 1e-5)
    assert beliefs.opinion == pytest.approx(by_stored_messages(*loopy(seed)), abs=2e-4)


def test_a_rerun_works_only_near_what_changed():
    edges = [(user, user + 1) for user in range(499)]
    fields, couplings = np.random.default_rng(0).normal(0, 0.5, 500), np.full(499, 0.4)
    graph, strength, beliefs = factor_graph(fields, edges, couplings)
    cold = propagate(graph, strength, beliefs, 1e-4)
    fields[250] = beliefs.evidence[250] = 2
    beliefs.pending[250] = np.inf
    assert 0 < propagate(graph, strength, beliefs, 1e-4).edge_updates < cold.edge_updates / 20
    assert beliefs.opinion == pytest.approx(by_stored_messages(fields, edges, couplings), abs=1e-3)


def test_says_when_it_has_not_converged():
    run = propagate(*factor_graph(*loopy(0)), 1e-5, max_sweeps=2)
    assert not run.converged
    assert run.residual > 1e-3
