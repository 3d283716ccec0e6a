"""Creating the Kafka topics that are missing, and learning how large a message each one takes."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import dataclass

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import NoError, TopicAlreadyExistsError, for_code

from moodwire.errors import MoodwireError
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.kafka.connection import connected, new_admin
from stream_app.settings import Settings
from stream_app.settings.kafka import CREATE_TOPICS, PARTITIONS

_LIMIT = "max.message.bytes"
_POLICY = "cleanup.policy"
_KAFKA_DEFAULT_LIMIT = 1_048_588
# Kafka's default would not hold the largest legal message, let alone its dead letter.
_CREATED_LIMIT = 2 * MAX_MESSAGE_BYTES
# Kafka never compacts the open segment. Small ones keep a recovery short, and let what was erased really go.
_COMPACTED = {
    _POLICY: "compact",
    "segment.bytes": str(64 * 2**20),
    "segment.ms": str(3600 * 1000),
    "max.compaction.lag.ms": str(24 * 3600 * 1000),
}

log = logging.getLogger("moodwire")


@dataclass(frozen=True)
class KafkaTopic:
    """A Kafka topic, and how to create it if it is missing. With no `partitions`, the setting decides."""

    name: str
    partitions: int | None = None
    compacted: bool = False
    options: tuple[tuple[str, str], ...] = ()
    """Further settings of the Kafka topic, such as its retention."""

    @property
    def config(self) -> dict[str, str]:
        policy = _COMPACTED if self.compacted else {_POLICY: "delete"}
        return {_LIMIT: str(_CREATED_LIMIT), **policy, **dict(self.options)}


async def ensure_topics(settings: Settings, topics: Collection[KafkaTopic]) -> dict[str, int]:
    """Create what is missing, leave the rest as it is, and give each one's limit on a message, in bytes."""
    names = {topic.name for topic in topics}
    async with connected(new_admin(settings), settings) as admin:
        existing = set(await admin.list_topics())
        missing = {topic.name: topic for topic in topics if topic.name not in existing}
        if missing and not settings[CREATE_TOPICS]:
            raise _missing(missing.values(), f"{CREATE_TOPICS.name} is off")
        if missing:
            await _create(admin, missing.values(), settings[PARTITIONS])
        # A broker hears of a new Kafka topic a moment after the controller has answered.
        async with asyncio.timeout(30):
            while not names <= set(await admin.list_topics()):
                await asyncio.sleep(0.02)
        return await _limits(admin, topics)


async def partitions_of(settings: Settings, name: str) -> range:
    async with connected(new_admin(settings), settings) as admin:
        # To ask for one by name would create it, on a cluster that creates Kafka topics by itself.
        for topic in await admin.describe_topics():
            if topic["topic"] == name:
                return range(len(topic["partitions"]))
    raise MoodwireError(f"the Kafka topic {name} does not exist, or is hidden by ACLs")


async def _create(admin: AIOKafkaAdminClient, topics: Collection[KafkaTopic], partitions: int) -> None:
    requests = []
    for topic in topics:
        request = NewTopic(topic.name, topic.partitions or partitions, 1, topic_configs=topic.config)
        request.replication_factor = -1  # The cluster's default, which the constructor refuses.
        requests.append(request)
    refused = {
        name: reason or for_code(code).__name__
        for name, code, reason in (await admin.create_topics(requests)).topic_errors
        if for_code(code) not in (NoError, TopicAlreadyExistsError)
    }
    if refused:
        why = f"Kafka would not create them: {next(iter(refused.values()))}"
        raise _missing([topic for topic in topics if topic.name in refused], why)


def _missing(topics: Collection[KafkaTopic], why: str) -> MoodwireError:
    def described(topic: KafkaTopic) -> str:
        needs = ["compacted"] * topic.compacted + [f"partitions: {topic.partitions}"] * bool(topic.partitions)
        return f"{topic.name} ({', '.join(needs)})" if needs else topic.name

    names = ", ".join(sorted(map(described, topics)))
    return MoodwireError(f"these Kafka topics are missing, or hidden by ACLs: {names}; {why}")


async def _limits(admin: AIOKafkaAdminClient, topics: Collection[KafkaTopic]) -> dict[str, int]:
    """Where we may not read a Kafka topic's configuration, it is taken to have Kafka's default."""
    limits = {topic.name: _KAFKA_DEFAULT_LIMIT for topic in topics}
    stores = {topic.name for topic in topics if topic.compacted}
    wanted = [
        ConfigResource(ConfigResourceType.TOPIC, name, {_LIMIT: None, _POLICY: None}) for name in limits
    ]
    for response in await admin.describe_configs(wanted):
        for *_, name, entries in response.resources:
            config = {key: value for key, value, *_ in entries}
            limits[name] = int(config.get(_LIMIT, limits[name]))
            if name in stores and "delete" in config.get(_POLICY, ""):
                log.warning("Set %s=compact on %s, or Kafka will delete what is kept there", _POLICY, name)
    return limits
