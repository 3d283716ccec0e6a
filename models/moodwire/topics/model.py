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
from moodwire.topics.biterms import biterms, contents, topic_words
from moodwire.topics.inference import Probabilities

TOP_WORDS, NAME_WORDS = 10, 3

# Training takes a random sample of the biterms beyond this, which bounds its time.
_MOST_BITERMS = 3_000_000


class Topic(msgspec.Struct, frozen=True):
    """`share` is the topic's share of the training texts, and `words` are its ten likeliest words."""

    id: int
    name: str
    share: float
    words: list[str]


@dataclass(frozen=True)
class TopicModel:
    """`rows` are the topic words' rows in the vocabulary. A topic is a column of `word_topic_counts`.

    Topics that go on from another model's have three more fields. `first_words` holds the hashes of the
    top words that each began with, and `name_words` those of the words in its name, both padded with zeros.
    `next_id` is above every id that has been used.

    `strict` topics are not named for a text that matches them only weakly. Those of 0.2.0 are not strict.
    `refitted` topics were fitted to a team's own texts, in place of those of a base.
    """

    vocabulary: Vocabulary
    rows: Ints
    word_topic_counts: Ints
    ids: Ints
    window: int
    first_words: Hashes | None = None
    name_words: Hashes | None = None
    next_id: int = 0
    strict: bool = False
    refitted: bool = False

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
        return cls.of_counts(
            vocabulary, chosen, new_counts(pairs, len(chosen), topics, sweeps, rng, progress), window
        )

    @classmethod
    def of_counts(cls, vocabulary: Vocabulary, rows: Ints, counts: Floats, window: int) -> "TopicModel":
        """The topics and words that have any count, with the largest topic first."""
        sizes, used = counts.sum(axis=0), counts.any(axis=1)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        kept = np.ascontiguousarray(counts[used][:, order], np.int32)
        return cls(vocabulary, rows[used], kept, np.arange(len(order), dtype=np.int32), window, strict=True)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], vocabulary: Vocabulary) -> "TopicModel":
        window = int(arrays["topics.window"][0])
        columns = arrays["topics.rows"], arrays["topics.counts"], arrays["topics.ids"]
        next_id = int(arrays.get("topics.next_id", [0])[0])
        return cls(
            vocabulary,
            *columns,
            window,
            arrays.get("topics.founders"),
            arrays.get("topics.names"),
            next_id,
            "topics.strict" in arrays,
            "topics.refitted" in arrays,
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "topics.rows": self.rows,
            "topics.counts": self.word_topic_counts,
            "topics.ids": self.ids,
            "topics.window": np.array([self.window]),
        }
        if self.first_words is not None:
            arrays |= {"topics.founders": self.first_words, "topics.next_id": np.array([self.next_id])}
        if self.name_words is not None:
            arrays["topics.names"] = self.name_words
        flags = {"topics.strict": self.strict, "topics.refitted": self.refitted}
        return arrays | {name: np.ones(1, np.uint8) for name, is_set in flags.items() if is_set}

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

    def top_hashes(self) -> Hashes:
        """The hashes of each topic's likeliest words, padded with zeros."""
        hashes = np.zeros((len(self), TOP_WORDS), np.uint64)
        for place, rows in enumerate(self.top_rows()):
            hashes[place, : len(rows)] = self.vocabulary.table.keys[rows]
        return hashes

    def name_hashes(self) -> Hashes:
        """A topic is named by its three likeliest words, unless it has kept an earlier name."""
        return self.top_hashes()[:, :NAME_WORDS] if self.name_words is None else self.name_words

    @cached_property
    def topics(self) -> list[Topic]:
        """Each topic, in the order of the columns."""

        def spelled(rows: Ints) -> list[str]:
            return [unicodedata.normalize("NFC", self.vocabulary.words[row]) for row in rows]

        sizes = self.word_topic_counts.sum(axis=0).tolist()
        names = (self.vocabulary.table.find(hashes[hashes != 0]) for hashes in self.name_hashes())
        return [
            Topic(id, " ".join(spelled(name)), round(size / sum(sizes), 4), spelled(top))
            for id, name, size, top in zip(self.ids.tolist(), names, sizes, self.top_rows(), strict=True)
        ]

    @cached_property
    def lookup(self) -> Probabilities:
        counts = self.word_topic_counts
        sizes = counts.sum(axis=0)
        topic_shares = sizes / 2 + gibbs.alpha(max(len(self), 1))
        word_given_topic = (counts + gibbs.BETA) / (sizes + len(counts) * gibbs.BETA)
        # A text needs one of a topic's ten top words, or lesser ones that add up to as much.
        tenth = np.sort(counts, axis=0)[-TOP_WORDS:].min(axis=0, initial=2**30).clip(1) if self.strict else 0
        least_support = tenth / (sizes + len(counts) * gibbs.BETA)
        return Probabilities(
            (topic_shares / topic_shares.sum()).astype(np.float32),
            word_given_topic.astype(np.float32, order="C"),
            _word_of_row(self.vocabulary, self.rows),
            self.window,
            least_support.astype(np.float32),
            self.refitted,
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


def new_counts(
    pairs: Ints, words: int, topics: int, sweeps: int, rng: np.random.Generator, progress: Progress
) -> Floats:
    """Each word's count in each topic, sampled from a random start."""
    counts = np.zeros((words, topics), np.float32)
    if not len(pairs):
        return counts
    return sample_topics(
        pairs, rng.integers(topics, size=len(pairs), dtype=np.int32), counts, sweeps, rng, progress
    )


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
