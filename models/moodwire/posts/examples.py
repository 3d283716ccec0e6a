"""Labelled posts as arrays: each post once, with its readers' vote shares."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Entry, from_python
from moodwire.ingest.versions import precedence
from moodwire.messages.labels import PostLabel, tally
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.kernels import Floats, Longs
from moodwire.numerics.measures import ratio
from moodwire.posts.mentions import Spans, mentions_of

MAX_CLASSES = 64

HEADS = "sentiment", "emotions", "categories"
"""The heads that classify a whole post. `TARGETS` classifies each of its subjects."""
TARGETS = "targets"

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
    """`mentions` and `targets` have, for each post, an item for each subject that is labelled."""

    ids: list[str]
    texts: list[str]
    users: list[str | None]
    sentiment: Votes
    emotions: Votes
    categories: Votes
    mentions: list[list[Spans]]
    targets: list[list[dict[str, float]]]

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
        """Add up each post's current labels. `drop_excess` drops the rarest names beyond the limit."""
        posts = current_labels(entries)
        sentiments = [_sum([tally(label.sentiment) for label in labels]) for labels in posts.values()]
        emotions, categories = (
            _own_classes(
                head,
                [_sum([tally(getattr(label, head)) for label in labels]) for labels in posts.values()],
                drop_excess,
            )
            for head in ("emotions", "categories")
        )
        texts = [labels[-1].text or "" for labels in posts.values()]
        named = (
            [str(label.user) for label in labels if label.user not in (None, "")] for labels in posts.values()
        )
        users = [min(each, default=None) for each in named]
        targets = list(map(_by_subject, posts.values()))
        mentions = [
            mentions_of(text, list(toward)) if toward else []
            for text, toward in zip(texts, targets, strict=True)
        ]
        sentiment, tallies = Votes.of(sentiments, SENTIMENTS), [list(toward.values()) for toward in targets]
        return cls(list(posts), texts, users, sentiment, emotions, categories, mentions, tallies)

    def __len__(self) -> int:
        return len(self.ids)

    def votes(self, head: str) -> Votes:
        return {"sentiment": self.sentiment, "emotions": self.emotions, "categories": self.categories}[head]

    def target_votes(self) -> Votes:
        """A row for each labelled subject of each post, end to end."""
        return Votes.of([votes for post in self.targets for votes in post], SENTIMENTS)

    def target_posts(self) -> Longs:
        """The post of each row of `target_votes`."""
        return np.repeat(np.arange(len(self)), list(map(len, self.targets)))

    def take(self, rows: Longs) -> "Examples":
        places = rows.tolist()
        columns = (getattr(self, field.name) for field in dataclasses.fields(self))
        taken: list[Any] = [
            each.take(rows) if isinstance(each, Votes) else [each[row] for row in places] for each in columns
        ]
        return Examples(*taken)

    def labelled(self) -> dict[str, Longs]:
        return {head: self.votes(head).labelled() for head in HEADS} | {
            TARGETS: np.unique(self.target_posts())
        }

    def with_texts(self, texts: Sequence[str]) -> "Examples":
        return dataclasses.replace(self, texts=list(texts))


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


def _own_classes(head: str, tallies: list[dict[str, float]], drop_excess: bool) -> Votes:
    """The votes of a head whose classes are whichever the labels name."""
    posts = Counter(name for votes in tallies for name in votes)
    if len(posts) > MAX_CLASSES:
        if not drop_excess:
            raise MoodwireError(f"the labels name {len(posts):,} {head}, and the limit is {MAX_CLASSES}")
        posts = Counter(dict(posts.most_common(MAX_CLASSES)))
        tallies = [{name: votes[name] for name in votes.keys() & posts} for votes in tallies]
    return Votes.of(tallies, sorted(posts))


def _by_subject(labels: list[PostLabel]) -> dict[str, dict[str, float]]:
    tallies = defaultdict(list)
    for label in labels:
        for target in label.targets or ():
            tallies[target.subject].append(tally(target.sentiment))
    return {subject: _sum(each) for subject, each in tallies.items()}


def _sum(tallies: list[dict[str, float]]) -> dict[str, float]:
    total = tallies[0]
    for votes in tallies[1:]:
        for name, count in votes.items():
            total[name] = total.get(name, 0.0) + count
    return total
