"""The users role. Any of its workers adds links, labels and scored posts to the table; one keeps it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch, Refusal
from moodwire.messages.links import Link
from moodwire.messages.users import read_user_labels
from moodwire.users.inference.options import Options
from moodwire.users.table.events import Events, label_events, link_events
from moodwire.users.warm_up import warm_up
from stream_app.kafka.public import input_topic, result_topic
from stream_app.kafka.reading import Fetched
from stream_app.roles.users.evidence import take_evidence
from stream_app.roles.users.owner import TableOwner
from stream_app.roles.users.store import add_to_table, as_segments, table_topic
from stream_app.settings import Settings
from stream_app.settings.users import USERS_ESTIMATOR, USERS_GROUP
from stream_app.versions.log import ERASURES, VersionLog
from stream_app.worker.outbox import Outbox
from stream_app.worker.role import Handler, Role

E = TypeVar("E")


def build(settings: Settings) -> Role:
    warm_up(Options(estimator=settings[USERS_ESTIMATOR]))
    role = Role("users", settings[USERS_GROUP], settings, urgent=False)
    role.uses(result_topic(settings, "users"))
    erasures = VersionLog(role, ERASURES).append_erasures
    role.consume(input_topic(settings, "links"), _to_table(role, Reader(Link), link_events, erasures))
    role.consume(input_topic(settings, "labels"), _to_table(role, read_user_labels, label_events))
    take_evidence(role)

    keepers = TableOwners(role)
    role.share_out(table_topic(settings), keepers.assign)
    role.in_background(keepers.run)
    role.ready_when(keepers.ready)
    return role


class TableOwners:
    """A keeper for each partition that this worker owns. One that a rebalance gives back is kept."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._owned: set[int] = set()
        self._running: dict[int, tuple[TableOwner, asyncio.Task[None]]] = {}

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
                    keeper = TableOwner(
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
    follow: Callable[[Sequence[E], Outbox], Awaitable[None]] | None = None,
) -> Handler:
    async def handle(fetched: Fetched, outbox: Outbox) -> None:
        entries, refusals = read(fetched)
        room = role.sender.room(table_topic(role.settings).name)
        await add_to_table(role, as_segments(as_events(entries), room), outbox)
        if follow:
            await follow(entries, outbox)
        await outbox.refuse(refusals)

    return handle
