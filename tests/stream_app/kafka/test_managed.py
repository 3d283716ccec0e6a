"""The settings that hosted Kafka services need."""

import asyncio
import json

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from stream_app.kafka.connection import connected, new_admin
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.settings import load_settings


def test_topic_config_changes_adds_and_leaves_out_settings_but_never_the_cleanup_policy(kafka):
    changes = {
        "segment.ms": 14_400_000,
        "segment.bytes": "",
        "retention.bytes": 5,
        "cleanup.policy": "delete",
    }
    settings = load_settings({}, kafka.environment | {"MOODWIRE_TOPIC_CONFIG": json.dumps(changes)})
    asyncio.run(ensure_topics(settings, [KafkaTopic(kafka.name("kept"), compacted=True)]))
    wanted = ConfigResource(ConfigResourceType.TOPIC, kafka.name("kept"), dict.fromkeys(changes))
    [response] = kafka.admin(lambda admin: admin.describe_configs([wanted]))
    assert {key: value for key, value, *_ in response.resources[0][-1]} == {
        "segment.ms": "14400000",
        "segment.bytes": str(2**30),
        "retention.bytes": "5",
        "cleanup.policy": "compact",
    }


def test_an_idle_connection_is_closed_and_another_takes_its_place(kafka):
    settings = load_settings({}, kafka.environment | {"MOODWIRE_CONNECTIONS_MAX_IDLE_MS": "1000"})

    async def idle():
        async with connected(new_admin(settings), settings) as admin, asyncio.timeout(60):
            await admin.describe_cluster()
            [connection] = admin._client._conns.values()
            while connection.connected():
                await asyncio.sleep(0.1)
            return await admin.describe_cluster()

    assert asyncio.run(idle())["brokers"]
