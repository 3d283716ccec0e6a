"""Hooks in the fetch loop of a consumer that is in a group."""

from collections.abc import Callable
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import OffsetResetStrategy

_FULL_BYTES = 256 * 1024


def linger(consumer: AIOKafkaConsumer, milliseconds: int) -> None:
    """Have the broker gather a steady flow into batches, since a batch costs as much as 200 posts do.

    A fetch that follows messages waits so long for more. One that follows none takes the first at once.
    aiokafka's own wait is fixed, so it would either delay every first message or poll hard while idle.
    """
    fetcher = consumer._fetcher
    fetch, at_once = fetcher._proc_fetch_request, (fetcher._fetch_min_bytes, fetcher._fetch_max_wait_ms)

    async def fetch_and_choose(*request: Any) -> bool:
        arrived: bool = await fetch(*request)
        fetcher._fetch_min_bytes, fetcher._fetch_max_wait_ms = (
            (_FULL_BYTES, milliseconds) if arrived else at_once
        )
        return arrived

    if milliseconds:
        fetcher._proc_fetch_request = fetch_and_choose


def resume_at_oldest(consumer: AIOKafkaConsumer, moved: Callable[[TopicPartition, int, int], None]) -> None:
    """When a position is no longer in its partition, go on from the oldest message, and report both offsets.

    aiokafka would say nothing, and with `auto_offset_reset=latest` it would skip all that is left.
    """
    fetcher = consumer._fetcher
    fetch = fetcher._proc_fetch_request

    async def fetch_and_reset(assignment: Any, node: int, request: Any) -> bool:
        arrived: bool = await fetch(assignment, node, request)
        for topic, partitions in request.topics if assignment.active else ():
            for number, offset, _ in partitions:
                state = assignment.state_value(partition := TopicPartition(topic, number))
                if not state.awaiting_reset:
                    continue
                state.await_reset(OffsetResetStrategy.EARLIEST)
                await fetcher._update_fetch_positions(assignment, node, [partition])
                if state.awaiting_reset:
                    state.reset_to(offset)  # The broker did not answer, so the next fetch starts this over.
                elif assignment.active:
                    moved(partition, offset, state.position)
        return arrived

    fetcher._proc_fetch_request = fetch_and_reset


def raise_group_error(consumer: AIOKafkaConsumer) -> None:
    """Raise the error, if any, that has stopped a consumer from taking part in its group."""
    consumer._coordinator.check_errors()
