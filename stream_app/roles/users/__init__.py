"""The users role. Any worker turns links, labels and scored posts into segments; one keeps each table."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.links import Link
from moodwire.messages.reading import Reader
from moodwire.messages.users import read_user_labels
from moodwire.posts.pipeline import ScoredPosts
from moodwire.users.events import Events, label_events, link_events
from moodwire.users.options import Options
from moodwire.users.posts import scored_events
from moodwire.users.rehearsal import rehearse
from stream_app.kafka.public import input_topic, result_topic
from stream_app.kafka.reading import Fetched
from stream_app.roles.users.keeper import Keeper
from stream_app.roles.users.store import send_events, table_topic
from stream_app.settings import Settings
from stream_app.settings.users import OVERALL_SUBJECT, USERS_ESTIMATOR, USERS_FROM_POSTS, USERS_GROUP
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Follower, Handler, Role

E = TypeVar("E")


def build(settings: Settings) -> Role:
    rehearse(Options(estimator=settings[USERS_ESTIMATOR]))
    role = Role("users", settings[USERS_GROUP], settings)
    role.uses(result_topic(settings, "users"))
    role.consume(input_topic(settings, "links"), _to_table(role, Reader(Link), link_events))
    role.consume(input_topic(settings, "labels"), _to_table(role, read_user_labels, label_events))

    keepers = Keepers(role)
    role.share_out(table_topic(settings), keepers.assign)
    role.in_background(keepers.run)
    role.ready_when(keepers.ready)
    return role


def followers(role: Role) -> list[Follower[ScoredPosts]]:
    """What the posts role does with each scored batch, so that posts count toward their authors' sides."""
    if not role.settings[USERS_FROM_POSTS]:
        return []
    role.uses(table_topic(role.settings))
    overall, serving, since = role.settings[OVERALL_SUBJECT], "", 0

    async def follow(scored: ScoredPosts, outbox: Outbox) -> None:
        # Models have no age, so the newer one is that which came into service later.
        nonlocal serving, since
        if scored.model.version != serving:
            serving, since = scored.model.version, max(int(time.time()), since + 1)
        await send_events(role, scored_events(scored, overall, edition=since), outbox)

    return [follow]


class Keepers:
    """A keeper for each partition that this worker owns. One that a rebalance gives back is kept."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._owned: set[int] = set()
        self._running: dict[int, tuple[Keeper, asyncio.Task[None]]] = {}

    def assign(self, partitions: set[int]) -> None:
        self._owned = partitions

    def ready(self) -> bool:
        return all(
            partition in self._running and self._running[partition][0].ready for partition in self._owned
        )

    async def run(self) -> None:
        partitions = await self._role.sender.partition_count(table_topic(self._role.settings).name)
        try:
            while True:
                for partition, (_, task) in list(self._running.items()):
                    if task.done():
                        task.result()
                    if partition not in self._owned and not self._role.app.rebalancing:
                        task.cancel()
                        await asyncio.wait([task])
                        del self._running[partition]
                for partition in self._owned - self._running.keys():
                    keeper = Keeper(
                        self._role, partition, partitions, lambda partition: partition in self._owned
                    )
                    self._running[partition] = keeper, asyncio.create_task(keeper.run())
                await asyncio.sleep(0.1)
        finally:
            for _, task in self._running.values():
                task.cancel()


def _to_table(
    role: Role,
    read: Callable[[Batch], tuple[list[E], list[Refusal]]],
    as_events: Callable[[Sequence[E]], Events],
) -> Handler:
    async def handle(fetched: Fetched, outbox: Outbox) -> None:
        entries, refusals = read(fetched)
        await send_events(role, as_events(entries), outbox)
        await outbox.refuse(refusals)

    return handle
