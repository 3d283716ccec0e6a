"""Belief propagation beside PGMax, and reruns on a million users beside a run from cold."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure, cpu_seconds, dataset
from benchmarks.peers import peer_command
from benchmarks.users.crowd import Crowd
from moodwire.users.inference.community import Community, warm_up
from moodwire.users.inference.propagation import Beliefs, PropagationStats, propagate
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.model import UserGraph
from moodwire.users.table.link_table import LinkTable

PGMAX = ("pgmax==0.6.1", "jax==0.4.30", "jaxlib==0.4.30", "numpy<2")
RERUNS = 20


def community_of(crowd: Crowd, posts: int, labels: int) -> Community:
    table = LinkTable()
    for events in crowd.table(10 * crowd.users, posts, labels):
        table.add(events)
    community = Community(table)
    community.update()
    return community


def politicians() -> Community:
    labels = dataset("users/timme.labels")
    community = Community(UserGraph(links=dataset("users/timme.links"), labels=labels[::10]).table)
    community.update()
    return community


def against_pgmax(name: str, community: Community) -> Iterator[Figure]:
    """An edge update is one message from a user to a neighbour. Both get the same fields and couplings."""
    [name_of_subject] = community.subjects
    subgraph, _, [factors] = community.solution(name_of_subject)
    graph = subgraph.adjacency
    beliefs, runs = Beliefs.blank(len(graph.degree)), list[PropagationStats]()

    def from_cold() -> None:
        for array in beliefs:
            array[:] = 0
        beliefs.evidence[:], beliefs.scale[:] = factors.beliefs.evidence, factors.beliefs.scale
        beliefs.pending[:] = np.inf
        runs.append(propagate(graph, factors.strength, beliefs, 1e-5))

    seconds = sum(cpu_seconds(from_cold) for _ in range(10))
    ours = sum(run.edge_updates for run in runs) / seconds

    users, neighbours, types = graph.edges(np.arange(len(graph.degree)), graph.degree > 0)
    couplings, once = (
        factors.strength[types] * beliefs.scale[users] * beliefs.scale[neighbours],
        users < neighbours,
    )
    with tempfile.TemporaryDirectory() as folder:
        source, sink = Path(folder, "model.npz"), Path(folder, "opinions.npy")
        edges = np.stack([users, neighbours], axis=1)
        np.savez(source, fields=beliefs.evidence, edges=edges[once], couplings=couplings[once])
        theirs = float(subprocess.check_output([*peer_command("pgmax_bp", PGMAX), source, sink]))
        gap = np.abs(np.load(sink) - beliefs.opinion).max() / 2
    yield Figure(f"BP on {name}", ours / 1e6, "M updates/CPU-s")
    yield Figure("  PGMax", theirs / 1e6, "M updates/CPU-s")
    yield Figure("  Moodwire against it", ours / theirs, "x", at_least=10)
    yield Figure("  largest gap between their probabilities", gap, at_most=0.001)


def reruns(posts: int, labels: int) -> Iterator[Figure]:
    """A full rerun starts from the table. The cost of a rerun includes adding its events to the table."""
    crowd = Crowd(1_000_000)
    warm = community_of(crowd, posts, labels)

    def rerun() -> float:
        events = [crowd.links(800), crowd.posts(195)] if posts else [crowd.links(995)]
        events.append(crowd.labels(5))
        return cpu_seconds(lambda: list(map(warm.table.add, events))) + cpu_seconds(warm.update)

    seconds = float(np.mean([rerun() for _ in range(RERUNS)]))
    cold = Community(warm.table)
    full = cpu_seconds(cold.update)
    users = np.flatnonzero(cold.is_user)
    gap = np.ptp([each.subjects["subject0"].positive_of(users) for each in (warm, cold)], axis=0).max()
    yield Figure(f"1M users, 10M links, {posts:,} posts, {labels:,} labels: a full rerun", full, "CPU-s")
    yield Figure(f"  a rerun after 1,000 events, mean of {RERUNS}", seconds, "CPU-s")
    yield Figure("  as a share of the full one", seconds / full, at_most=0.1)
    yield Figure("  largest gap to the full one's probabilities, after them all", float(gap), at_most=0.02)


def run() -> Iterator[Figure]:
    warm_up(UserOptions())
    yield from against_pgmax("timme", politicians())
    for size in (5_000, 50_000, 250_000):
        crowd = community_of(Crowd(size), posts=size // 2, labels=size // 200)
        yield from against_pgmax(f"{size:,} users and {10 * size:,} links", crowd)
    yield from reruns(posts=500_000, labels=5_000)
    yield from reruns(posts=0, labels=10_000)
