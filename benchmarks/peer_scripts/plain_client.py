"""confluent-kafka, with no checks: `plain_client ADDRESS TOPIC send FILE`, or `... tail COUNT`."""

import sys
from pathlib import Path

import orjson
from confluent_kafka import Consumer, Producer


def send(address: str, topic: str, file: str) -> None:
    options = {"enable.idempotence": True, "queue.buffering.max.messages": 0, "linger.ms": 20}
    producer = Producer({"bootstrap.servers": address, **options})
    with Path(file).open("rb") as lines:
        for line in lines:
            producer.produce(topic, line.rstrip(), orjson.loads(line)["id"])
    producer.flush()


def tail(address: str, topic: str, count: str) -> None:
    consumer = Consumer({"bootstrap.servers": address, "group.id": topic, "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    left = int(count)
    while left:
        messages = consumer.consume(min(left, 10_000), 0.1)
        sys.stdout.buffer.write(b"".join((message.value() or b"") + b"\n" for message in messages))
        left -= len(messages)


if __name__ == "__main__":
    address, topic, action, argument = sys.argv[1:]
    (send if action == "send" else tail)(address, topic, argument)
