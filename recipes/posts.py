"""Rebuild the starter posts model from the training sets in DATA: `python -m recipes.posts DATA`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from moodwire.numerics.kernels import Floats
from moodwire.posts.examples import Examples
from moodwire.posts.model import KIND, PostModel
from moodwire.storage import STARTERS
from moodwire.text import emoji
from recipes.sets import Label, read_set
from stream_app.terminal import progress_bars

SEED = 0
# For each set, how much a post counts for sentiment, and how far its classes are evened out, from 0 to 1.
# Both were chosen on held-out parts of the training sets.
SETS = {
    "semeval": (0.5, 1.0),
    "goemotions": (1.2, 0.5),
    "vader-ratings": (0.6, 1.0),
    "dynasent": (0.6, 0.0),
    "senti4sd": (3.0, 0.5),
    "reviews": (0.4, 0.0),
    "emoji": (1.0, 0.0),
}
# The sets' rounds of labelling disagree on where neutral ends. Leaning away from it did best on whole
# blocks that were held out of them.
CLASS_WEIGHTS = 1.0, 0.7, 1.0


def training_sets(data: Path) -> dict[str, list[Label]]:
    sets = {
        name: read_set(data, f"posts/{name}.train")
        for name in ("semeval", "goemotions", "vader-ratings", "dynasent", "senti4sd")
    }
    # hu-liu calls a sentence neutral whenever it names no product feature, so only its opinions are taken.
    sets["reviews"] = [
        {"text": review["answer"][sentence["start"] : sentence["end"]], "sentiment": sentence["sentiment"]}
        for name, unusable in (("finegrained", [None]), ("hu-liu", [None, "neutral"]))
        for review in read_set(data, f"qa/{name}.train")
        for sentence in review["sentences"]
        if sentence.get("sentiment") not in unusable
    ]
    return sets


def emoji_labels(neutral_texts: Sequence[str], rng: np.random.Generator) -> Iterator[Label]:
    """Generated labels, as the sets have few emoji: each alone, repeated, and after neutral texts."""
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
    rng = np.random.default_rng(SEED)
    neutral = [label["text"] for label in sets["semeval"] if label["sentiment"] == "neutral"]
    neutral += [label["text"] for label in sets["goemotions"] if label["emotions"].keys() == {"neutral"}]
    sets = sets | {"emoji": list(emoji_labels(neutral, rng))}
    examples = Examples.of(
        label | {"id": f"{name}-{row}"} for name, labels in sets.items() for row, label in enumerate(labels)
    )
    parts = np.split(examples.sentiment.shares, np.cumsum([len(labels) for labels in sets.values()])[:-1])
    importance = np.concatenate(
        [_importance(shares, *SETS[name]) for name, shares in zip(sets, parts, strict=True)]
    )
    examples = replace(examples, sentiment=replace(examples.sentiment, importance=importance))
    with progress_bars() as progress:
        return PostModel.train(examples, seed=SEED, sweeps=400, remember_texts=False, progress=progress)


def _importance(shares: Floats, weight: float, balance: float) -> Floats:
    class_weights = (shares.sum() / shares.shape[1] / shares.sum(axis=0)) ** balance
    return np.asarray(weight * shares @ (class_weights * CLASS_WEIGHTS), np.float32)


if __name__ == "__main__":
    model = build(training_sets(Path(sys.argv[1])))
    model.save(STARTERS / KIND)
    print(model.version)
