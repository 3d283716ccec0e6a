"""The model of one subject: its evidence, its link weights, and each user's probability."""

import numpy as np

from moodwire.numerics.kernels import Bools, Floats, Hashes, Longs
from moodwire.users.inference import calibration
from moodwire.users.inference.evidence import Evidence
from moodwire.users.inference.field import Field
from moodwire.users.inference.graph import GROUPS, TIE_GROUPS, Graph
from moodwire.users.inference.influence import Influence
from moodwire.users.inference.options import Options
from moodwire.users.inference.propagation import Run
from moodwire.users.inference.samplerank import VOTERS, samplerank_weights
from moodwire.users.inference.weights import USUAL_WEIGHTS, LinkWeights, direct_weights

DECIMALS = 4
_LEAST = 10**-DECIMALS  # Only a label gives 0 or 1.
_AUDIBLE_LOG_ODDS = 0.01
# Without link types, every tie counts as a plain follow.
_ONE_GROUP = np.outer(TIE_GROUPS.any(axis=1), np.arange(len(GROUPS)) == 0).astype(np.float32)


class Subject:
    """Direct estimation has one field. SampleRank has five, which vote."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.evidence = Evidence()
        self.fields = [Field() for _ in range(VOTERS if options.estimator == "samplerank" else 1)]
        self.links = LinkWeights(USUAL_WEIGHTS, 1.0)
        self.positive: Floats = np.zeros(0, np.float32)
        self.run = Run()
        """How the last update went."""

    def update(self, graph: Graph, influence: Influence, relinked: Bools, name_hashes: Hashes) -> None:
        """Follow a change to the links or to `evidence`."""
        opinions = self.evidence.opinions()
        runs = []
        for field, links in zip(self.fields, self._estimates(graph, opinions, name_hashes), strict=True):
            field.disturb(relinked)
            runs.append(field.update(graph.adjacency, influence, self.evidence, opinions, links))
        self.run = Run(
            sum(run.edge_updates for run in runs),
            max(run.residual for run in runs),
            all(run.converged for run in runs),
        )
        from_posts, label = self.evidence.from_posts(), self.evidence.label
        votes = [calibration.log_odds(field.base_rate, field.log_odds + from_posts) for field in self.fields]
        # The median lies on the side of the majority.
        voted = (1 + np.tanh((np.median(votes, axis=0) if len(votes) > 1 else votes[0]) / 2)) / 2
        self.positive = np.where(label, label > 0, np.clip(voted, _LEAST, 1 - _LEAST).round(DECIMALS))

    def bases(self, users: Longs) -> Longs:
        """What each of these users' results rests on, as places in `BASES`."""
        posts = self.evidence.from_posts()[users] != 0
        links = np.max([np.abs(field.log_odds[users]) for field in self.fields], axis=0) > _AUDIBLE_LOG_ODDS
        return np.where(self.evidence.label[users], 4, posts + 2 * links)

    def _estimates(self, graph: Graph, opinions: Floats, name_hashes: Hashes) -> list[LinkWeights]:
        pairs = graph.pairs(self.evidence.sample, opinions != 0)
        groups = TIE_GROUPS if self.options.link_types else _ONE_GROUP
        direct = direct_weights(pairs, opinions, graph.adjacency.degree, groups)
        estimates = [direct.weights]
        if self.options.estimator == "samplerank":
            estimates = [
                samplerank_weights(direct.weights, pairs, opinions, name_hashes, seed, groups)
                for seed in range(VOTERS)
            ]
        if not self.options.link_types:
            estimates = [np.full(len(GROUPS), weights[0]) for weights in estimates]
        self.links = LinkWeights(np.mean(estimates, axis=0), direct.relevance)
        return [LinkWeights(weights, direct.relevance) for weights in estimates]
