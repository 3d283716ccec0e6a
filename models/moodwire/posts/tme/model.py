"""The heads of TME, for sentiment, emotions and categories: softmaxes over the same features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Floats, inline, kernel
from moodwire.posts.tme.consistency import NO_RATES
from moodwire.posts.tme.features import Features, Form

_CLASS_LISTS = "sentiments", "emotions", "categories"


class HeadWeights(NamedTuple):
    """One head's classes, and a column of weights for each."""

    names: tuple[str, ...]
    weights: Floats
    sentiment_rates: Floats


@dataclass(frozen=True)
class Heads:
    """`weights` has a row for each feature, and a column for each sentiment, each emotion and each category.

    A head that was not trained has no names and no columns. In a model with an encoder, the rows of the
    encoder's features follow those of `features`. `sentiment_rates` tie the emotions to the sentiment.
    """

    features: Features
    weights: Floats
    sentiments: tuple[str, ...]
    emotions: tuple[str, ...]
    sentiment_rates: Floats
    categories: tuple[str, ...] = ()

    @classmethod
    def from_stored(cls, details: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Heads":
        form: Form = details["form"]
        sizes = len(arrays["topics.ids"]), len(arrays["vocabulary.counts"])
        features = Features(form, *sizes, Table(arrays["heads.keys"]))
        weights = arrays["heads.weights"].astype(np.float32)
        rates = arrays.get("heads.sentiment_rates", NO_RATES)
        sentiments, emotions, categories = (tuple(details.get(name, ())) for name in _CLASS_LISTS)
        return cls(features, weights, sentiments, emotions, rates, categories)

    @property
    def encoder_weights(self) -> Floats:
        return self.weights[self.features.width :]

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        return {"sentiment": self.sentiments, "emotions": self.emotions, "categories": self.categories}

    def columns(self, head: str) -> range:
        first = sum(map(len, list(self.classes.values())[: list(self.classes).index(head)]))
        return range(first, first + len(self.classes[head]))

    def part(self, head: str) -> HeadWeights:
        return HeadWeights(self.classes[head], self.weights[:, self.columns(head)], self.sentiment_rates)

    def replacing(self, parts: Mapping[str, HeadWeights]) -> "Heads":
        """These heads, with the given ones in place of their own."""
        sentiment, emotions, categories = (parts.get(head) or self.part(head) for head in self.classes)
        weights = np.hstack([sentiment.weights, emotions.weights, categories.weights])
        return Heads(
            self.features,
            weights,
            sentiment.names,
            emotions.names,
            emotions.sentiment_rates,
            categories.names,
        )

    def details(self) -> dict[str, Any]:
        return {"form": self.features.form} | dict(zip(_CLASS_LISTS, self.classes.values(), strict=True))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "heads.keys": self.features.keys.keys,
            "heads.weights": self.weights.astype(np.float16),
            "heads.sentiment_rates": self.sentiment_rates,
        }


@kernel
def softmax(logits: Floats) -> Floats:
    probabilities = np.empty(logits.shape, np.float32)
    for text in range(len(logits)):
        _, total = exponentiate(logits, text, probabilities, np.float32(0))
        for place in range(logits.shape[1]):
            probabilities[text, place] /= total
    return probabilities


@inline
def exponentiate(logits: Floats, text: int, powers: Floats, total: Any) -> tuple[np.float32, Any]:
    """Write a row's exp(logit - highest logit) to `powers`. Give that logit, and `total` plus their sum."""
    highest = np.float32(-np.inf)
    for place in range(logits.shape[1]):
        highest = max(highest, logits[text, place])
    for place in range(logits.shape[1]):
        powers[text, place] = np.exp(logits[text, place] - highest)
        total += powers[text, place]
    return highest, total
