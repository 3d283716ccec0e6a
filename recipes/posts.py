"""Rebuild the starter posts model from `DATA/posts/*.train.jsonl.gz`: `python -m recipes.posts DATA`."""

import gzip
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from moodwire.kernels import Floats
from moodwire.posts.examples import Examples
from moodwire.posts.model import KIND, PostModel
from moodwire.storage import STARTERS
from moodwire.text import emoji
from stream_app.cli.terminal import progress_bars

Label = dict[str, Any]

SEED = 0
# How much a post of each set counts, chosen on held-out parts of the training sets.
IMPORTANCE = {"semeval": 0.5, "goemotions": 1.2, "vader-ratings": 0.6, "dynasent": 0.6, "senti4sd": 3.0}
# How far each set's classes are evened out, from 0 to 1. As they stand, the tweets have few negative posts.
BALANCE = {"semeval": 1.0, "goemotions": 0.5, "vader-ratings": 1.0, "dynasent": 0.0, "senti4sd": 0.5}


def training_sets(data: Path) -> dict[str, list[Label]]:
    sets = {}
    for name in IMPORTANCE:
        with gzip.open(data / "posts" / f"{name}.train.jsonl.gz") as lines:
            sets[name] = [orjson.loads(line) for line in lines]
    return sets


def emoji_labels(neutral_texts: Sequence[str], rng: np.random.Generator) -> Iterator[Label]:
    """Generated posts that teach the emoji, which the sets are too old to have much of."""
    for group in emoji.GROUPS:
        sentiment = "positive" if group.valence > 0 else "negative" if group.valence < 0 else "neutral"
        for picture in group.emoji:
            carriers = [neutral_texts[row] for row in rng.integers(len(neutral_texts), size=6)]
            for text in (
                picture,
                picture * 2,
                picture * 3,
                *(f"{carrier} {picture}" for carrier in carriers),
            ):
                yield {"text": text, "sentiment": sentiment, "emotions": group.emotion}


def build(sets: dict[str, list[Label]]) -> PostModel:
    neutral = [label["text"] for label in sets["goemotions"] if label["emotions"].keys() == {"neutral"}]
    sets = sets | {"emoji": list(emoji_labels(neutral, np.random.default_rng(SEED)))}
    examples = Examples.of(
        label | {"id": f"{name}-{row}"} for name, labels in sets.items() for row, label in enumerate(labels)
    )
    parts = np.split(examples.sentiment.shares, np.cumsum([len(labels) for labels in sets.values()])[:-1])
    importance = np.concatenate([_importance(name, shares) for name, shares in zip(sets, parts, strict=True)])
    examples = replace(examples, sentiment=replace(examples.sentiment, importance=importance))
    with progress_bars() as progress:
        return PostModel.train(examples, seed=SEED, sweeps=400, progress=progress)


def _importance(name: str, shares: Floats) -> Floats:
    class_weights = (shares.sum() / shares.shape[1] / shares.sum(axis=0)) ** BALANCE.get(name, 0)
    return np.asarray(IMPORTANCE.get(name, 1) * shares @ class_weights, np.float32)


if __name__ == "__main__":
    model = build(training_sets(Path(sys.argv[1])))
    model.save(STARTERS / KIND)
    print(model.version)
