"""The training role. Any worker puts labels into the buffer, and the one that owns its partition trains."""

import asyncio
import math

from stream_app.kafka.log import open_log, persist
from stream_app.kafka.public import input_topic
from stream_app.model_store.store import open_store, store_topics
from stream_app.roles.retraining import metrics
from stream_app.roles.retraining.buffer import KafkaBuffer, buffer_topic
from stream_app.roles.retraining.trainer import Trainer
from stream_app.roles.retraining.writing import BufferWriter
from stream_app.settings import Settings
from stream_app.settings.training import TRAINING_GROUP
from stream_app.worker.partitions import OwnedPartition
from stream_app.worker.progress import Progress
from stream_app.worker.role import Role


def build(settings: Settings) -> Role:
    role = Role("training", settings[TRAINING_GROUP], settings, urgent=False)
    for topic in store_topics(settings):
        role.uses(topic)
    writer = BufferWriter(role)
    role.consume(input_topic(settings, "labels"), writer.labels)
    role.consume(input_topic(settings, "links"), writer.links)

    async def train(progress: Progress) -> None:
        async with (
            open_log(settings, buffer_topic(settings).name) as rows,
            open_store(settings, role.sender) as store,
        ):
            buffer = KafkaBuffer(settings, rows, role.sender, progress.report)
            await Trainer(settings, buffer, store, progress).run()

    async def own(partition: OwnedPartition) -> None:
        if partition.number != 0:  # Rows are sent to the first partition alone, whatever others are added.
            with partition.progress.allowing(math.inf):
                await asyncio.Future()
        try:
            await persist("Retraining", lambda: train(partition.progress))
        finally:
            metrics.clear_trainer_gauges()

    role.for_each_partition(buffer_topic(settings), "trainer", own)
    metrics.declare_trainings()
    return role
