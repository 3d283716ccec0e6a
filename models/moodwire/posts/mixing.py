"""How a posts model uses its encoder: for which posts, and how much the words still count for in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.encoder.model import Encoder
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.dense import row_products
from moodwire.numerics.kernels import Bools, Floats
from moodwire.posts.languages import PostLanguages
from moodwire.posts.routing import routed
from moodwire.posts.scores import WordScores
from moodwire.storage import Stored
from moodwire.text.language import OK


@dataclass(frozen=True)
class EncoderMix:
    """The heads have weights for the encoder's `features`, as they have for words.

    The logits of a post that the `router` picks are those of the features, plus `word_share` of those of its
    words. With no router, every post is picked. A post in a language that only the encoder knows has the
    features' logits alone, times `foreign_scale`.
    """

    encoder: Encoder
    router: Floats | None = None
    word_share: float = 1.0
    foreign_scale: float = 1.0

    @classmethod
    def held_by(cls, model: Stored) -> "EncoderMix | None":
        if not (encoder := Encoder.held_by(model)):
            return None
        return cls(encoder, model.arrays.get("router.weights"), **model.details["mix"])

    def stored_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        details, arrays = self.encoder.reference()
        details["mix"] = {"word_share": self.word_share, "foreign_scale": self.foreign_scale}
        return details, arrays if self.router is None else arrays | {"router.weights": self.router}

    @property
    def width(self) -> int:
        return self.encoder.width + len(SENTIMENTS) + 1

    def features(self, texts: Sequence[str]) -> Floats:
        """For each text: the encoder's vector, its own logits for the sentiments, and a constant."""
        vectors = self.encoder.vectors(texts)
        return np.hstack(
            [vectors, self.encoder.sentiment_logits(vectors), np.ones((len(texts), 1), np.float32)]
        )

    def picks(self, scores: WordScores, languages: PostLanguages) -> Bools:
        """Which posts the encoder is to read."""
        wanted = True if self.router is None else routed(self.router, scores)
        return np.asarray((languages.statuses == OK) & (languages.foreign | languages.mixed | wanted))

    def revise(
        self, texts: Sequence[str], scores: WordScores, languages: PostLanguages, weights: Floats
    ) -> None:
        """Change the logits of the picked posts. `weights` are those of the features."""
        if not len(rows := np.flatnonzero(self.picks(scores, languages))):
            return
        logits = row_products(self.features([texts[row] for row in rows.tolist()]), weights.T.copy())
        mixed = logits + self.word_share * scores.logits[rows]
        scores.logits[rows] = np.where(languages.foreign[rows, None], self.foreign_scale * logits, mixed)
