"""Loopy belief propagation for users who are each positive or negative.

A user's *opinion* is P(positive) - P(negative), and evidence and messages are half log-odds. Two linked
users have a coupling between -1 and 1. Their factor is 1 + coupling if they agree, and 1 - coupling if not.

No message is stored. With two states, the pair of messages on a link follows in closed form from the two
opinions (Welling and Teh 2001), so the last opinions *are* the last messages. The fixed points are those of
the usual algorithm, and a subject costs a few numbers per user and none per link.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from moodwire.numerics.kernels import Floats, Ints, vector_kernel
from moodwire.users.inference.graph import Adjacency

MAX_SWEEPS = 500
_WORTH_SENDING = 0.05
_COUPLING_PRECISION = 0.01
_ONE, _TWO, _FOUR = np.float32(1), np.float32(2), np.float32(4)


class Beliefs(NamedTuple):
    """One number per user in each. A link's coupling is `strength[type] * scale[user] * scale[neighbour]`."""

    evidence: Floats
    """The user's own evidence."""
    scale: Floats
    opinion: Floats
    incoming: Floats
    """The sum of the messages that come in."""
    total_coupling: Floats
    """The sum of the sizes of the user's couplings."""
    sent_scale: Floats
    sent_opinion: Floats
    """The scale and opinion at the time when the neighbours were last marked as out of date."""
    pending: Floats
    """How far `incoming` may be out of date. Infinity asks for an update."""

    @classmethod
    def blank(cls, users: int) -> "Beliefs":
        return cls(*(np.zeros(users, np.float32) for _ in cls._fields))


@dataclass(frozen=True)
class PropagationStats:
    """`residual` is the largest change of an opinion in the last sweep that updated anyone."""

    edge_updates: int = 0
    residual: float = 0.0
    converged: bool = True

    def then(self, later: "PropagationStats") -> "PropagationStats":
        residual = later.residual if later.edge_updates else self.residual
        return PropagationStats(self.edge_updates + later.edge_updates, residual, later.converged)


def propagate(
    graph: Adjacency, strength: Floats, beliefs: Beliefs, tolerance: float, max_sweeps: int = MAX_SWEEPS
) -> PropagationStats:
    """Update users until no opinion, and no mean of the messages to a user, is `tolerance` out of date."""
    edge_updates, residual = 0, 0.0
    for _ in range(max_sweeps):
        users, edges, largest_change = _sweep(graph, strength, beliefs, np.float32(tolerance))
        if not users:
            return PropagationStats(edge_updates, residual)
        edge_updates, residual = edge_updates + edges, largest_change
    return PropagationStats(edge_updates, residual, converged=False)


@vector_kernel
def message(coupling: Any, receiver: Any, sender: Any) -> Any:
    """The message to a user from a neighbour, given the opinions of the two."""
    slack = _ONE - coupling * coupling
    own, other = sender - coupling * receiver, receiver - coupling * sender
    # What the sender would think without the receiver is the root of a quadratic.
    cavity = _TWO * own / (slack + np.sqrt(abs(slack * slack - _FOUR * coupling * own * other)))
    return _atanh(coupling * cavity)


# The library's atanh and tanh would take most of a sweep's time, so these are Padé forms, right to 2e-4.


@vector_kernel
def _atanh(x: Any) -> Any:
    """That holds up to 0.7. Beyond it the form falls short, by 4% at 0.95, which no message passes."""
    square = x * x
    above = np.float32(945) + square * (np.float32(-735) + square * np.float32(64))
    return x * above / (np.float32(945) + square * (np.float32(-1050) + square * np.float32(225)))


@vector_kernel
def _tanh(x: Any) -> Any:
    x = min(max(x, np.float32(-4.9)), np.float32(4.9))
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    return (
        x
        * above
        / (
            np.float32(135135)
            + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
        )
    )


@vector_kernel
def messages_to(user: int, neighbours: Ints, strengths: Floats, beliefs: Beliefs) -> Floats:
    sent = np.zeros(len(neighbours), np.float32)
    for index, neighbour in enumerate(neighbours):
        coupling = strengths[index] * beliefs.scale[user] * beliefs.scale[neighbour]
        sent[index] = message(coupling, beliefs.opinion[user], beliefs.opinion[neighbour])
    return sent


@vector_kernel
def _sweep(graph: Adjacency, strength: Floats, beliefs: Beliefs, tolerance: Any) -> tuple[int, int, float]:
    start, degree, neighbours, types = graph
    evidence, scale, opinion, incoming, total_coupling, sent_scale, sent_opinion, pending = beliefs
    most = degree.max()
    weights, opinions = np.zeros(most, np.float32), np.zeros(most, np.float32)
    users, edges, largest_change = 0, 0, 0.0
    for user in range(len(evidence)):
        own = opinion[user]
        if (
            pending[user] <= tolerance * total_coupling[user]
            and pending[user] * (_ONE - own * own) <= tolerance
        ):
            continue
        first, count = np.uint64(start[user]), np.uint64(degree[user])
        # Fetching is a loop of its own, so that the arithmetic can run on whole vectors.
        for edge in range(count):
            neighbour = neighbours[first + edge]
            weights[edge], opinions[edge] = (
                strength[types[first + edge]] * scale[neighbour],
                opinion[neighbour],
            )
        total = sizes = feedback = np.float32(0)
        for edge in range(count):
            coupling = weights[edge] * scale[user]
            total += message(coupling, own, opinions[edge])
            sizes += abs(coupling)
            feedback += coupling * coupling / (_ONE - coupling * coupling)

        # The messages fall as the user's own opinion rises, by about `feedback`, so this is a Newton step.
        step = (total - incoming[user]) / (_ONE + feedback)
        incoming[user] += step
        opinion[user] = _tanh(evidence[user] + incoming[user])
        change = abs(opinion[user] - own)
        total_coupling[user], pending[user] = sizes, (abs(step) + change) * feedback
        # A new scale changes the neighbours' `total_coupling`, even if this user has no opinion.
        drift = scale[user] * abs(opinion[user] - sent_opinion[user])
        drift += abs(scale[user] - sent_scale[user]) * (
            abs(sent_opinion[user]) + tolerance / _COUPLING_PRECISION
        )
        if drift > _WORTH_SENDING * tolerance * scale[user]:
            sent_scale[user], sent_opinion[user] = scale[user], opinion[user]
            for edge in range(count):
                pending[neighbours[first + edge]] += drift * abs(weights[edge])
        users, edges, largest_change = users + 1, edges + degree[user], max(largest_change, change)
    return users, edges, largest_change
