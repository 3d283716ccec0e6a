"""What a model says of a batch of texts, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodwire.kernels import Bools, Bytes, Floats, Ints, Longs
from moodwire.text.language import OK


class Scores(NamedTuple):
    """A row for each text. The other columns mean nothing where the status is not OK.

    `statuses` are places in STATUSES. `polarity` and `emotions` have no columns if the model lacks that
    head. `topics` holds the strongest topics' places in the model's list of topics, or -1.
    """

    statuses: Bytes
    polarity: Floats
    emotions: Floats
    topics: Ints
    topic_weights: Floats

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Sequence[int] | Longs) -> "Scores":
        return Scores._make(column[np.asarray(rows, np.int64)] for column in self)

    def chances(self, head: str) -> Floats:
        return self.polarity if head == "sentiment" else self.emotions

    @property
    def ok(self) -> Bools:
        return np.equal(self.statuses, OK)
