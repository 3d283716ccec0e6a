"""What any worker sends to the training buffer: labels, a sample of posts, and whatever takes them back."""

import time
from collections.abc import Iterable, Sequence
from random import Random

import numpy as np
from xxhash import xxh3_128_hexdigest

from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.labels import Label
from moodwire.messages.links import Link
from moodwire.messages.users import read_user_labels
from moodwire.posts.pipeline import ScoredPosts
from moodwire.qa.pipeline import LabelledPairs
from moodwire.retraining.rows import Row, erasure_row, label_rows, pack, sample_rows
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.roles.retraining.metrics import Drift
from stream_app.settings import Settings
from stream_app.settings.training import (
    RETRAIN_INTERVAL,
    TRAINING_BUFFER_TOPIC,
    TRAINING_FROM_INPUTS,
    TRAINING_SAMPLE,
)
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Role

_MOST_SAMPLED_A_SECOND, _MOST_SAMPLED_AT_ONCE = 200, 5_000
_ROW_OVERHEAD = 200

_read_labels, _read_links = Reader(Label), Reader(Link)


def buffer_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[TRAINING_BUFFER_TOPIC], 1, compacted=True)


class Intake:
    """A batch is committed only when the buffer has its rows."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._topic = role.uses(buffer_topic(role.settings))
        self._rate = min(
            role.settings[TRAINING_SAMPLE] / role.settings[RETRAIN_INTERVAL], _MOST_SAMPLED_A_SECOND
        )
        self._most = min(role.settings[TRAINING_SAMPLE], _MOST_SAMPLED_AT_ONCE)
        self._spent_until = -np.inf
        self._draw = Random(0)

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
        await self._send((erasure_row(each.user or "", each.version) for each in erasures), outbox)

    async def posts(self, scored: ScoredPosts, outbox: Outbox) -> None:
        rows = [Row.of("deleted posts", entry) for entry in scored.deletions]
        if self._rate and time.monotonic() > self._spent_until + 1:
            rows += sample_rows(
                scored.posts[row] for row in self._sampled(np.flatnonzero(scored.scores.ok).tolist())
            )
        await self._send(rows, outbox)

    async def pairs(self, labelled: LabelledPairs, outbox: Outbox) -> None:
        await self._send((Row.of("deleted qa", entry) for entry in labelled.deletions), outbox)

    def _sampled(self, rows: Sequence[int]) -> list[int]:
        """A token bucket: about one whole sample in each interval, or every post of a slower stream."""
        now = time.monotonic()
        self._spent_until = max(self._spent_until, now - self._most / self._rate)
        count = min(int((now - self._spent_until) * self._rate), len(rows))
        self._spent_until += count / self._rate
        return self._draw.sample(rows, count)

    async def _send(self, rows: Iterable[Row], outbox: Outbox) -> None:
        if values := [pack(row) for row in rows]:
            await outbox.send(
                self._topic, Messages([xxh3_128_hexdigest(each).encode() for each in values], values), 0
            )


def post_followers(role: Role) -> list[Follower[ScoredPosts]]:
    """What the posts role does with each scored batch, for drift and for training."""
    drift = Drift("posts")

    async def measure(scored: ScoredPosts, outbox: Outbox) -> None:
        if rows := drift.due(len(scored.posts)):
            scores = scored.scores.take(rows)
            chances = scores.chances("sentiment" if scored.model.sentiments else "emotions")
            texts = [post.text or "" for row in rows if (post := scored.posts[row].record)]
            drift.measure(scored.model, texts, chances[scores.ok].max(axis=1, initial=0))

    return [measure, Intake(role).posts] if role.settings[TRAINING_FROM_INPUTS] else [measure]


def pair_followers(role: Role) -> list[Follower[LabelledPairs]]:
    """Likewise the qa role."""
    drift = Drift("qa")

    async def measure(labelled: LabelledPairs, outbox: Outbox) -> None:
        if rows := drift.due(len(labelled.results)):
            confidences = [each for row in rows if (each := labelled.results[row].confidence) is not None]
            drift.measure(labelled.model, [labelled.texts[row][1] for row in rows], confidences)

    return [measure, Intake(role).pairs] if role.settings[TRAINING_FROM_INPUTS] else [measure]
