"""From a batch of post messages to their results. The worker and `moodwire score` both run this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from moodwire.ingest.kept import FieldCopier
from moodwire.ingest.reading import Entry, Reader, VersionedResults
from moodwire.messages.batch import Batch
from moodwire.messages.posts import Post, PostHeading, TargetScore
from moodwire.messages.subjects import SubjectRule
from moodwire.numerics.kernels import Floats
from moodwire.posts.mentions import Spans, mentions_of
from moodwire.posts.model import PostModel
from moodwire.posts.rendering import target_scores
from moodwire.posts.scores import Predictions
from moodwire.posts.subjects import SubjectFinder
from moodwire.text.chunks import chunks
from moodwire.text.tokens import Tokens, tokenize

Subjects = tuple[str, ...]
Targets = tuple[TargetScore, ...] | None


@dataclass(frozen=True)
class ScoredPosts(VersionedResults):
    """Results, and what lies behind them. `scores`, `subjects` and `evidence` run beside `posts`.

    `subjects` are those that a result lists, and `targets` has the polarity toward each, end to end. A model
    that cannot tell subjects apart gives no targets. Its `evidence` then leaves out the subjects found by
    rules when there are several, since the post may praise one at another's cost. `skipped` are the posts
    with no subject, if the pipeline was told to skip them.
    """

    posts: Sequence[Entry[Post]]
    deletions: Sequence[Entry[Post]]
    skipped: Sequence[Entry[Post]]
    scores: Predictions
    subjects: Sequence[Subjects]
    evidence: Sequence[Subjects]
    model: PostModel
    targets: Floats | None = None

    def toward(self) -> Floats:
        """The polarity toward each subject of `evidence`, end to end."""
        return _repeated(self.scores, self.evidence) if self.targets is None else self.targets


class PostPipeline:
    """`keep` names the input fields to copy into results. `model` may be replaced between batches."""

    def __init__(
        self,
        model: PostModel,
        keep: Sequence[str] = (),
        subjects: Mapping[str, SubjectRule] | None = None,
        skip_without_subject: bool = False,
    ) -> None:
        self.model = model
        self._read = Reader(Post)
        self._keep = FieldCopier(keep) if keep else None
        self._find_subjects = SubjectFinder(subjects) if subjects else None
        self._skip_without_subject = skip_without_subject
        self._encode_lines = msgspec.json.Encoder().encode_lines

    def __call__(self, batch: Batch) -> ScoredPosts:
        model = self.model
        entries, refusals = self._read(batch)
        posts, texts, own, deletions = _sort_out(entries)
        scores, found, targets = self._score(model, texts, own)
        subjects = evidence = _joined(own, found)
        if found and targets is None:
            evidence = [
                given if len(more) > 1 else both
                for given, more, both in zip(own, found, subjects, strict=True)
            ]
        skipped = []
        if self._skip_without_subject:
            skipped = [post for post, names in zip(posts, subjects, strict=True) if not names]
            rows = [row for row, names in enumerate(subjects) if names]
            posts, scores = [posts[row] for row in rows], scores.take(rows)
            subjects, evidence = [subjects[row] for row in rows], [evidence[row] for row in rows]

        headings = self._headings(batch, posts, subjects, _shown_targets(subjects, scores, targets))
        values: Sequence[bytes | None] = model.render(headings, scores)
        answered = posts
        if deletions:
            value_of = {post.source: value for post, value in zip(posts, values, strict=True)}
            answered = sorted([*posts, *deletions], key=lambda entry: entry.source)
            values = [value_of.get(entry.source) for entry in answered]
        keys, sources = [entry.id for entry in answered], [entry.source for entry in answered]
        return ScoredPosts(
            keys,
            values,
            sources,
            refusals,
            answered,
            posts,
            deletions,
            skipped,
            scores,
            subjects,
            evidence,
            model,
            targets,
        )

    def _score(
        self, model: PostModel, texts: Sequence[str], own: list[Subjects]
    ) -> tuple[Predictions, list[Subjects], Floats | None]:
        """The scores, the subjects that the rules find, and the targets."""
        parts, found, targets, start = [], [], [], 0
        for chunk in chunks(texts):
            tokens, head = tokenize(chunk), model.target_head
            found += (more := self._find_subjects(chunk, tokens) if self._find_subjects else [])
            given = own[start : (start := start + len(chunk))]
            read = head and head.read(chunk, self._mentions(chunk, tokens, _joined(given, more)))
            parts.append(model.predict_tokens(chunk, tokens))
            if head and read:
                targets.append(head.predict(read, parts[-1]))
        return Predictions.joined(parts), found, np.concatenate(targets) if targets else None

    def _mentions(
        self, texts: Sequence[str], tokens: Tokens, subjects: Sequence[Subjects]
    ) -> list[list[Spans]]:
        by_rules = self._find_subjects.spans(texts, tokens) if self._find_subjects else {}
        return [
            mentions_of(text, names, by_rules.get(row)) if names else []
            for row, (text, names) in enumerate(zip(texts, subjects, strict=True))
        ]

    def _headings(
        self,
        batch: Batch,
        posts: Sequence[Entry[Post]],
        subjects: Sequence[Subjects],
        targets: Sequence[Targets],
    ) -> bytes:
        moment = datetime.fromtimestamp
        headings = [
            PostHeading(
                post.id,
                post.user,
                time := moment(post.time, UTC),
                time if post.version == post.time else moment(post.version, UTC),
                names,
                toward,
            )
            for post, names, toward in zip(posts, subjects, targets, strict=True)
        ]
        if self._keep:
            for post, heading in zip(posts, headings, strict=True):
                heading.kept = self._keep(batch.values[post.source] or b"")
        return self._encode_lines(headings)


def _sort_out(
    entries: Sequence[Entry[Post]],
) -> tuple[list[Entry[Post]], list[str], list[Subjects], list[Entry[Post]]]:
    """The posts with their texts and their own subjects, and the deletions."""
    posts = [entry for entry in entries if not entry.deleted]
    deletions = [entry for entry in entries if entry.deleted] if len(posts) < len(entries) else []
    records: list[Any] = [entry.record for entry in posts]
    subjects = [_union(post.subjects, ()) if post.subjects else () for post in records]
    return posts, [post.text for post in records], subjects, deletions


def _joined(own: list[Subjects], found: list[Subjects]) -> list[Subjects]:
    if not found:
        return own
    return [_union(given, more) if given else more for given, more in zip(own, found, strict=True)]


def _shown_targets(
    subjects: Sequence[Subjects], scores: Predictions, targets: Floats | None
) -> Sequence[Targets]:
    if not any(subjects):
        return [()] * len(subjects)
    if targets is not None:
        return target_scores(subjects, targets, scores.ok)
    shown = target_scores(subjects, _repeated(scores, subjects), scores.ok)
    return [None if len(each) > 1 else each for each in shown]


def _repeated(scores: Predictions, subjects: Sequence[Subjects]) -> Floats:
    """Each post's polarity, once for each of its subjects."""
    return np.repeat(scores.polarity, np.fromiter(map(len, subjects), np.intp, len(subjects)), axis=0)


def _union(first: Subjects, second: Subjects) -> Subjects:
    return tuple(dict.fromkeys(filter(None, first + second)))
