"""Exact inference on linear chains whose labels belong to runs of positions.

Every state carries a mark of 0, 1 or 2, and a run's label is the bitwise or of the marks in it.
So a run of clauses is neutral (0), negative (1), positive (2) or mixed (3), and the clauses' own
states may stay hidden (Täckström and McDonald 2011). The recursions follow the pair (marks seen so
far in this run, state), which keeps them exact. A fully labelled chain is the case of runs of one.
"""

from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.kernels import Bools, Doubles, inline, kernel

Codes = NDArray[np.int8]

START = 0
"""The kind of link that begins a new chain. Its transitions leave from state 0."""
ANY = -1
LABELS = 4
# No state is ever less than this likely beside its best rival, so a wanted label cannot underflow.
_LOG_FLOOR = -200.0
# About this many positions, in whole chains, are work enough for a core.
_PART = 4096


class Runs(NamedTuple):
    """For each position, whether its run closes there, and the label that the run must have."""

    closes: Bools
    wanted: Codes
    counted: Bools | None = None
    """Whether the position's mark is part of that label. By default all are."""

    def columns(self) -> tuple[Bools, Codes, Bools]:
        counted = np.ones(len(self.closes), np.bool_) if self.counted is None else self.counted
        return self.closes, self.wanted, counted


class Posterior(NamedTuple):
    log_partition: float
    """Summed over the chains, each times its weight."""
    states: Doubles
    """The chance of each state at each position."""
    labels: Doubles
    """The chance of each label so far. Where a run closes, that is the run's label."""
    transitions: Doubles
    """The expected count of each transition, times its chain's weight."""


@dataclass(frozen=True)
class Chains:
    """Many chains end to end, with the log potentials of their states and transitions."""

    emissions: Doubles
    """By position and state."""
    transitions: Doubles
    """By kind of link, previous state and state."""
    links: Codes
    """The kind of link that leads to each position."""
    marks: Codes

    def posterior(self, runs: Runs | None = None, weights: Doubles | None = None) -> Posterior:
        """Sum over the paths that give ``runs`` their labels, or else over all paths."""
        size = len(self.links)
        marks = self.marks
        if runs is None:
            marks = np.zeros_like(marks)
            runs = Runs(np.ones(size, np.bool_), np.zeros(size, np.int8))
        (closes, wanted, counted), counts = runs.columns(), np.ones(size) if weights is None else weights

        def within(part: slice) -> tuple[float, Doubles, Doubles, Doubles]:
            chains = self.emissions[part], self.transitions, self.links[part], marks
            return _forward_backward(*chains, closes[part], wanted[part], counted[part], counts[part])

        if size < 2 * _PART:
            return Posterior(*within(slice(None)))
        starts = np.append(np.flatnonzero(self.links == START), size)
        cuts = np.unique(starts[starts.searchsorted([*range(0, size, _PART), size])]).tolist()
        totals, states, labels, moves = zip(
            *on_all_cores(within, starmap(slice, pairwise(cuts))), strict=True
        )
        return Posterior(sum(totals), np.concatenate(states), np.concatenate(labels), np.sum(moves, axis=0))

    def best_path(self, runs: Runs | None = None) -> Codes:
        """Return the likeliest states that give ``runs`` their labels (Viterbi)."""
        size = len(self.links)
        runs = runs or Runs(np.ones(size, np.bool_), np.full(size, ANY, np.int8))
        return _viterbi(self.emissions, self.transitions, self.links, self.marks, *runs.columns())


@inline
def _fits(seen: int, wanted: int, closes: bool) -> bool:
    """Whether a run that has seen these marks has, or can still get, the wanted label."""
    return wanted == ANY or seen == wanted or (not closes and seen & ~wanted == 0)


@kernel
def _forward_backward(
    emissions: Doubles,
    transitions: Doubles,
    links: Codes,
    marks: Codes,
    closes: Bools,
    wanted: Codes,
    counted: Bools,
    weights: Doubles,
) -> tuple[float, Doubles, Doubles, Doubles]:
    size, states = emissions.shape
    labels = LABELS if marks.any() else 1
    moves = np.exp(transitions)
    emit = np.empty((size, states))
    # Row 0 is the moment before a chain starts; row at + 1 belongs to position at.
    forward = np.zeros((size + 1, labels, states))
    forward[0, 0, 0] = 1.0
    log_partition = 0.0
    for at in range(size):
        top = -np.inf
        for state in range(states):
            top = max(top, emissions[at, state])
        for state in range(states):
            emit[at, state] = np.exp(max(emissions[at, state] - top, _LOG_FLOOR))
        before = 0 if links[at] == START else at
        total = 0.0
        for seen in range(labels):
            kept = 0 if before == 0 or closes[at - 1] else seen
            for previous in range(states):
                mass = forward[before, seen, previous]
                if mass == 0.0:
                    continue
                for state in range(states):
                    now = kept | marks[state] * counted[at]
                    if _fits(now, wanted[at], closes[at]):
                        step = mass * moves[links[at], previous, state] * emit[at, state]
                        forward[at + 1, now, state] += step
                        total += step
        log_partition += weights[at] * (top + np.log(total))
        for state in range(states):
            emit[at, state] /= total
            for seen in range(labels):
                forward[at + 1, seen, state] /= total

    state_chances, label_chances = np.zeros((size, states)), np.zeros((size, labels))
    counts = np.zeros_like(transitions)
    backward, earlier = np.ones((labels, states)), np.ones((labels, states))
    for at in range(size - 1, -1, -1):
        before = 0 if links[at] == START else at
        for seen in range(labels):
            kept = 0 if before == 0 or closes[at - 1] else seen
            for previous in range(states):
                mass, onward = forward[before, seen, previous], 0.0
                for state in range(states if mass > 0.0 else 0):
                    now = kept | marks[state] * counted[at]
                    if _fits(now, wanted[at], closes[at]):
                        step = moves[links[at], previous, state] * emit[at, state]
                        step *= backward[now, state]
                        onward += step
                        state_chances[at, state] += mass * step
                        label_chances[at, now] += mass * step
                        counts[links[at], previous, state] += weights[at] * mass * step
                earlier[seen, previous] = 1.0 if before == 0 else onward
        backward, earlier = earlier, backward
    return log_partition, state_chances, label_chances, counts


@kernel
def _viterbi(
    emissions: Doubles,
    transitions: Doubles,
    links: Codes,
    marks: Codes,
    closes: Bools,
    wanted: Codes,
    counted: Bools,
) -> Codes:
    size, states = emissions.shape
    best = np.full((size + 1, LABELS * states), -np.inf)
    best[0, 0] = 0.0
    came_from = np.zeros((size, LABELS * states), np.int8)
    for at in range(size):
        before = 0 if links[at] == START else at
        for seen in range(LABELS):
            kept = 0 if before == 0 or closes[at - 1] else seen
            for previous in range(states):
                so_far = best[before, seen * states + previous]
                for state in range(states if so_far > -np.inf else 0):
                    now = kept | marks[state] * counted[at]
                    score = so_far + transitions[links[at], previous, state] + emissions[at, state]
                    cell = now * states + state
                    if score > best[at + 1, cell] and _fits(now, wanted[at], closes[at]):
                        best[at + 1, cell] = score
                        came_from[at, cell] = seen * states + previous

    path = np.empty(size, np.int8)
    cell = 0
    for at in range(size - 1, -1, -1):
        if at == size - 1 or links[at + 1] == START:
            cell = int(np.argmax(best[at + 1]))
        path[at] = cell % states
        cell = came_from[at, cell]
    return path
