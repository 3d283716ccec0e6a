"""Joining TME and the encoder: how their logits are mixed, and which posts are worth the encoder's time.

Both are learned from posts that neither was trained on.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from moodwire.encoder.model import Encoder
from moodwire.numerics.kernels import Bools, Doubles, Floats
from moodwire.numerics.sparse import Sparse
from moodwire.posts import routing
from moodwire.posts.examples import Examples, Votes
from moodwire.posts.mixing import EncoderMix
from moodwire.posts.model import PostModel
from moodwire.posts.scores import WordScores
from moodwire.posts.tme import lbfgs
from moodwire.posts.tme.model import softmax
from moodwire.text.language import OK
from moodwire.text.tokens import tokenize

# The router sends the encoder this share of general tweets. On held-out posts, more gained nothing.
ROUTED_TWEETS = 0.5
# Customers' posts are what the model is for, and few of the held-out ones, so the router counts each
# several times.
_CUSTOMERS, _CUSTOMERS_WEIGHT = ("written", "banking", "dynasent"), 4
_ROUTER_PRECISION, _ITERATIONS = 3.0, 200


def with_encoder(
    fast: PostModel, encoder: Encoder, held_out: Examples, set_names: NDArray[np.str_]
) -> PostModel:
    scores = fast.word_scores(tokens := tokenize(held_out.texts))
    languages = fast.reader.languages.find(
        tokens, scores.statuses, scores.language_evidence, encoder.languages
    )
    features = EncoderMix(encoder).features(held_out.texts)
    own, foreign = (languages.statuses == OK) & ~languages.foreign, languages.foreign
    votes = held_out.sentiment
    votes = replace(votes, importance=votes.importance * (set_names != "banking-by-encoder"))

    word_share, encoder_share, foreign_scale, bias = _sentiment_mix(
        scores.logits[:, :3], features[:, -4:-1], votes, own, foreign
    )
    sentiment = np.vstack([np.zeros((encoder.width, 3)), encoder_share * np.eye(3), bias]).astype(np.float32)
    scales = np.where(foreign, foreign_scale, own)[:, None].astype(np.float32)
    offset = (word_share * own[:, None] * scores.logits).astype(np.float32)
    emotions = _emotion_weights(encoder, scales * features, offset[:, 3:], held_out.emotions)

    mixed = softmax(offset[:, :3] + features @ sentiment)
    router = _router(scores, len(fast.reader.vocabulary), mixed, own, set_names)
    heads = replace(fast.heads, weights=np.vstack([fast.heads.weights, np.hstack([sentiment, emotions])]))
    mix = EncoderMix(encoder, router, round(word_share, 4), round(foreign_scale, 4))
    return PostModel.from_parts(fast.reader, heads, mix, {"training": fast.stored.details["training"]})


def with_words_of(mixed: PostModel, fast: PostModel) -> PostModel:
    """The same mix and router, on another model's words and topics."""
    assert mixed.mix and mixed.mix.router is not None  # noqa: PT018
    summaries, by_word = np.split(mixed.mix.router, [routing.SUMMARIES])
    rows = mixed.reader.vocabulary.table.find(fast.reader.vocabulary.table.keys)
    mix = replace(mixed.mix, router=np.vstack([summaries, by_word[rows] * (rows >= 0)[:, None]]))
    heads = replace(fast.heads, weights=np.vstack([fast.heads.weights, mixed.heads.encoder_weights]))
    return PostModel.from_parts(fast.reader, heads, mix, {"training": fast.stored.details["training"]})


def _sentiment_mix(
    by_words: Floats, by_encoder: Floats, votes: Votes, own: Bools, foreign: Bools
) -> tuple[float, float, float, Doubles]:
    """The shares of least cross-entropy, which also calibrate the mix."""

    def loss(point: Doubles) -> float:
        word_share, encoder_share, foreign_scale, *bias = point
        logits = encoder_share * by_encoder + bias
        logits = np.where(foreign[:, None], foreign_scale * logits, logits + word_share * by_words)
        return -float(
            np.mean(
                votes.importance * (own | foreign) * (votes.shares * log_softmax(logits, axis=1)).sum(axis=1)
            )
        )

    word_share, encoder_share, foreign_scale, *bias = minimize(
        loss, np.array([0.4, 0.6, 1.3, 0, 0, 0])
    ).x.tolist()
    return word_share, encoder_share, foreign_scale, np.array(bias)


def _emotion_weights(encoder: Encoder, features: Floats, offset: Floats, votes: Votes) -> Floats:
    """The encoder's emotions are conditional on the sentiment, so these weights read the logits of both."""
    to_logits = np.zeros((features.shape[1], len(votes.names) + 4), np.float32)
    to_logits[: encoder.width, :-4] = encoder.stored.arrays["emotions.weight"].T
    to_logits[-4:, -4:] = np.eye(4)
    logits = features @ to_logits
    design = Sparse.of_dense(logits)
    problem = lbfgs.Problem(design, votes.shares, votes.importance, _identity(design.width), offset.copy())
    return to_logits @ _fitted(problem.take(votes.labelled()), precision=1.0)


def _router(scores: WordScores, words: int, mixed: Floats, own: Bools, set_names: NDArray[np.str_]) -> Floats:
    """It predicts how far the encoder moves a post, and then counts a post's length against it."""
    alone = softmax(scores.logits[:, :3].copy())
    change = ((alone.argmax(axis=1) != mixed.argmax(axis=1)) + np.abs(alone - mixed).sum(axis=1) / 2) / 2
    design = routing.router_features(scores, routing.SUMMARIES + words)
    importance = np.where(np.isin(set_names, _CUSTOMERS), _CUSTOMERS_WEIGHT, 1).astype(np.float32)
    shares = np.stack([change, 1 - change], axis=1).astype(np.float32)
    problem = lbfgs.Problem(design, shares, importance, _identity(design.width))
    weights = _fitted(problem.take(np.flatnonzero(own)), _ROUTER_PRECISION) @ np.array(
        [[1], [-1]], np.float32
    )
    weights[routing.LENGTH] -= 1
    threshold = np.quantile(design.times(weights)[own & (set_names == "semeval")], 1 - ROUTED_TWEETS)
    weights[routing.CONSTANT] -= threshold / routing.CONSTANT_VALUE
    return np.asarray(weights, np.float32)


def _identity(size: int) -> Sparse:
    return Sparse.diagonal(np.ones(size))


def _fitted(problem: lbfgs.Problem, precision: float) -> Floats:
    start = np.zeros((problem.design.width, problem.shares.shape[1]), np.float32)
    return lbfgs.fit(problem, precision, start, _ITERATIONS, lambda: None)
