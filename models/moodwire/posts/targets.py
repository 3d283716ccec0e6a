"""The sentiment toward each subject, from one pass of the encoder over the post, however many it has.

The head is a softmax over the mean state of a subject's own tokens, the text's vector, and the whole post's
sentiment. Pooling the subject's tokens follows TD-BERT (Gao, Feng, Song and Wu 2019).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moodwire.encoder.model import Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.dense import row_products
from moodwire.numerics.kernels import Floats, Longs
from moodwire.numerics.sparse import Sparse
from moodwire.posts.examples import Votes
from moodwire.posts.mentions import Spans
from moodwire.posts.options import PostTrainingOptions
from moodwire.posts.scores import Predictions
from moodwire.posts.tme import adapting, lbfgs
from moodwire.posts.tme.model import softmax

WEIGHTS = "targets.weights"

_LEAST_PROBABILITY = 1e-4
# How far labels may move a weight, against the usual length of the features.
_ROOM = 12.0


class MentionStates(NamedTuple):
    """A row for each subject whose mentions were read: their mean state, and then the text's vector.

    `posts` has each row's post, and `places` its place among the subjects of all the posts, end to end.
    `counts` says how many subjects each post has.
    """

    states: Floats
    posts: Longs
    places: Longs
    counts: Longs

    def features(self, whole: Predictions) -> Floats:
        logs = np.log(whole.polarity[self.posts] + _LEAST_PROBABILITY)
        parts = self.states, logs - logs.mean(axis=1, keepdims=True), np.ones((len(logs), 1))
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class TargetHead:
    """`weights` has a row for each feature, and a column for each sentiment."""

    encoder: Encoder
    weights: Floats

    @classmethod
    def untrained(cls, encoder: Encoder) -> "TargetHead":
        """A head that gives every subject the whole post's sentiment."""
        weights = np.zeros((2 * encoder.width + len(SENTIMENTS) + 1, len(SENTIMENTS)), np.float32)
        weights[2 * encoder.width : -1] = np.eye(len(SENTIMENTS))
        return cls(encoder, weights)

    def read(self, texts: Sequence[str], mentions: Sequence[Sequence[Spans]]) -> MentionStates:
        """Call this before the texts are scored. The encoder then remembers them, and reads each once."""
        counts = np.fromiter(map(len, mentions), np.int64, len(mentions))
        firsts, states, places = counts.cumsum() - counts, [], []
        named = [post for post, subjects in enumerate(mentions) if any(subjects)]
        for post, text in zip(named, self.encoder.read([texts[post] for post in named]), strict=True):
            for place, spans in enumerate(mentions[post], firsts[post]):
                if spans and (mean := text.mean_over(spans)) is not None:
                    states.append(np.concatenate([mean, text.vector]))
                    places.append(place)
        rows, posts = np.array(places, np.int64), np.repeat(np.arange(len(counts)), counts)
        return MentionStates(
            np.array(states, np.float32).reshape(-1, 2 * self.encoder.width), posts[rows], rows, counts
        )

    def predict(self, read: MentionStates, whole: Predictions) -> Floats:
        """A row for each subject of each post. One whose mentions were not read takes its post's polarity."""
        chances = np.repeat(whole.polarity, read.counts, axis=0)
        chances[read.places] = softmax(row_products(read.features(whole), self.weights.T.copy()))
        return chances

    def adapted(
        self, read: MentionStates, whole: Predictions, labels: Votes, options: PostTrainingOptions
    ) -> "TargetHead":
        """Fitted to a label for each subject, under a prior that is centred on this head."""
        if not (usable := whole.ok[read.posts]).any():
            return self
        features, votes, width = (
            read.features(whole)[usable],
            labels.take(read.places[usable]),
            len(self.weights),
        )
        room = np.full(width, _ROOM / np.sqrt(np.mean(np.sum(features**2, axis=1))))
        problem = lbfgs.Problem(
            Sparse.of_dense(features), votes.shares, votes.importance, Sparse.diagonal(room)
        )
        weights = adapting.adapted(
            problem,
            read.posts[usable],
            self.weights,
            range(len(SENTIMENTS)),
            np.zeros(width, np.bool_),
            options.precision,
            options.iteration_count(),
            np.random.default_rng(options.seed),
            lambda: None,
        )
        return TargetHead(self.encoder, weights)
