"""What a model says of a batch of texts, as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from moodwire.model import LabelLosses, TopClasses, log_losses
from moodwire.numerics.kernels import Bools, Bytes, Floats, Hashes, Ints, Longs, kernel
from moodwire.numerics.sparse import multiply
from moodwire.posts.examples import Votes
from moodwire.posts.reader import TextReader, reading_of
from moodwire.posts.tme.features import FeatureColumns, features_of
from moodwire.posts.tme.model import Heads, softmax
from moodwire.text.language import OK, Language, weigh
from moodwire.text.lexicon import Entries
from moodwire.text.tokens import Tokens
from moodwire.text.words import Words
from moodwire.topics.inference import Probabilities


class Predictions(NamedTuple):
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
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Sequence[int] | Longs) -> "Predictions":
        return Predictions._make(column[np.asarray(rows, np.int64)] for column in self)

    def chances(self, head: str) -> Floats:
        return self.polarity if head == "sentiment" else self.emotions

    @property
    def ok(self) -> Bools:
        return np.equal(self.statuses, OK)

    def top_classes(self, head: str, names: Sequence[str]) -> TopClasses:
        chances = self.chances(head).astype(np.float64)
        answers = np.array([*names, ""])[np.where(self.ok, chances.argmax(axis=1), -1)]
        return TopClasses(answers.tolist(), chances.max(axis=1))

    def losses(self, head: str, known: Sequence[str], votes: Votes, prints: Hashes) -> LabelLosses:
        """One head's losses on the rows that have votes. `known` are the model's classes for that head."""
        rows, names = votes.labelled(), list(dict.fromkeys([*known, *votes.names]))
        shares, read = votes.over(names).shares[rows].astype(np.float64), self.ok[rows] & bool(known)
        chances = np.zeros_like(shares)
        chances[:, : len(known)] = self.chances(head)[rows]
        correct = read & (shares[np.arange(len(rows)), chances.argmax(axis=1)] == shares.max(axis=1))
        losses, baseline = log_losses(shares, chances, read)
        return LabelLosses(prints[rows], losses, correct.astype(np.float64), baseline)


def flattened(reader: TextReader, heads: Heads) -> tuple[Any, ...]:
    """A model for `scores_of`, in plain tuples, which numba takes three times as fast as named ones."""
    parts = *reader.lookup, reader.vocabulary.language, heads.features.lookup
    return *map(tuple, parts), heads.weights, len(heads.sentiments)


@kernel
def scores_of(model: tuple[Any, ...], tokens: Tokens) -> Predictions:
    """The whole model in one call, since a call from Python costs as much as a step does on one post."""
    words, lexicon, topics, language, columns, weights, sentiments = model
    reading = reading_of((Words(*words), Entries(*lexicon), Probabilities(*topics)), tokens)
    statuses, _ = weigh(Language(*language), reading.tokens, reading.rows)
    logits = np.empty((len(statuses), weights.shape[1]), np.float32)
    multiply(features_of(FeatureColumns(*columns), reading), weights, logits)
    polarity, emotions = softmax(logits[:, :sentiments]), softmax(logits[:, sentiments:])
    return Predictions(statuses, polarity, emotions, reading.mix.strongest, reading.mix.weights)
