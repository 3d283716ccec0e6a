"""A trained biterm topic model: its counts, and the topics that they name."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Floats, Hashes, Ints
from moodwire.progress import Progress, silent
from moodwire.text.tokens import Tokens
from moodwire.text.vocabulary import Vocabulary
from moodwire.topics import gibbs
from moodwire.topics.biterms import Contents, biterms, contents, topic_words
from moodwire.topics.inference import Probabilities

TOP_WORDS = 10

# Training takes a random sample of the biterms beyond this, which bounds its time.
_MOST_BITERMS = 3_000_000


class Topic(msgspec.Struct, frozen=True):
    """`share` is the topic's part of the training texts, and `words` its ten likeliest."""

    id: int
    name: str
    share: float
    words: list[str]


@dataclass(frozen=True)
class TopicModel:
    """`rows` are the topic words' rows in the vocabulary. A topic is a column of `word_topic_counts`.

    Topics that were carried on from another model's have `founders`, the hashes of the top words that
    each began with, and a `next_id` above every id that has been used.
    """

    vocabulary: Vocabulary
    rows: Ints
    word_topic_counts: Ints
    ids: Ints
    window: int
    founders: Hashes | None = None
    next_id: int = 0

    @classmethod
    def train(
        cls,
        vocabulary: Vocabulary,
        tokens: Tokens,
        rows: Ints,
        *,
        topics: int,
        window: int,
        sweeps: int,
        rng: np.random.Generator,
        progress: Progress = silent,
    ) -> "TopicModel":
        """Learn topics from any texts, labelled or not. A topic that ends up with no biterm is dropped."""
        chosen = topic_words(vocabulary, tokens, rows) if topics else np.zeros(0, np.int32)
        pairs = sample_biterms(vocabulary, chosen, tokens, rows, window, _MOST_BITERMS, rng)
        counts = np.zeros((len(chosen), topics), np.float32)
        if len(pairs):
            assigned = rng.integers(topics, size=len(pairs), dtype=np.int32)
            counts = sample_topics(pairs, assigned, counts, sweeps, rng, progress)
        sizes, used = counts.sum(axis=0), counts.any(axis=1)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        ids = np.arange(len(order), dtype=np.int32)
        return cls(
            vocabulary, chosen[used], np.ascontiguousarray(counts[used][:, order], np.int32), ids, window
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], vocabulary: Vocabulary) -> "TopicModel":
        window = int(arrays["topics.window"][0])
        columns = arrays["topics.rows"], arrays["topics.counts"], arrays["topics.ids"]
        next_id = int(arrays.get("topics.next_id", [0])[0])
        return cls(vocabulary, *columns, window, arrays.get("topics.founders"), next_id)

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "topics.rows": self.rows,
            "topics.counts": self.word_topic_counts,
            "topics.ids": self.ids,
            "topics.window": np.array([self.window]),
        }
        if self.founders is not None:
            arrays |= {"topics.founders": self.founders, "topics.next_id": np.array([self.next_id])}
        return arrays

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def unused_id(self) -> int:
        return max(self.next_id, int(self.ids.max(initial=-1)) + 1)

    def top_rows(self) -> Iterator[Ints]:
        """Each topic's likeliest words, as rows of the vocabulary."""
        for counts in self.word_topic_counts.T:
            used = np.flatnonzero(counts)
            yield self.rows[used[np.argsort(-counts[used], kind="stable")[:TOP_WORDS]]]

    def contents(self, tokens: Tokens, rows: Ints) -> Contents:
        return contents(tokens.bounds, rows, self.lookup.word_of_row)

    @cached_property
    def topics(self) -> list[Topic]:
        """Each topic, in the order of the columns, named by its three likeliest words."""
        sizes = self.word_topic_counts.sum(axis=0)
        described = []
        for id, top, size in zip(self.ids.tolist(), self.top_rows(), sizes.tolist(), strict=True):
            words = [unicodedata.normalize("NFC", self.vocabulary.words[row]) for row in top]
            described.append(Topic(id, " ".join(words[:3]), round(size / int(sizes.sum()), 4), words))
        return described

    @cached_property
    def lookup(self) -> Probabilities:
        counts = self.word_topic_counts
        sizes = counts.sum(axis=0)
        topic_shares = sizes / 2 + gibbs.alpha(max(len(self), 1))
        word_given_topic = (counts + gibbs.BETA) / (sizes + len(counts) * gibbs.BETA)
        return Probabilities(
            (topic_shares / topic_shares.sum()).astype(np.float32),
            word_given_topic.astype(np.float32, order="C"),
            _word_of_row(self.vocabulary, self.rows),
            self.window,
        )


def sample_biterms(
    vocabulary: Vocabulary,
    chosen: Ints,
    tokens: Tokens,
    rows: Ints,
    window: int,
    most: int,
    rng: np.random.Generator,
) -> Ints:
    """The texts' biterms, as places among the `chosen` rows, or a random `most` of them."""
    pairs = biterms(contents(tokens.bounds, rows, _word_of_row(vocabulary, chosen)), window)
    return pairs[np.sort(rng.choice(len(pairs), most, replace=False))] if len(pairs) > most else pairs


def sample_topics(
    pairs: Ints, assigned: Ints, counts: Floats, sweeps: int, rng: np.random.Generator, progress: Progress
) -> Floats:
    """`counts`, with the biterms added where that many sweeps leave them."""
    sampler = gibbs.sweeps(pairs, assigned, counts, rng)
    for sweep in range(sweeps):
        counts = next(sampler)
        progress("topics", sweep + 1, sweeps)
    return counts


def _word_of_row(vocabulary: Vocabulary, rows: Ints) -> Ints:
    words = np.full(len(vocabulary) + 1, -1, np.int32)
    words[rows] = np.arange(len(rows))
    return words
