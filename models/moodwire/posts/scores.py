"""What a model says of a batch of texts, as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from moodwire.model import LabelLosses, TopClasses, log_losses
from moodwire.numerics.kernels import Bools, Bytes, Floats, Hashes, Ints, Longs, kernel
from moodwire.numerics.sparse import multiply
from moodwire.posts.examples import Votes
from moodwire.posts.reader import TextReader, reading_of
from moodwire.posts.tme.consistency import consistent
from moodwire.posts.tme.features import FeatureColumns, features_of
from moodwire.posts.tme.model import Heads, softmax
from moodwire.text.language import OK, Language, language_evidence
from moodwire.text.lexicon import LexiconArrays
from moodwire.text.tokens import Tokens
from moodwire.text.words import VocabularyArrays
from moodwire.topics.inference import Probabilities


class Predictions(NamedTuple):
    """A row for each text. The other columns mean nothing where the status is not OK.

    `statuses` are places in STATUSES. `polarity`, `emotions` and `categories` have no columns if the model
    lacks that head. `topics` holds the strongest topics' places in the model's list of topics, or -1.
    `languages` are places in LANGUAGES, or -1, whatever the status.
    """

    statuses: Bytes
    polarity: Floats
    emotions: Floats
    categories: Floats
    topics: Ints
    topic_weights: Floats
    languages: Ints

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Sequence[int] | Longs) -> "Predictions":
        return Predictions._make(column[np.asarray(rows, np.int64)] for column in self)

    def chances(self, head: str) -> Floats:
        return {"sentiment": self.polarity, "emotions": self.emotions, "categories": self.categories}[head]

    @property
    def ok(self) -> Bools:
        return np.equal(self.statuses, OK)

    def top_classes(self, head: str, names: Sequence[str]) -> TopClasses:
        chances = self.chances(head).astype(np.float64)
        answers = np.array([*names, ""])[np.where(self.ok, chances.argmax(axis=1), -1)]
        return TopClasses(answers.tolist(), chances.max(axis=1))


class Answers(NamedTuple):
    """One head's probabilities over its `known` classes, beside the votes for the same rows.

    `posts` says which post each row is of, and `read` whether the model could read it.
    """

    votes: Votes
    known: Sequence[str]
    chances: Floats
    read: Bools
    posts: Longs

    def losses(self, prints: Hashes) -> LabelLosses:
        """The losses on the rows that have votes. `prints` has the fingerprint of each post."""
        rows, names = self.votes.labelled(), list(dict.fromkeys([*self.known, *self.votes.names]))
        shares, read = (
            self.votes.over(names).shares[rows].astype(np.float64),
            self.read[rows] & bool(self.known),
        )
        chances = np.zeros_like(shares)
        chances[:, : len(self.known)] = self.chances[rows]
        correct = read & (shares[np.arange(len(rows)), chances.argmax(axis=1)] == shares.max(axis=1))
        losses, baseline = log_losses(shares, chances, read)
        return LabelLosses(prints[self.posts[rows]], losses, correct.astype(np.float64), baseline)


class WordScores(NamedTuple):
    """What TME finds in each text by itself. `logits` has a column for each class of each head.

    Text `i` has the vocabulary's rows `word_rows[word_bounds[i]:word_bounds[i + 1]]`.
    """

    statuses: Bytes
    logits: Floats
    topics: Ints
    topic_weights: Floats
    language_evidence: Floats
    word_bounds: Ints
    word_rows: Ints


def flattened(reader: TextReader, heads: Heads) -> tuple[Any, ...]:
    """A model for `word_scores`, in plain tuples, which numba takes three times as fast as named ones."""
    parts = *reader.lookup, reader.vocabulary.language, heads.features.lookup
    return *map(tuple, parts), heads.weights


@kernel
def word_scores(model: tuple[Any, ...], tokens: Tokens) -> WordScores:
    """All of TME in one call, since a call from Python costs as much as a step does on one post."""
    words, lexicon, topics, language, columns, weights = model
    reading = reading_of((VocabularyArrays(*words), LexiconArrays(*lexicon), Probabilities(*topics)), tokens)
    statuses, evidence = language_evidence(Language(*language), reading.tokens, reading.rows)
    logits = np.empty((len(statuses), weights.shape[1]), np.float32)
    multiply(features_of(FeatureColumns(*columns), reading), weights, logits)
    mix = reading.mix
    return WordScores(
        statuses, logits, mix.strongest, mix.weights, evidence, reading.tokens.bounds, reading.rows
    )


@kernel
def probabilities(
    logits: Floats, sentiments: int, emotions: int, sentiment_rates: Floats
) -> tuple[Floats, Floats, Floats]:
    """The polarity, the emotions and the categories, given how many classes the first two have."""
    polarity, feelings = (
        softmax(logits[:, :sentiments]),
        softmax(logits[:, sentiments : sentiments + emotions]),
    )
    if sentiments and sentiment_rates.size:
        feelings = consistent(feelings, polarity, sentiment_rates)
    return polarity, feelings, softmax(logits[:, sentiments + emotions :])
