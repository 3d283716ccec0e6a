"""Looking after the worker's Kafka topics while it runs."""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, UnknownTopicOrPartitionError

from moodwire.errors import MoodwireError
from stream_app.kafka.connection import connected, new_admin, new_consumer
from stream_app.kafka.log import persist
from stream_app.kafka.private.clients import Admin
from stream_app.kafka.reading import ROLL_KEY
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, TopicConfig, configs_of
from stream_app.settings import Settings
from stream_app.worker.metrics import MISCONFIGURED

_CHECK_SECONDS = 3
_ANSWER_SECONDS = 10
_LOOKS_PER_ROLL = 6

log = logging.getLogger("moodwire")


class _DeletedError(Exception):
    """It is no MoodwireError, since `persist` would try again after one."""


class TopicUpkeep:
    """Notices a Kafka topic that is deleted or wrongly configured, and keeps compaction going when idle."""

    def __init__(self, settings: Settings, topics: Collection[KafkaTopic], sender: Sender) -> None:
        self._settings, self._sender = settings, sender
        self._names = {topic.name for topic in topics}
        self._compacted = {topic.name: topic for topic in topics if topic.compacted}
        self._ends: dict[TopicPartition, int] = {}
        self._faults: dict[str, str | None] = {}
        self._next_look: dict[str, float] = {}

    async def run(self) -> None:
        """Run until a Kafka topic has been deleted, and then raise."""
        try:
            await persist("Checking the Kafka topics", self._check)
        except _DeletedError as error:
            raise MoodwireError(
                f"these Kafka topics were deleted while the worker ran: {error}; what they held is lost, and "
                "a worker that starts creates them again"
            ) from None

    async def _check(self) -> None:
        async with (
            connected(new_admin(self._settings), self._settings) as admin,
            connected(new_consumer(self._settings), self._settings) as consumer,
        ):
            suspects: set[str] = set()
            while True:
                # The worker reports an outage elsewhere, and the next round asks again.
                with suppress(KafkaError, TimeoutError):
                    async with asyncio.timeout(_ANSWER_SECONDS):
                        # A broker that has just started may not know a Kafka topic yet, so we look twice.
                        earlier, suspects = suspects, await self._gone(admin, consumer)
                        if earlier & suspects:
                            raise _DeletedError(", ".join(sorted(earlier & suspects)))
                        if not suspects:
                            configs = await configs_of(admin, self._compacted)
                            self._report_faults(configs)
                            await self._roll_idle_segments(consumer, configs)
                await asyncio.sleep(_CHECK_SECONDS)

    async def _gone(self, admin: Admin, consumer: AIOKafkaConsumer) -> set[str]:
        """Those that are missing, or that have been created again, and so have shrunk."""
        errors = await admin.topic_errors(self._names)
        if missing := {name for name, code in errors.items() if code == UnknownTopicOrPartitionError.errno}:
            return missing
        partitions = [
            TopicPartition(name, number)
            for name in self._names
            for number in range(await self._sender.partition_count(name))
        ]
        ends = await consumer.end_offsets(partitions)
        if not (shrunk := {each.topic for each, end in self._ends.items() if ends.get(each, 0) < end}):
            self._ends = ends
        return shrunk

    def _report_faults(self, configs: Mapping[str, TopicConfig]) -> None:
        for name, config in configs.items():
            fault = config.fault_as_compacted(self._compacted[name])
            MISCONFIGURED.labels(name).set(bool(fault))
            if fault and fault != self._faults.get(name):
                log.warning("%s", fault)
            self._faults[name] = fault

    async def _roll_idle_segments(
        self, consumer: AIOKafkaConsumer, configs: Mapping[str, TopicConfig]
    ) -> None:
        """Append a tombstone for `ROLL_KEY` to each partition that has had no message for `segment.ms`.

        Kafka never compacts a partition's open segment, and closes it only when a message is appended. It
        also removes old tombstones, whose keys may name users, only when it has a new segment to compact.
        """
        for name, config in configs.items():
            if not config.may_be_compacted or time.monotonic() < self._next_look.get(name, 0):
                continue
            since = int((time.time() - config.segment_seconds) * 1000)
            written = {each: since for each, end in self._ends.items() if each.topic == name and end}
            for partition, recent in (await consumer.offsets_for_times(written) if written else {}).items():
                if recent is None:
                    await self._sender.deliver(name, Messages([ROLL_KEY], [None]), partition.partition)
            self._next_look[name] = time.monotonic() + config.segment_seconds / _LOOKS_PER_ROLL
