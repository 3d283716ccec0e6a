"""Keeping a worker that wakes from a long freeze from writing over its successor's results.

Kafka refuses such a worker's commits, but not its messages. It may hold the result of a post that the new
owner of its partition has since seen edited or deleted, and the last result for a key is the one that counts.
"""

from collections.abc import Callable, Container
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


def withhold(producer: AIOKafkaProducer, topics: Container[str], fenced: Callable[[], bool]) -> None:
    """While `fenced` holds, drop each batch for `topics` at the moment when it would first be sent.

    It is reported as delivered, so the caller must not commit it. One that has been sent before must
    go again, since it holds a sequence number.
    """
    queues = producer._message_accumulator
    drain = queues.drain_by_nodes

    def drain_unless_fenced(*arguments: Any, **options: Any) -> Any:
        if fenced():
            for target, waiting in list(queues._batches.items()):
                while target.topic in topics and waiting and not waiting[-1].retry_count:
                    batch = waiting.pop()
                    batch.drain_ready()
                    batch.done_noack()
                if not waiting:
                    del queues._batches[target]
        return drain(*arguments, **options)

    queues.drain_by_nodes = drain_unless_fenced


def rejoin(consumer: AIOKafkaConsumer) -> None:
    """Go through a rebalance, after which reading starts again from the committed offsets."""
    consumer._coordinator.request_rejoin()
