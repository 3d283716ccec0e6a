"""Labelled posts as arrays: each post once, with its readers' vote shares."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Entry, from_python
from moodwire.ingest.versions import precedence
from moodwire.messages.labels import PostLabel, tally
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.kernels import Floats, Longs
from moodwire.numerics.measures import ratio

MAX_EMOTIONS = 64

Head = Literal["sentiment", "emotions"]
HEADS: tuple[Head, ...] = "sentiment", "emotions"

Labels = Iterable[PostLabel | Mapping[str, Any]]


@dataclass(frozen=True)
class Votes:
    """One head's labels. A row of `shares` sums to 1, or to 0 where the post has no such label."""

    names: tuple[str, ...]
    shares: Floats
    importance: Floats

    @classmethod
    def of(cls, tallies: Sequence[Mapping[str, float]], names: Sequence[str]) -> "Votes":
        place = {name: column for column, name in enumerate(names)}
        counts = np.zeros((len(tallies), len(names)))
        for row, votes in enumerate(tallies):
            for name, count in votes.items():
                counts[row, place[name]] = count
        shares = ratio(counts, counts.sum(axis=1, keepdims=True)).astype(np.float32)
        return cls(tuple(names), shares, np.ones(len(tallies), np.float32))

    def labelled(self) -> Longs:
        return np.flatnonzero(self.shares.any(axis=1))

    def over(self, names: Sequence[str]) -> "Votes":
        """The votes for these names alone, in their order."""
        columns = [self.names.index(name) if name in self.names else -1 for name in names]
        shares = np.pad(self.shares, ((0, 0), (0, 1)))[:, columns]
        shares = ratio(shares, shares.sum(axis=1, keepdims=True)).astype(np.float32, order="C")
        return Votes(tuple(names), shares, self.importance)

    def take(self, rows: Longs) -> "Votes":
        return Votes(self.names, self.shares[rows], self.importance[rows])


@dataclass(frozen=True)
class Examples:
    ids: list[str]
    texts: list[str]
    users: list[str | None]
    sentiment: Votes
    emotions: Votes

    @classmethod
    def of(cls, labels: "Labels | Examples") -> "Examples":
        """From a library caller's labels, each shaped like a label message."""
        if isinstance(labels, Examples):
            return labels
        entries = from_python(PostLabel, labels)
        for entry in entries:
            count_as_vote(entry, entry.source)
        return cls.from_entries(entries)

    @classmethod
    def from_entries(cls, entries: Iterable[Entry[PostLabel]], drop_excess: bool = False) -> "Examples":
        """Add up each post's current labels. `drop_excess` drops the rarest emotions beyond the limit."""
        posts = current_labels(entries)
        sentiments = [_sum([tally(label.sentiment) for label in labels]) for labels in posts.values()]
        emotions = [_sum([tally(label.emotions) for label in labels]) for labels in posts.values()]
        names = sorted(set().union(*emotions))
        if len(names) > MAX_EMOTIONS and drop_excess:
            commonest = dict(Counter(name for votes in emotions for name in votes).most_common(MAX_EMOTIONS))
            emotions = [{name: votes[name] for name in votes.keys() & commonest} for votes in emotions]
            names = sorted(commonest)
        if len(names) > MAX_EMOTIONS:
            raise MoodwireError(f"the labels name {len(names):,} emotions, and the limit is {MAX_EMOTIONS}")
        texts = [labels[-1].text or "" for labels in posts.values()]
        named = (
            [str(label.user) for label in labels if label.user not in (None, "")] for labels in posts.values()
        )
        users = [min(each, default=None) for each in named]
        return cls(list(posts), texts, users, Votes.of(sentiments, SENTIMENTS), Votes.of(emotions, names))

    def __len__(self) -> int:
        return len(self.ids)

    def votes(self, head: str) -> Votes:
        return self.sentiment if head == "sentiment" else self.emotions

    def take(self, rows: Longs) -> "Examples":
        places = rows.tolist()
        ids, texts = ([column[row] for row in places] for column in (self.ids, self.texts))
        users = [self.users[row] for row in places]
        return Examples(ids, texts, users, self.sentiment.take(rows), self.emotions.take(rows))

    def labelled(self) -> dict[str, Longs]:
        return {head: self.votes(head).labelled() for head in HEADS}

    def with_texts(self, texts: Sequence[str]) -> "Examples":
        return Examples(self.ids, list(texts), self.users, self.sentiment, self.emotions)


def count_as_vote(entry: Entry[PostLabel], number: int) -> None:
    """Give a label with no id and no annotator an annotator of its own, so that its repeats add up.

    This is for files and lists. In Kafka a repeat may be a second delivery, which must change nothing.
    """
    label = entry.record
    if label and not entry.deleted and label.id in (None, "") and label.annotator is None:
        entry.record = replace(label, annotator=f"label {number}")


def current_labels(entries: Iterable[Entry[PostLabel]]) -> dict[str, list[PostLabel]]:
    """For each post, each annotator's latest label, oldest first.

    A deletion that names an annotator takes back that one's label, and one that names none takes back all.
    """
    histories = defaultdict(list)
    for entry in entries:
        histories[entry.id].append(entry)
    posts = {}
    for id, history in histories.items():
        labels: dict[str, PostLabel] = {}
        for entry in sorted(history, key=precedence) if len(history) > 1 else history:
            named = entry.record and entry.record.annotator
            annotator = "" if named is None else str(named)
            labels.pop(annotator, None)
            if entry.record and not entry.deleted:
                labels[annotator] = entry.record
            elif not annotator:
                labels.clear()
        if labels:
            posts[id] = list(labels.values())
    return posts


def _sum(tallies: list[dict[str, float]]) -> dict[str, float]:
    total = tallies[0]
    for votes in tallies[1:]:
        for name, count in votes.items():
            total[name] = total.get(name, 0.0) + count
    return total
