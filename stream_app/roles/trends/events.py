"""How scored posts and erasures get to the trends role.

They go through one partition, which every owner of subjects reads. An edit may move a post from one subject
to another, and nothing marks it as an edit, so each owner must see every version. Sampled texts travel
here too, so this Kafka topic keeps its messages only as long as that of the posts does.
"""

import asyncio
from itertools import groupby

import numpy as np

from moodwire.posts.pipeline import ScoredPosts
from moodwire.trends.events import TrendEvents, cell_keys, erasures_in
from moodwire.trends.scored import EventMaker
from stream_app.kafka.connection import BATCH_BYTES
from stream_app.kafka.public import input_topic
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages
from stream_app.kafka.topics import KafkaTopic
from stream_app.settings import Settings
from stream_app.settings.kafka import POSTS_TOPIC
from stream_app.settings.trends import TREND_EVENTS_TOPIC, TRENDS_FROM_POSTS
from stream_app.settings.users import OVERALL_SUBJECT
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Role

# A message costs as much as some hundreds of posts in it, so small batches are gathered.
_GATHERING_SECONDS = 0.25
_ENOUGH_POSTS = 2000


def events_topic(settings: Settings) -> KafkaTopic:
    return KafkaTopic(settings[TREND_EVENTS_TOPIC], partitions=1, retention_of=settings[POSTS_TOPIC])


def send_trend_events(role: Role) -> list[Follower[ScoredPosts]]:
    """What the posts role does with each scored batch, so that its posts count toward trends."""
    return [TrendEventSender(role).follow] if role.settings[TRENDS_FROM_POSTS] else []


def send_erasures(role: Role) -> None:
    """Have a role pass on the erasures among the links."""
    topic = role.uses(events_topic(role.settings))

    async def pass_on(fetched: Fetched, outbox: Outbox) -> None:
        if len(erasures := erasures_in(fetched)):
            await outbox.send(topic, _messages(role, [erasures]), 0)

    role.consume(input_topic(role.settings, "links"), pass_on)


class TrendEventSender:
    """No batch is committed before Kafka has its events."""

    def __init__(self, role: Role) -> None:
        self._role, self._topic = role, role.uses(events_topic(role.settings))
        self._make_events = EventMaker(role.settings[OVERALL_SUBJECT])
        cell_keys(np.zeros(0, np.uint64), np.zeros(0, np.int64))  # Loads the kernel before a post waits.
        self._gathered: list[ScoredPosts] = []
        self._sending: asyncio.Task[None] | None = None

    async def follow(self, scored: ScoredPosts, outbox: Outbox) -> None:
        if len(scored.posts) >= _ENOUGH_POSTS:
            await self._send([scored], outbox)
            return
        self._gathered.append(scored)
        if self._sending is None:
            self._sending = asyncio.create_task(self._send_gathered(outbox))
        outbox.wait_for(self._sending)

    async def _send_gathered(self, outbox: Outbox) -> None:
        await asyncio.sleep(_GATHERING_SECONDS)
        batches, self._gathered, self._sending = self._gathered, [], None
        await self._send(batches, outbox)
        await outbox.acknowledged()

    async def _send(self, batches: list[ScoredPosts], outbox: Outbox) -> None:
        by_model = groupby(batches, lambda batch: batch.model.version)
        events = [self._make_events(list(run)) for _, run in by_model]
        await outbox.send(self._topic, _messages(self._role, events), 0)


def _messages(role: Role, events: list[TrendEvents]) -> Messages:
    room = min(role.sender.room(role.settings[TREND_EVENTS_TOPIC]), BATCH_BYTES) - 1000
    values = [value for each in events if len(each) for value in each.packed(room)]
    return Messages([None] * len(values), values)
