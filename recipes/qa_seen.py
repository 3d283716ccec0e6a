"""The encoder was trained on most of the reviews' sentences, so it is right about them too often.

A CRF that was fitted to that would trust the encoder too much, and a sentence's neighbours and words too
little. So each such sentence's vector is moved, until the encoder's margins for the true labels are
distributed as they are on the sentences that were held out from it (quantile mapping).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from moodwire.encoder.model import EncodedText, Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.kernels import Floats
from recipes.sets import Label, is_held_out


@dataclass(frozen=True, repr=False)
class ShiftedEncoder(Encoder):
    """Adds to the vectors of some texts."""

    shifts: Mapping[str, Floats] = field(default_factory=dict)

    def read(self, texts: Sequence[str]) -> Iterator[EncodedText]:
        for text, read in zip(texts, super().read(texts), strict=True):
            yield read._replace(vector=read.vector + self.shifts.get(text, 0))


def as_if_unseen(encoder: Encoder, reviews: Sequence[Label]) -> Encoder:
    sentences = [
        {"text": review["answer"][span["start"] : span["end"]], "sentiment": span["sentiment"]}
        for review in reviews
        for span in review["sentences"]
        if span.get("sentiment")
    ]
    texts, held = [each["text"] for each in sentences], np.array(list(map(is_held_out, sentences)))
    truth = np.eye(len(SENTIMENTS), dtype=bool)[[SENTIMENTS.index(each["sentiment"]) for each in sentences]]
    logits = encoder.sentiment_logits(encoder.vectors(texts))
    margins = logits[truth] - np.logaddexp.reduce(np.where(truth, -np.inf, logits), axis=1)
    ranks = (margins[~held].argsort().argsort() + 0.5) / (~held).sum()
    changes = np.zeros(len(texts))
    changes[~held] = np.quantile(margins[held], ranks) - margins[~held]
    directions = np.linalg.pinv(encoder.stored.arrays["sentiment.weight"]).T
    shifts = (changes[:, None] * (truth - 1 / len(SENTIMENTS)) @ directions).astype(np.float32)
    return ShiftedEncoder(encoder.stored, shifts=dict(zip(texts, shifts, strict=True)))
