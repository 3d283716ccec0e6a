"""The starter's head for targets: the encoder's own, mixed with the whole post's sentiment."""

import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from moodwire.encoder.model import Encoder
from moodwire.numerics.kernels import Doubles, Floats
from moodwire.posts.examples import Examples
from moodwire.posts.model import PostModel
from moodwire.posts.options import PostTrainingOptions
from moodwire.posts.targets import TargetHead
from recipes.contrasts import contrast_labels
from recipes.sets import Label, is_held_out, read_set, written_sets

PUBLIC = "mams", "sentfin", "newsmtsc", "semeval"
# How far each set's classes are evened out, from 0 to 1.
_BALANCE = 0.75
# The public sets have few short posts that praise one thing and blame another, so some are generated.
_CONTRASTS, _CONTRAST_WEIGHT, _PRECISION = 1500, 0.5, 100.0


def held_out_sets(data: Path) -> dict[str, list[Label]]:
    """A written post that has one company's handle is also a label for that company, named without the @."""
    written = written_sets(data)
    sets = {name: read_set(data, f"targets/{name}.train") for name in PUBLIC}
    sets = {
        name: list(filter(is_held_out, labels))
        for name, labels in (sets | {"written-targets": written["written-targets"]}).items()
    }
    sets["written"] = [
        {
            "text": label["text"].replace("@", ""),
            "targets": [{"subject": handles[0], "sentiment": label["sentiment"]}],
        }
        for label in filter(is_held_out, written["written"])
        if len(handles := re.findall(r"@(\w+)", label["text"])) == 1
    ]
    return sets


def encoders_head(encoder: Encoder) -> TargetHead:
    arrays, weights = encoder.stored.arrays, np.zeros_like(TargetHead.untrained(encoder).weights)
    weights[: 2 * encoder.width], weights[-1] = arrays["target.weight"].T, arrays["target.bias"]
    return TargetHead(encoder, weights)


def mixed_head(model: PostModel, sets: dict[str, list[Label]]) -> TargetHead:
    """The shares of least cross-entropy. Each set counts the same, and the model has seen none of them."""
    assert model.encoder
    own, whole = encoders_head(model.encoder), TargetHead.untrained(model.encoder)
    features, shares = map(
        np.vstack, zip(*(_rows(model, own, labels) for labels in sets.values()), strict=True)
    )
    by_encoder, by_post = features @ own.weights, features @ whole.weights

    def loss(point: Doubles) -> float:
        logits = point[0] * by_encoder + point[1] * by_post + point[2:]
        return -float(np.sum(shares * log_softmax(logits, axis=1)))

    encoder_share, post_share, *bias = minimize(loss, np.array([0.7, 0.2, 0, 0, 0])).x.tolist()
    weights = encoder_share * own.weights + post_share * whole.weights
    weights[-1] += bias
    return TargetHead(model.encoder, weights)


def starter_head(model: PostModel, sets: dict[str, list[Label]]) -> TargetHead:
    """The mixed head, adapted to generated contrasts. The held-out sets keep it from forgetting the rest."""
    head, parts = (
        mixed_head(model, sets),
        [*sets.values(), list(contrast_labels(_CONTRASTS, random.Random(0)))],
    )
    examples = _examples([label for labels in parts for label in labels])
    part_of = np.repeat(np.arange(len(parts)), list(map(len, parts)))[examples.target_posts()]
    votes, importance = examples.target_votes(), np.where(part_of == len(sets), _CONTRAST_WEIGHT, 1)
    for rows in (part_of == part for part in range(len(parts))):
        evened = votes.shares[rows] @ votes.shares[rows].sum(axis=0) ** -_BALANCE
        importance[rows] *= evened / evened.mean()
    read, whole = head.read(examples.texts, examples.mentions), model.predict(examples.texts)
    votes = replace(votes, importance=importance.astype(np.float32))
    return head.adapted(read, whole, votes, PostTrainingOptions(precision=_PRECISION))


def _examples(labels: list[Label]) -> Examples:
    return Examples.of(
        {"id": str(row), "text": label["text"], "targets": label["targets"]}
        for row, label in enumerate(labels)
    )


def _rows(model: PostModel, head: TargetHead, labels: list[Label]) -> tuple[Floats, Floats]:
    examples = _examples(labels)
    read = head.read(examples.texts, examples.mentions)
    shares = examples.target_votes().shares[read.places]
    shares = shares / shares.sum(axis=0) ** _BALANCE
    return read.features(model.predict(examples.texts)), shares / shares.sum()
