"""Rebuild the posts models `fast` and `starter`, given the encoder: `python -m recipes.posts DATA`."""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from moodwire.encoder.model import Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.kernels import Floats
from moodwire.posts.examples import Examples
from moodwire.posts.model import KIND, PostModel
from moodwire.posts.tme.model import softmax
from moodwire.storage import BUILT_IN, STARTERS
from moodwire.text import emoji
from recipes.courtesies import with_courtesies
from recipes.groups import swap_groups
from recipes.mixing import with_encoder, with_words_of
from recipes.sets import Label, is_held_out, read_set, review_sentences, written_sets
from recipes.targets import held_out_sets, starter_head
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
    "written": (3.0, 0.0),
    "banking": (0.5, 0.0),
    "banking-by-encoder": (0.2, 0.0),
    "emoji": (1.0, 0.0),
    "umsab": (1.0, 0.0),
    "brighter": (1.0, 0.0),
    "written-other": (3.0, 0.0),
}
# These are in other languages, which are left to the encoder. Only their held-out parts are used here.
FOREIGN = "umsab", "brighter", "written-other"
# The sets' rounds of labelling disagree on where neutral ends. Leaning away from it did best on whole
# blocks that were held out of them.
CLASS_WEIGHTS = 1.0, 0.7, 1.0
# The encoder misses fewer opinions, so its mix needs to lean less.
MIX_CLASS_WEIGHTS = 1.0, 0.85, 1.0
# A post that names a group is learned as this many posts that name others, each with a part of its weight.
_SWAPPED_COPIES = 16


def labelled_sets(data: Path, encoder: Encoder) -> dict[str, list[Label]]:
    public = "semeval", "goemotions", "vader-ratings", "dynasent", "senti4sd", "umsab", "brighter"
    sets = {name: read_set(data, f"posts/{name}.train") for name in public}
    sets |= {"reviews": review_sentences(data)} | written_sets(data)
    labelled = {label["text"] for label in sets["banking"]}
    texts = [
        post["text"] for post in read_set(data, "posts/banking.unlabelled") if post["text"] not in labelled
    ]
    chances = softmax(encoder.sentiment_logits(encoder.vectors(texts))).tolist()
    sets["banking-by-encoder"] = [
        {"text": text, "sentiment": dict(zip(SENTIMENTS, row, strict=True))}
        for text, row in zip(texts, chances, strict=True)
    ]
    return {name: labels for name, labels in sets.items() if name in SETS}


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


def build(
    sets: dict[str, list[Label]], encoder: Encoder, targets: dict[str, list[Label]]
) -> dict[str, PostModel]:
    """The mix is learned beside a TME that lacks the held-out posts. The TME that ships has them too."""
    held_out = {name: list(filter(is_held_out, labels)) for name, labels in sets.items()}
    rest = {name: list(filterfalse(is_held_out, labels)) for name, labels in sets.items()}
    # With these the router learns that a thank-you is no reason to trust the words.
    held_out["written"] += list(with_courtesies(held_out["written"], random.Random(SEED)))
    names = np.repeat(list(held_out), [len(labels) for labels in held_out.values()])
    trial = with_encoder(build_fast(rest), encoder, weighted(held_out, MIX_CLASS_WEIGHTS), names)
    fast = build_fast(sets)
    return {
        "fast": fast,
        "starter": with_words_of(trial, fast).with_target_head(starter_head(trial, targets)),
    }


def build_fast(every_set: dict[str, list[Label]]) -> PostModel:
    sets = {name: labels for name, labels in every_set.items() if name not in FOREIGN}
    neutral = [label["text"] for label in sets["semeval"] if label["sentiment"] == "neutral"]
    neutral += [label["text"] for label in sets["goemotions"] if label["emotions"].keys() == {"neutral"}]
    sets["emoji"] = list(emoji_labels(neutral, np.random.default_rng(SEED)))
    examples = _with_groups_swapped(weighted(sets, CLASS_WEIGHTS))
    with progress_bars() as progress:
        return PostModel.train(examples, seed=SEED, sweeps=400, remember_texts=False, progress=progress)


def weighted(sets: dict[str, list[Label]], lean: Sequence[float]) -> Examples:
    examples = Examples.of(
        label | {"id": f"{name}-{row}"} for name, labels in sets.items() for row, label in enumerate(labels)
    )
    parts = np.split(examples.sentiment.shares, np.cumsum([len(labels) for labels in sets.values()])[:-1])
    importance = np.concatenate(
        [_importance(shares, *SETS[name], lean) for name, shares in zip(sets, parts, strict=True)]
    )
    return replace(examples, sentiment=replace(examples.sentiment, importance=importance))


def _importance(shares: Floats, weight: float, balance: float, lean: Sequence[float]) -> Floats:
    class_weights = (shares.sum() / shares.shape[1] / shares.sum(axis=0).clip(min=1)) ** balance
    return np.asarray(weight * shares @ (class_weights * lean), np.float32)


def _with_groups_swapped(examples: Examples) -> Examples:
    rng = random.Random(SEED)
    copies = [
        list(dict.fromkeys(swap_groups(text, rng) for _ in range(_SWAPPED_COPIES))) for text in examples.texts
    ]
    counts = np.array([len(texts) for texts in copies])
    swapped = examples.take(np.repeat(np.arange(len(counts)), counts))
    shares = np.repeat(1 / counts, counts).astype(np.float32)
    sentiment, emotions = (
        replace(votes, importance=votes.importance * shares)
        for votes in (swapped.sentiment, swapped.emotions)
    )
    return replace(
        swapped, texts=[text for texts in copies for text in texts], sentiment=sentiment, emotions=emotions
    )


if __name__ == "__main__":
    data, encoder = Path(sys.argv[1]), Encoder.packaged()
    for name, model in build(labelled_sets(data, encoder), encoder, held_out_sets(data)).items():
        model.save(STARTERS / BUILT_IN[name][KIND])
        print(name, model.version)
