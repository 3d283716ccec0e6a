"""The two heads of TME, sentiment and emotions: softmaxes over the same features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Floats, kernel
from moodwire.posts.tme.features import Features, Form


@dataclass(frozen=True)
class Heads:
    """`weights` has a row for each feature, and a column for each sentiment and then each emotion.

    A head that was not trained has no names and no columns.
    """

    features: Features
    weights: Floats
    sentiments: tuple[str, ...]
    emotions: tuple[str, ...]

    @classmethod
    def from_stored(cls, details: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Heads":
        form: Form = details["form"]
        sizes = len(arrays["topics.ids"]), len(arrays["vocabulary.counts"])
        features = Features(form, *sizes, Table(arrays["heads.keys"]))
        weights = arrays["heads.weights"].astype(np.float32)
        return cls(features, weights, tuple(details["sentiments"]), tuple(details["emotions"]))

    def details(self) -> dict[str, Any]:
        return {"form": self.features.form, "sentiments": self.sentiments, "emotions": self.emotions}

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"heads.keys": self.features.keys.keys, "heads.weights": self.weights.astype(np.float16)}


@kernel
def softmax(logits: Floats) -> Floats:
    probabilities, classes = np.empty(logits.shape, np.float32), logits.shape[1]
    for text in range(len(logits)):
        highest, total = np.float32(-np.inf), np.float32(0)
        for place in range(classes):
            highest = max(highest, logits[text, place])
        for place in range(classes):
            probabilities[text, place] = np.exp(logits[text, place] - highest)
            total += probabilities[text, place]
        for place in range(classes):
            probabilities[text, place] /= total
    return probabilities
