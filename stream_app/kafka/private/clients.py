"""Corrections to aiokafka's clients, which could otherwise hang, lose their place or create Kafka topics."""

import asyncio
from collections import Counter
from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition, client, conn, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer import consumer, group_coordinator
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.metadata import MetadataRequest

# The most that a produce request adds for a partition: its Kafka topic's name, and a few numbers.
_PARTITION_OVERHEAD = 300


class _Connection(conn.AIOKafkaConnection):  # type: ignore[misc]
    """Closes itself when a request goes unanswered, so that the client opens a new connection.

    aiokafka does that only if the caller is still waiting, and never for a metadata request. So it would go
    on using a half-open connection, whose bytes a firewall or a load balancer drops.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._deadlines: dict[int, asyncio.TimerHandle] = {}
        super().__init__(*arguments, **options)

    def send(self, request: Any, expect_response: bool = True) -> Any:
        response = super().send(request, expect_response)
        if expect_response:
            self._deadlines[self._correlation_id] = self._loop.call_later(self._request_timeout, self._abort)
        return response

    def close(self, reason: Any = None, exc: Any = None) -> Any:
        while self._deadlines:
            self._deadlines.popitem()[1].cancel()
        return super().close(reason, exc)

    def _handle_frame(self, resp: bytes) -> None:
        if deadline := self._deadlines.pop(self._requests[0][0], None):
            deadline.cancel()
        super()._handle_frame(resp)

    def _abort(self) -> None:
        transport = self._writer.transport
        self.close(conn.CloseReason.CONNECTION_TIMEOUT)
        transport.abort()  # Closing alone would wait until the unsent bytes have gone.


class _Coordinator(group_coordinator.GroupCoordinator):  # type: ignore[misc]
    """Raises the error in an answer about a group's committed offsets.

    aiokafka looks only for an error of each partition. So when the coordinator has moved or is still loading,
    it would conclude that nothing was committed, and repeat or skip all that the Kafka topic holds.
    """

    async def _send_req(self, request: Any) -> Any:
        response = await super()._send_req(request)
        if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
            self.coordinator_dead()
            raise errors.for_code(code)(self.group_id)
        return response


conn.AIOKafkaConnection = _Connection
consumer.GroupCoordinator = _Coordinator
# Kafka's protocol says to try again after these two, which follow a broker's restart.
errors.GroupLoadInProgressError.retriable = errors.GroupCoordinatorNotAvailableError.retriable = True

metadata_request = partial(MetadataRequest, allow_auto_topic_creation=False)
"""aiokafka's own would have the brokers create a deleted Kafka topic again, with their default settings."""
client.MetadataRequest = metadata_request


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    """Tries each broker. aiokafka's asks one at random, and the cluster lists a dead one for a while."""

    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        if node_id is None:
            for broker in self._client.cluster.brokers():
                with suppress(errors.NodeNotReadyError, errors.KafkaConnectionError):
                    return await self._client.send(broker.nodeId, request)
        return await super()._send_request(request, node_id)

    async def topic_errors(self, names: Set[str]) -> dict[str, int]:
        """Kafka's error code for each of these Kafka topics, which is 0 if all is well."""
        response = await self._send_request(metadata_request(list(names)))
        return {name: code for code, name, *_ in response.topics}

    def broker_ids(self) -> list[int]:
        return [broker.nodeId for broker in self._client.cluster.brokers()]


def limit_requests(producer: AIOKafkaProducer, most_bytes: Callable[[], int]) -> None:
    """Keep each produce request within `most_bytes`, unless it holds just one batch.

    aiokafka puts a batch of every partition into one request, whatever its `max_request_size`. A broker
    hangs up on a request that is too large, and aiokafka then sends the same one again.
    """
    accumulator = producer._message_accumulator
    drain = accumulator.drain_by_nodes

    def drain_some(ignore_nodes: Set[int], muted_partitions: Set[TopicPartition] = frozenset()) -> Any:
        sizes: Counter[int] = Counter()
        waiting, most = set(muted_partitions), most_bytes()
        for partition, batches in accumulator._batches.items():
            leader = accumulator._cluster.leader_for_partition(partition)
            if partition not in waiting and leader not in (None, -1):
                size = batches[0]._builder.size() + _PARTITION_OVERHEAD
                if sizes[leader] and sizes[leader] + size > most:
                    waiting.add(partition)
                else:
                    sizes[leader] += size
        return drain(ignore_nodes, waiting)

    accumulator.drain_by_nodes = drain_some
