"""The training role. Any worker puts labels into the buffer; the one that holds its partition trains."""

import asyncio

from stream_app.kafka.log import open_log, persist
from stream_app.kafka.public import input_topic
from stream_app.model_store.store import open_store, store_topics
from stream_app.roles.retraining import metrics
from stream_app.roles.retraining.buffer import KeptBuffer
from stream_app.roles.retraining.intake import Intake, buffer_topic
from stream_app.roles.retraining.trainer import Trainer
from stream_app.settings import Settings
from stream_app.settings.training import TRAINING_GROUP
from stream_app.worker.role import Role


def build(settings: Settings) -> Role:
    role = Role("training", settings[TRAINING_GROUP], settings, urgent=False)
    for topic in store_topics(settings):
        role.uses(topic)
    intake = Intake(role)
    role.consume(input_topic(settings, "labels"), intake.labels)
    role.consume(input_topic(settings, "links"), intake.links)

    holder = _Holder(role)
    role.share_out(buffer_topic(settings), holder.assign)
    role.in_background(holder.run)
    metrics.declare_trainings()
    return role


class _Holder:
    """Runs a trainer while this worker holds the buffer, and through a rebalance that gives it back."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._held = False

    def assign(self, partitions: set[int]) -> None:
        self._held = 0 in partitions

    async def run(self) -> None:
        while True:
            if not self._held:
                await asyncio.sleep(0.2)
                continue
            task = asyncio.create_task(persist("Retraining", self._train))
            try:
                while self._held or self._role.app.rebalancing:
                    for ended in (await asyncio.wait([task], timeout=0.2))[0]:
                        ended.result()
            finally:
                task.cancel()
            await asyncio.wait([task])
            metrics.hide_trainer()

    async def _train(self) -> None:
        role, settings = self._role, self._role.settings
        async with (
            open_log(settings, buffer_topic(settings).name) as rows,
            open_store(settings, role.sender) as store,
        ):
            await Trainer(settings, KeptBuffer(settings, rows, role.sender), store).run()
