"""The trends role. Any of its workers passes on erasures, and each partition's subjects have one owner."""

import numpy as np

from moodwire.trends.events import ERASURE_ROW, POST_ROW, TrendEvents
from moodwire.trends.tracker import TrendTracker
from stream_app.kafka.public import result_topic
from stream_app.roles.trends.checkpoints import checkpoints_topic
from stream_app.roles.trends.events import send_erasures
from stream_app.roles.trends.owner import TrendOwner
from stream_app.settings import Settings
from stream_app.settings.trends import TRENDS_GROUP
from stream_app.worker.partitions import OwnedPartition
from stream_app.worker.role import Role


def build(settings: Settings) -> Role:
    _warm_up()
    role = Role("trends", settings[TRENDS_GROUP], settings, urgent=False)
    role.uses(result_topic(settings, "trends"))
    role.uses(result_topic(settings, "alerts"))
    send_erasures(role)
    checkpoints = checkpoints_topic(settings)

    async def own(partition: OwnedPartition) -> None:
        await TrendOwner(role, partition, await role.sender.partition_count(checkpoints.name)).run()

    role.for_each_partition(checkpoints, "its subjects' trends", own, delays_ready=True)
    return role


def _warm_up() -> None:
    """Load or compile the kernels now, before there is a group or a probe to keep waiting."""
    rows, tracker = np.ones(1, POST_ROW), TrendTracker()
    tracker.add(TrendEvents(rows, [(), ("any",)], ["joy"], [(0, "id", "Warming up")]), 0)
    tracker.all_alerts()
    tracker.add(TrendEvents(erasures=np.ones(1, ERASURE_ROW)), 0)
    tracker.shrink(0, 0, 0)
