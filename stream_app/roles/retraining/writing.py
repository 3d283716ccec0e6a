"""What any worker sends to the training buffer: labels, a sample of posts, deletions and erasures."""

import time
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from random import Random

import numpy as np
from xxhash import xxh3_128_hexdigest

from moodwire.ingest.labels import read_user_labels
from moodwire.ingest.reading import Entry, Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.labels import Label
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.posts.pipeline import ScoredPosts
from moodwire.qa.pipeline import LabelledPairs
from moodwire.retraining.buffer import MOST_SAMPLED_PER_USER
from moodwire.retraining.rows import (
    DELETED_PAIRS,
    DELETED_POSTS,
    Row,
    erasure_rows,
    label_rows,
    pack,
    sample_rows,
)
from stream_app.kafka.public import input_topic
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages
from stream_app.roles.retraining.buffer import buffer_topic, clean_without_trainer
from stream_app.roles.retraining.metrics import Drift
from stream_app.settings import Settings
from stream_app.settings.training import (
    RETRAIN_INTERVAL,
    TRAINING_FROM_INPUTS,
    TRAINING_SAMPLE,
)
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Role

_MOST_SAMPLED_A_SECOND, _MOST_SAMPLED_AT_ONCE = 200, 5_000
_ROW_OVERHEAD = 200

_read_labels, _read_links = Reader(Label), Reader(Link)


class BufferWriter:
    """A batch is committed only when the buffer has its rows."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._topic = role.uses(buffer_topic(role.settings))
        self._sampler = _Sampler(role.settings)

    async def labels(self, fetched: Fetched, outbox: Outbox) -> None:
        entries, refusals = _read_labels(fetched)
        if refusals:
            # The users role reads these messages too, and each bad one is to have one dead letter.
            theirs = {refusal.source for refusal in read_user_labels(fetched)[1]}
            refusals = [refusal for refusal in refusals if refusal.source not in theirs]
        room, rows = self._role.sender.room(self._topic.name) - _ROW_OVERHEAD, []
        for entry in entries:
            for row in label_rows(entry, fetched.timestamps[entry.source]):
                if len(row.content) <= room:
                    rows.append(row)
                else:
                    cause = f"the label is larger than the max.message.bytes of {self._topic.name}"
                    refusals.append(Refusal(entry.source, cause))
        await self._send(rows, outbox)
        await outbox.refuse(refusals)

    async def links(self, fetched: Fetched, outbox: Outbox) -> None:
        """Only erasures matter, so most links are not even decoded."""
        places = [place for place, value in enumerate(fetched.values) if value and b"deleted" in value]
        values, timestamps = (
            [column[place] for place in places] for column in (fetched.values, fetched.timestamps)
        )
        entries, _ = _read_links(Batch(values, [None] * len(places), timestamps))  # type: ignore[arg-type]
        erasures = (each for each in entries if each.record and each.record.erases_user)
        await self._send((row for each in erasures for row in erasure_rows(each)), outbox)

    async def posts(self, scored: ScoredPosts, outbox: Outbox) -> None:
        rows = [Row.of(DELETED_POSTS, entry) for entry in scored.deletions]
        rows += sample_rows(self._sampler.pick(scored))
        await self._send(rows, outbox)

    async def pairs(self, labelled: LabelledPairs, outbox: Outbox) -> None:
        await self._send((Row.of(DELETED_PAIRS, entry) for entry in labelled.deletions), outbox)

    async def _send(self, rows: Iterable[Row], outbox: Outbox) -> None:
        if values := [pack(row) for row in rows]:
            await outbox.send(
                self._topic, Messages([xxh3_128_hexdigest(each).encode() for each in values], values), 0
            )


class _Sampler:
    """A token bucket that takes about one whole sample in each interval, or every post of a slower stream.

    A user's posts are passed over once that user has had their share, so a flood uses up no tokens.
    """

    def __init__(self, settings: Settings) -> None:
        self._size = settings[TRAINING_SAMPLE]
        self._rate = min(self._size / settings[RETRAIN_INTERVAL], _MOST_SAMPLED_A_SECOND)
        self._spent_until = self._counted_until = -np.inf
        self._by_user: Counter[str | None] = Counter()
        self._draw = Random(0)

    def pick(self, scored: ScoredPosts) -> list[Entry[Post]]:
        now = time.monotonic()
        if not self._rate or now < self._spent_until + 1:
            return []
        self._spent_until = max(self._spent_until, now - min(self._size, _MOST_SAMPLED_AT_ONCE) / self._rate)
        tokens = int((now - self._spent_until) * self._rate)
        if self._by_user.total() >= self._size or now > self._counted_until:
            self._by_user.clear()
            self._counted_until = now + self._size / self._rate
        posts = [post for post in compress(scored.posts, scored.scores.ok.tolist()) if self._has_room(post)]
        picked: list[Entry[Post]] = []
        while posts and len(picked) < tokens:
            place = self._draw.randrange(len(posts))
            posts[place], posts[-1] = posts[-1], posts[place]
            if self._has_room(post := posts.pop()):
                picked.append(post)
                self._by_user[post.user] += 1
        self._spent_until += len(picked) / self._rate
        return picked

    def _has_room(self, post: Entry[Post]) -> bool:
        return post.user is None or self._by_user.get(post.user, 0) < MOST_SAMPLED_PER_USER


def _writer(role: Role) -> BufferWriter:
    role.in_background(lambda: clean_without_trainer(role))
    return BufferWriter(role)


def forward_erasures(role: Role) -> None:
    """For a role that reads the links anyway, so that no erasure is missed while no worker trains."""
    if role.settings[TRAINING_FROM_INPUTS]:
        role.consume(input_topic(role.settings, "links"), BufferWriter(role).links)


def post_followers(role: Role) -> list[Follower[ScoredPosts]]:
    """What the posts role does with each scored batch, for drift and for training."""
    drift = Drift("posts")

    async def measure(scored: ScoredPosts, outbox: Outbox) -> None:
        if rows := drift.due(len(scored.posts)):
            scores = scored.scores.take(rows)
            chances = scores.chances("sentiment" if scored.model.sentiments else "emotions")
            texts = [post.text or "" for row in rows if (post := scored.posts[row].record)]
            drift.measure(scored.model, texts, chances[scores.ok].max(axis=1, initial=0))

    return [measure, _writer(role).posts] if role.settings[TRAINING_FROM_INPUTS] else [measure]


def pair_followers(role: Role) -> list[Follower[LabelledPairs]]:
    """The same for the qa role."""
    drift = Drift("qa")

    async def measure(labelled: LabelledPairs, outbox: Outbox) -> None:
        if rows := drift.due(len(labelled.results)):
            confidences = [each for row in rows if (each := labelled.results[row].confidence) is not None]
            drift.measure(labelled.model, [labelled.texts[row][1] for row in rows], confidences)

    return [measure, _writer(role).pairs] if role.settings[TRAINING_FROM_INPUTS] else [measure]
