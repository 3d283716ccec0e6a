"""From a batch of post messages to their results. The worker and `moodwire score` both run this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from moodwire.ingest.kept import FieldCopier
from moodwire.ingest.reading import Entry, Reader, VersionedResults
from moodwire.messages.batch import Batch
from moodwire.messages.posts import Post, PostHeading
from moodwire.messages.subjects import SubjectRule
from moodwire.posts.model import PostModel
from moodwire.posts.scores import Predictions
from moodwire.posts.subjects import SubjectFinder
from moodwire.text.chunks import chunks
from moodwire.text.tokens import tokenize

Subjects = tuple[str, ...]


@dataclass(frozen=True)
class ScoredPosts(VersionedResults):
    """Results, and what lies behind them. `scores`, `subjects` and `evidence` run beside `posts`.

    `subjects` are those that a result lists. `evidence` leaves out those found by rules when there are
    several, since the post may praise one at another's cost. `skipped` are the posts with no subject, if
    the pipeline was told to skip them.
    """

    posts: Sequence[Entry[Post]]
    deletions: Sequence[Entry[Post]]
    skipped: Sequence[Entry[Post]]
    scores: Predictions
    subjects: Sequence[Subjects]
    evidence: Sequence[Subjects]
    model: PostModel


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
        scores, found = self._score(model, texts)
        subjects = evidence = own
        if found:
            subjects = [
                _union(given, more) if given else more for given, more in zip(own, found, strict=True)
            ]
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

        values: Sequence[bytes | None] = model.render(self._headings(batch, posts, subjects), scores)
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
        )

    def _score(self, model: PostModel, texts: Sequence[str]) -> tuple[Predictions, list[Subjects]]:
        parts, found = [], []
        for chunk in chunks(texts):
            tokens = tokenize(chunk)
            if self._find_subjects:
                found += self._find_subjects(chunk, tokens)
            parts.append(model.predict_tokens(chunk, tokens))
        return Predictions.joined(parts), found

    def _headings(self, batch: Batch, posts: Sequence[Entry[Post]], subjects: Sequence[Subjects]) -> bytes:
        moment = datetime.fromtimestamp
        headings = [
            PostHeading(
                post.id,
                post.user,
                time := moment(post.time, UTC),
                time if post.version == post.time else moment(post.version, UTC),
                names,
            )
            for post, names in zip(posts, subjects, strict=True)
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


def _union(first: Subjects, second: Subjects) -> Subjects:
    return tuple(dict.fromkeys(filter(None, first + second)))
