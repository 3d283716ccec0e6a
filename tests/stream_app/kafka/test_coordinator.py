import asyncio

from aiokafka import TopicPartition

from stream_app.kafka.connection import connected, new_consumer
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.local.broker import local_cluster
from stream_app.settings import Settings, load_settings
from stream_app.settings.worker import DATA_DIR


def test_a_broker_that_is_no_longer_the_coordinator_does_not_make_a_group_forget_its_offsets():
    async def committed_after_a_move(settings):
        source = TopicPartition("any", 0)
        await ensure_topics(settings, [KafkaTopic(source.topic, 1)])
        async with connected(new_consumer(settings, group_id="group"), settings) as consumer:
            consumer.assign([source])
            await consumer.position(source)
            await consumer.commit({source: 7})
            coordinator = consumer._coordinator
            coordinator.coordinator_id = {1: 2, 2: 1}[coordinator.coordinator_id]
            return await consumer.committed(source)

    with local_cluster(Settings()[DATA_DIR], [0, 0]) as nodes:
        settings = load_settings({}, {"MOODWIRE_BOOTSTRAP_SERVERS": nodes[0].address})
        assert asyncio.run(committed_after_a_move(settings)) == 7
