"""Creating the Kafka topics that are missing, and reading how each one is configured."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError, NoError, TopicAlreadyExistsError, for_code

from moodwire.errors import MoodwireError
from moodwire.messages.fields import MAX_MESSAGE_BYTES
from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.private.clients import Admin
from stream_app.settings import Settings
from stream_app.settings.kafka import CREATE_TOPICS, PARTITIONS, TOPIC_CONFIG

_LIMIT = "max.message.bytes"
_POLICY = "cleanup.policy"
_SEGMENT_TIME = "segment.ms"
_COMPACTION_LAG = "max.compaction.lag.ms"
_REQUEST_LIMIT = "socket.request.max.bytes"
_REQUEST_OVERHEAD = 1000
_KAFKA_DEFAULT_LIMIT = 1_048_588
# Kafka's default would not hold the largest legal message, let alone its dead letter.
_CREATED_LIMIT = 2 * MAX_MESSAGE_BYTES
# Kafka never compacts the open segment. Small ones keep a recovery short, and let what was erased really go.
_COMPACTED = {
    _POLICY: "compact",
    "segment.bytes": str(64 * 2**20),
    _SEGMENT_TIME: str(3600 * 1000),
    _COMPACTION_LAG: str(24 * 3600 * 1000),
}


@dataclass(frozen=True)
class KafkaTopic:
    """A Kafka topic, and how to create it if it is missing. With no `partitions`, the setting decides."""

    name: str
    partitions: int | None = None
    compacted: bool = False
    options: tuple[tuple[str, str], ...] = ()
    """Further settings of the Kafka topic, such as its retention."""
    retention_of: str | None = None
    """Another Kafka topic, whose `retention.ms` this one is created with if that one exists."""

    @property
    def config(self) -> dict[str, str]:
        policy = _COMPACTED if self.compacted else {_POLICY: "delete"}
        return {_LIMIT: str(_CREATED_LIMIT), **policy, **dict(self.options)}


@dataclass(frozen=True)
class TopicConfig:
    """A Kafka topic's settings on the brokers. `entries` is empty if we may not read them."""

    entries: Mapping[str, str]
    request_bytes: int = 2**31

    @property
    def message_bytes(self) -> int:
        """The largest batch that it takes."""
        return min(
            int(self.entries.get(_LIMIT, _KAFKA_DEFAULT_LIMIT)), self.request_bytes - _REQUEST_OVERHEAD
        )

    @property
    def may_be_compacted(self) -> bool:
        return "compact" in self.entries.get(_POLICY, "compact")

    @property
    def segment_seconds(self) -> float:
        """How old a compacted partition's open segment must be before an append closes it."""
        return (
            min(int(self.entries.get(key, _COMPACTED[key])) for key in (_SEGMENT_TIME, _COMPACTION_LAG))
            / 1000
        )

    def fault_as_compacted(self, topic: KafkaTopic) -> str | None:
        """What must change before this can serve as `topic`, which is compacted."""
        wanted = topic.config
        if self.entries.get(_POLICY, wanted[_POLICY]) not in ("compact", wanted[_POLICY]):
            return f"Set {_POLICY}={wanted[_POLICY]} on {topic.name}, or Kafka will delete what is kept there"
        if int(self.entries.get(_COMPACTION_LAG, 0)) > int(lag := wanted[_COMPACTION_LAG]):
            return f"Set {_COMPACTION_LAG}={lag} on {topic.name}, or what was erased may stay there"
        return None


async def ensure_topics(settings: Settings, topics: Collection[KafkaTopic]) -> dict[str, int]:
    """Create what is missing, leave the rest as it is, and give each one's limit on a message, in bytes."""
    return {name: config.message_bytes for name, config in (await prepare_topics(settings, topics)).items()}


async def prepare_topics(settings: Settings, topics: Collection[KafkaTopic]) -> dict[str, TopicConfig]:
    """Create what is missing, leave the rest as it is, and give each one's configuration."""
    names = {topic.name for topic in topics}
    async with connected(new_admin(settings), settings) as admin:
        existing = set(await admin.list_topics())
        missing = {topic.name: topic for topic in topics if topic.name not in existing}
        if missing and not settings[CREATE_TOPICS]:
            raise _missing(missing.values(), f"{CREATE_TOPICS.name} is off")
        for name, topic in missing.items():
            if topic.retention_of and topic.retention_of in existing:
                source = ConfigResource(ConfigResourceType.TOPIC, topic.retention_of, {"retention.ms": None})
                retention = (await _describe(admin, [source])).get(topic.retention_of, {})
                missing[name] = replace(topic, options=(*topic.options, *retention.items()))
        if missing:
            await _create(admin, missing.values(), settings)
        # A broker hears of a new Kafka topic a moment after the controller has answered.
        async with asyncio.timeout(30):
            while not names <= set(await admin.list_topics()):
                await asyncio.sleep(0.02)
        configs, most = await configs_of(admin, names), await _request_limit(admin)
        return {name: replace(config, request_bytes=most) for name, config in configs.items()}


async def configs_of(admin: Admin, names: Collection[str]) -> dict[str, TopicConfig]:
    keys = dict.fromkeys([_LIMIT, _POLICY, _SEGMENT_TIME, _COMPACTION_LAG])
    found = await _describe(admin, [ConfigResource(ConfigResourceType.TOPIC, name, keys) for name in names])
    return {name: TopicConfig(found.get(name, {})) for name in names}


async def partitions_of(settings: Settings, name: str) -> range:
    async with connected(new_admin(settings), settings) as admin:
        # To ask for one by name would create it, on a cluster that creates Kafka topics by itself.
        for topic in await admin.describe_topics():
            if topic["topic"] == name:
                return range(len(topic["partitions"]))
    raise MoodwireError(f"the Kafka topic {name} does not exist, or is hidden by ACLs")


async def _create(admin: AIOKafkaAdminClient, topics: Collection[KafkaTopic], settings: Settings) -> None:
    requests = []
    for topic in topics:
        config = _overridden(topic, settings[TOPIC_CONFIG])
        request = NewTopic(topic.name, topic.partitions or settings[PARTITIONS], 1, topic_configs=config)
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


def _overridden(topic: KafkaTopic, changes: Mapping[str, str | int]) -> dict[str, str]:
    """A Kafka topic keeps its cleanup policy, and its own `options` can only be left out."""
    config = topic.config | {key: str(value) for key, value in changes.items()} | dict(topic.options)
    return {key: value for key, value in config.items() if changes.get(key) != ""} | {
        _POLICY: topic.config[_POLICY]
    }


def _missing(topics: Collection[KafkaTopic], why: str) -> MoodwireError:
    def described(topic: KafkaTopic) -> str:
        needs = ["compacted"] * topic.compacted + [f"partitions: {topic.partitions}"] * bool(topic.partitions)
        return f"{topic.name} ({', '.join(needs)})" if needs else topic.name

    names = ", ".join(sorted(map(described, topics)))
    return MoodwireError(f"these Kafka topics are missing, or hidden by ACLs: {names}; {why}")


async def _request_limit(admin: Admin) -> int:
    """The largest request that a broker takes, if we may ask. It can be less than a Kafka topic's limit."""
    for broker in map(str, admin.broker_ids()):
        with suppress(KafkaError):
            wanted = ConfigResource(ConfigResourceType.BROKER, broker, {_REQUEST_LIMIT: None})
            entries = (await _describe(admin, [wanted])).get(broker, {})
            return int(entries.get(_REQUEST_LIMIT, TopicConfig.request_bytes))
    return TopicConfig.request_bytes


async def _describe(admin: Admin, resources: list[ConfigResource]) -> dict[str, dict[str, str]]:
    return {
        name: {key: value for key, value, *_ in entries if value is not None}
        for response in (await admin.describe_configs(resources) if resources else ())
        for *_, name, entries in response.resources
    }
