import asyncio
import random

from aiokafka.partitioner import DefaultPartitioner

from stream_app.kafka.connection import connected, new_producer
from stream_app.kafka.partitioning import lengths_of, partitions_for
from stream_app.kafka.reading import read_to_end
from stream_app.kafka.sending import Messages, Sender
from stream_app.kafka.topics import KafkaTopic, ensure_topics


def test_keys_go_where_aiokafkas_port_of_the_java_partitioner_sends_them():
    draw = random.Random(0)
    keys = [draw.randbytes(draw.randrange(20)) for _ in range(2000)]
    partitions = list(range(1009))
    expected = [DefaultPartitioner()(key, partitions, partitions) for key in keys]
    keys.append(None)
    assert partitions_for(keys, lengths_of(keys), 1009, keyless=7).tolist() == [*expected, 7]


def test_what_is_sent_comes_back_in_order_whatever_its_size(kafka):
    draw = random.Random(1)
    sizes = [*[draw.randrange(300) for _ in range(6000)], *[400_000] * 12, 1_500_000, 3_000_000]
    draw.shuffle(sizes)
    keys = [b"key%d" % draw.randrange(50) for _ in sizes]
    values = [draw.randbytes(size) if size else None for size in sizes]
    topic = KafkaTopic(kafka.name("any"), partitions=3)

    async def send_and_read():
        limits = await ensure_topics(kafka.settings, [topic])
        async with connected(new_producer(kafka.settings), kafka.settings) as producer:
            sent = await Sender(producer, limits).send(topic.name, Messages(keys, values))
            await sent.acknowledged()
        batches = [each async for each in read_to_end(kafka.settings, topic.name)]
        return sent, [
            row for each in batches for row in zip(each.partitions, each.keys, each.values, strict=True)
        ]

    def by_partition(rows):
        return sorted(rows, key=lambda row: row[0])

    sent, read = asyncio.run(send_and_read())
    assert sent.too_large == [sizes.index(3_000_000)]
    expected = [
        (DefaultPartitioner()(key, [0, 1, 2], []), key, value)
        for key, value in zip(keys, values, strict=True)
    ]
    del expected[sent.too_large[0]]
    assert by_partition(read) == by_partition(expected)
    assert by_partition((each.partition, each.key, each.value) for each in kafka.read("any")) == by_partition(
        expected
    )


def test_a_kafka_topic_that_has_been_sent_to_keeps_its_leaders_when_another_is_looked_up(kafka):
    first, second = (KafkaTopic(kafka.name(ending), partitions=1) for ending in ("first", "second"))

    async def known_afterwards():
        limits = await ensure_topics(kafka.settings, [first, second])
        async with connected(new_producer(kafka.settings), kafka.settings) as producer:
            await producer.client.force_metadata_update()  # Of every Kafka topic, as the worker's check is.
            await Sender(producer, limits).deliver(first.name, Messages([b"key"], [b"value"]))
            await producer.client.add_topic(second.name)
            return producer.client.cluster.partitions_for_topic(first.name)

    assert asyncio.run(known_afterwards()) == {0}
