"""Creating the Kafka topics that are missing, and learning how large a message each one takes."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import NoError, TopicAlreadyExistsError, for_code

from moodwire.errors import MoodwireError
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.kafka.connection import connected, new_admin
from stream_app.settings import Settings
from stream_app.settings.kafka import PARTITIONS

_LIMIT = "max.message.bytes"
_KAFKA_DEFAULT_LIMIT = 1_048_588
# Kafka's default would not hold the largest legal message, let alone its dead letter.
_CREATED_LIMIT = 2 * MAX_MESSAGE_BYTES
# Kafka never compacts the open segment. Small ones keep a recovery short, and let what was erased really go.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 * 2**20),
    "segment.ms": str(3600 * 1000),
    "max.compaction.lag.ms": str(24 * 3600 * 1000),
}


@dataclass(frozen=True)
class KafkaTopic:
    """A Kafka topic, and how to create it if it is missing. With no `partitions`, the setting decides."""

    name: str
    partitions: int | None = None
    compacted: bool = False


async def ensure_topics(settings: Settings, topics: Collection[KafkaTopic]) -> dict[str, int]:
    """Create what is missing, leave the rest as it is, and give each one's limit on a message, in bytes."""
    names = {topic.name for topic in topics}
    async with connected(new_admin(settings), settings) as admin:
        existing = set(await admin.list_topics())
        missing = {topic.name: topic for topic in topics if topic.name not in existing}
        if missing:
            await _create(admin, missing.values(), settings[PARTITIONS])
        # A broker hears of a new Kafka topic a moment after the controller has answered.
        async with asyncio.timeout(30):
            while not names <= set(await admin.list_topics()):
                await asyncio.sleep(0.02)
        return await _limits(admin, names)


async def partitions_of(settings: Settings, name: str) -> range:
    async with connected(new_admin(settings), settings) as admin:
        # To ask for one by name would create it, on a cluster that creates Kafka topics by itself.
        for topic in await admin.describe_topics():
            if topic["topic"] == name:
                return range(len(topic["partitions"]))
    raise MoodwireError(f"the Kafka topic {name} does not exist")


async def _create(admin: AIOKafkaAdminClient, topics: Collection[KafkaTopic], partitions: int) -> None:
    requests = []
    for topic in topics:
        config = {
            _LIMIT: str(_CREATED_LIMIT),
            **(_COMPACTED if topic.compacted else {"cleanup.policy": "delete"}),
        }
        request = NewTopic(topic.name, topic.partitions or partitions, 1, topic_configs=config)
        request.replication_factor = -1  # The cluster's default, which the constructor refuses.
        requests.append(request)
    for name, code, reason in (await admin.create_topics(requests)).topic_errors:
        if for_code(code) not in (NoError, TopicAlreadyExistsError):
            why = reason or for_code(code).__name__
            raise MoodwireError(f"the Kafka topic {name} is missing, and cannot be created: {why}")


async def _limits(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, int]:
    """Where we may not read a Kafka topic's configuration, it is taken to have Kafka's default."""
    limits = dict.fromkeys(names, _KAFKA_DEFAULT_LIMIT)
    wanted = [ConfigResource(ConfigResourceType.TOPIC, name, {_LIMIT: None}) for name in names]
    for response in await admin.describe_configs(wanted):
        for *_, name, entries in response.resources:
            limits.update((name, int(value)) for key, value, *_ in entries if key == _LIMIT)
    return limits
