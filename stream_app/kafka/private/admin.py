"""An admin client that works while one of the brokers is lost."""

from contextlib import suppress
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, NodeNotReadyError


class Admin(AIOKafkaAdminClient):  # type: ignore[misc]
    """aiokafka's asks one broker at random, and the cluster goes on listing a dead one for a while."""

    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        if node_id is None:
            for broker in self._client.cluster.brokers():
                with suppress(NodeNotReadyError, KafkaConnectionError):
                    return await self._client.send(broker.nodeId, request)
        return await super()._send_request(request, node_id)
