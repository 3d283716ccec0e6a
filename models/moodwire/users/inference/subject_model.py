"""The model of one subject: its evidence, its link weights, and each user's probability."""

import hashlib
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.messages.users import BASES
from moodwire.numerics.kernels import Floats, Ints, Longs
from moodwire.users.inference import calibration
from moodwire.users.inference.evidence import Evidence, SubgraphEvidence
from moodwire.users.inference.factor_graph import FactorGraph
from moodwire.users.inference.graph import EDGE_GROUPS, ENDORSING_GROUPS, GROUPS
from moodwire.users.inference.propagation import PropagationStats
from moodwire.users.inference.samplerank import VOTERS, samplerank_weights
from moodwire.users.inference.subgraph import Network, Subgraph
from moodwire.users.inference.weights import NO_LABELLED_LINKS, LabelledLinks, LinkWeights, direct_weights

Estimator = Literal["direct", "samplerank"]

DECIMALS = 4
# Raise this with any change to the model that changes its results.
_REVISION = 2
_LEAST = 10**-DECIMALS  # Only a label gives 0 or 1.
_NEGLIGIBLE_LOG_ODDS = 0.01
# Without link types, every edge counts as a plain follow.
_ONE_GROUP = np.outer(EDGE_GROUPS.any(axis=1), np.arange(len(GROUPS)) == 0).astype(np.float32)
# For each user: a result, with what was last published of it; and the beliefs of one factor graph.
_RESULT_BYTES, _BELIEF_BYTES = 17, 36


class UserOptions(msgspec.Struct, frozen=True, kw_only=True):
    """`pagerank=False` and `link_types=False` give the paper's baseline, the model of Tan et al. (2011)."""

    estimator: Estimator = "direct"
    pagerank: bool = True
    link_types: bool = True

    @property
    def version(self) -> str:
        """The weights are estimated from the table as it stands, so a version names only the method."""
        return "users-" + hashlib.sha256(msgspec.json.encode([_REVISION, self])).hexdigest()[:8]


class Solution(NamedTuple):
    """All that lies behind a subject's results. Direct estimation has one factor graph, SampleRank five."""

    subgraph: Subgraph
    evidence: SubgraphEvidence
    factor_graphs: list[FactorGraph]

    def votes(self) -> list[Floats]:
        """Each user's log-odds, by each factor graph."""
        from_posts, post_sign = self.evidence.from_posts, self.evidence.post_sign
        return [
            calibration.log_odds(each.base_rate, each.log_odds + from_posts, post_sign)
            for each in self.factor_graphs
        ]


class SubjectModel:
    """`positive` runs beside `users`, which are in order. The evidence reaches no other user."""

    def __init__(self, options: UserOptions) -> None:
        self.options = options
        self.evidence = Evidence()
        self.users: Ints = np.zeros(0, np.int32)
        self.positive: Floats = np.zeros(0, np.float32)
        self.stats = PropagationStats()
        """How the last update went."""
        self._basis: NDArray[np.int8] = np.zeros(0, np.int8)
        self._positive_elsewhere = 0.5
        self._voters = VOTERS if options.estimator == "samplerank" else 1
        self._kept: list[FactorGraph] = []
        self._uses_whole_graph = self._all_types = False

    @property
    def belief_size(self) -> int:
        """The bytes that are kept only to make the next update quick."""
        return _BELIEF_BYTES * len(self._kept) * len(self.users)

    @property
    def size(self) -> int:
        """All the bytes that this takes."""
        return self.evidence.size + _RESULT_BYTES * len(self.users) + self.belief_size

    def positive_of(self, users: Ints | Longs) -> Floats:
        return values_at(self.users, self.positive, users, self._positive_elsewhere)

    def basis_of(self, users: Longs) -> NDArray[np.int8]:
        """What each of these users' results rests on, as places in `BASES`."""
        return values_at(self.users, self._basis, users, 0)

    def is_affected(self, network: Network) -> bool:
        """Whether the network has changed in a way that matters to this subject."""
        if self._needs_whole_graph(network) != self._uses_whole_graph:
            return True
        return bool((network.changed if self._uses_whole_graph else network.changed[self.users]).any())

    def update(self, network: Network, room_for_beliefs: float) -> Solution:
        """Follow a change to the links or to `evidence`. Beliefs on the whole graph are kept if they fit."""
        labelled = self._labelled_links(network)
        self._all_types = not self.options.link_types or bool((labelled.usable != ENDORSING_GROUPS).any())
        self._uses_whole_graph, authors = self._needs_whole_graph(network), self.evidence.users
        if self._uses_whole_graph:
            subgraph, places = network.whole_graph(self._all_types), authors
        else:
            subgraph = network.around(authors, self.evidence.seed_users(), self._all_types)
            places, self._kept = subgraph.users.searchsorted(authors).astype(np.int32), []
        evidence = self.evidence.placed(places, len(subgraph.users))
        relinked = network.relinked if self._kept else np.ones(len(subgraph.users), np.bool_)
        factor_graphs = self._kept or [FactorGraph() for _ in range(self._voters)]
        runs = [
            each.update(subgraph, relinked, evidence, links)
            for each, links in zip(factor_graphs, self._estimates(subgraph, evidence, labelled), strict=True)
        ]
        self.stats = PropagationStats(
            sum(run.edge_updates for run in runs),
            max(run.residual for run in runs),
            all(run.converged for run in runs),
        )
        self._record(solution := Solution(subgraph, evidence, factor_graphs))
        fits = _BELIEF_BYTES * self._voters * len(self.users) <= room_for_beliefs
        self._kept = factor_graphs if self._uses_whole_graph and fits else []
        if self._uses_whole_graph and not fits:
            reached = np.flatnonzero((self.positive != self._positive_elsewhere) | (self._basis > 0))
            self.users, self.positive = self.users[reached], self.positive[reached]
            self._basis = self._basis[reached]
        return solution

    def take_results(self, twin: "SubjectModel") -> None:
        """Instead of an update, take the results of a subject with the same evidence."""
        self.users, self.positive, self._basis, self._kept = twin.users, twin.positive, twin._basis, []
        self._positive_elsewhere, self.stats = twin._positive_elsewhere, replace(twin.stats, edge_updates=0)
        self._uses_whole_graph, self._all_types = twin._uses_whole_graph, twin._all_types

    def _record(self, solution: Solution) -> None:
        votes, evidence = solution.votes(), solution.evidence
        # The median is positive where most of the votes are.
        voted = (1 + np.tanh((np.median(votes, axis=0) if len(votes) > 1 else votes[0]) / 2)) / 2
        self.users = solution.subgraph.users
        self.positive = np.where(
            evidence.label, evidence.label > 0, np.clip(voted, _LEAST, 1 - _LEAST).round(DECIMALS)
        )
        self._positive_elsewhere = self.positive[0]  # Number 0 names no one, so it has only the base rate.
        links = np.any([np.abs(each.log_odds) > _NEGLIGIBLE_LOG_ODDS for each in solution.factor_graphs], 0)
        self._basis = (evidence.from_posts != 0).view(np.int8) + 2 * links.view(np.int8)
        self._basis[evidence.label != 0] = BASES.index("label")

    def _needs_whole_graph(self, network: Network) -> bool:
        return network.needs_whole_graph(self.evidence.users, self.evidence.seed_users(), self._all_types)

    def _labelled_links(self, network: Network) -> LabelledLinks:
        evidence, graph = self.evidence, network.graph
        sample = evidence.users[evidence.sample[evidence.label[evidence.sample] != 0]]
        if not (len(sample) and self.options.link_types):
            return NO_LABELLED_LINKS
        labels = np.zeros(len(network.numbers), np.float32)
        labels[evidence.users] = evidence.label * ~graph.is_bot[evidence.users]
        edges = graph.adjacency.edges(sample[labels[sample] != 0], labels != 0)
        return LabelledLinks.of(edges, labels, graph.degree(all_types=True))

    def _estimates(
        self, graph: Subgraph, evidence: SubgraphEvidence, labelled: LabelledLinks
    ) -> list[LinkWeights]:
        is_seed, opinions = (evidence.opinions != 0) & (graph.degree > 0), evidence.opinions
        edges = graph.adjacency.edges(evidence.sample[is_seed[evidence.sample]], is_seed)
        groups = EDGE_GROUPS * labelled.usable if self.options.link_types else _ONE_GROUP
        direct = direct_weights(edges, opinions, graph.degree, groups, labelled)
        estimates = [direct.weights]
        if self.options.estimator == "samplerank":
            estimates = [
                samplerank_weights(direct.weights, edges, opinions, graph.hashes, seed, groups)
                for seed in range(VOTERS)
            ]
        if not self.options.link_types:
            estimates = [np.full(len(GROUPS), weights[0]) for weights in estimates]
        return [LinkWeights(weights, direct.relevance) for weights in estimates]


def values_at(users: Ints, values: NDArray[Any], wanted: Ints | Longs, default: float) -> NDArray[Any]:
    """Look up the `wanted` users among those that the `values` belong to, which are in order.

    >>> values_at(np.array([2, 5]), np.array([20, 50]), np.array([5, 3, 9]), -1).tolist()
    [50, -1, -1]
    """
    if not len(users):
        return np.full(len(wanted), default, values.dtype)
    has_every_number = users[-1] == len(users) - 1
    places = np.minimum(
        wanted if has_every_number else users.searchsorted(wanted.astype(np.int32)), len(users) - 1
    )
    return np.where(users[places] == wanted, values[places], values.dtype.type(default))
