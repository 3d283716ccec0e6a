"""Every Kafka client is made here, from one set of connection arguments."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    NodeNotReadyError,
    RequestTimedOutError,
    TopicAuthorizationFailedError,
)

from moodwire.errors import MoodwireError
from stream_app.kafka.diagnosis import why_unusable
from stream_app.kafka.private.clients import Admin
from stream_app.kafka.private.records import InPieces
from stream_app.kafka.security import security_arguments
from stream_app.settings import Settings
from stream_app.settings.kafka import (
    BOOTSTRAP_SERVERS,
    COMPRESSION_TYPE,
    CONNECTIONS_MAX_IDLE_MS,
    REQUEST_TIMEOUT_MS,
)

BATCH_BYTES = 1_000_000
"""The most that a request of several messages holds. It is under Kafka's and Event Hubs' limits."""

FETCH_BYTES = 1024 * 1024
"""The most that one fetch takes from a partition, unless its first message is larger."""

_CONNECT_SECONDS = 15
_STOP_SECONDS = 3

# Or Python would print aiokafka's line for each failed attempt, beside the one that `explain` gives.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


def connection_arguments(settings: Settings) -> dict[str, Any]:
    """What every client needs to reach the cluster."""
    return {
        "bootstrap_servers": list(settings[BOOTSTRAP_SERVERS]),
        "client_id": "moodwire",
        "request_timeout_ms": settings[REQUEST_TIMEOUT_MS],
        "connections_max_idle_ms": settings[CONNECTIONS_MAX_IDLE_MS],
        **security_arguments(settings),
    }


def new_admin(settings: Settings) -> Admin:
    return Admin(**connection_arguments(settings))


def new_producer(settings: Settings) -> AIOKafkaProducer:
    """A producer that waits for all replicas, and retries for as long as the broker is away."""
    codec = settings[COMPRESSION_TYPE]
    return AIOKafkaProducer(
        **connection_arguments(settings),
        enable_idempotence=True,
        compression_type=None if codec == "none" else codec,
        max_batch_size=BATCH_BYTES,
        max_request_size=4 * BATCH_BYTES,
    )


def new_consumer(settings: Settings, **options: Any) -> AIOKafkaConsumer:
    """A consumer of committed messages, for `reading.take`. It commits nothing by itself."""
    return AIOKafkaConsumer(
        **connection_arguments(settings),
        value_deserializer=InPieces(),
        isolation_level="read_committed",
        enable_auto_commit=False,
        max_partition_fetch_bytes=FETCH_BYTES,
        fetch_max_bytes=8 * FETCH_BYTES,
        # When it looks up where to start, aiokafka goes on asking a former leader until this is up.
        metadata_max_age_ms=10_000,
        **options,
    )


@asynccontextmanager
async def connected(client: Any, settings: Settings) -> AsyncIterator[Any]:
    """Start a client, and stop it after the block. Kafka's errors leave the block as one clear line."""
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            await client.start()
        yield client
    except (KafkaError, TimeoutError) as error:
        raise await explain(error, settings) from None
    finally:
        # A producer would wait for ever to flush to a broker that has gone.
        with suppress(TimeoutError):
            stopping = client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop()
            await asyncio.wait_for(stopping, _STOP_SECONDS)


async def explain(error: Exception, settings: Settings) -> MoodwireError:
    address = ",".join(settings[BOOTSTRAP_SERVERS])
    if isinstance(error, GroupAuthorizationFailedError | TopicAuthorizationFailedError):
        return MoodwireError(f"the ACLs of Kafka at {address} must allow us Read: {error}")
    if not isinstance(error, NodeNotReadyError | KafkaConnectionError | RequestTimedOutError | TimeoutError):
        return MoodwireError(f"Kafka at {address} answered {error}")
    if cause := await why_unusable(connection_arguments(settings)):
        return MoodwireError(f"cannot use Kafka at {address}: {cause}")
    if isinstance(error, NodeNotReadyError):
        return MoodwireError(
            f"cannot reach the brokers that Kafka at {address} names in advertised.listeners"
        )
    return MoodwireError(
        f"cannot reach Kafka at {address}; check {BOOTSTRAP_SERVERS.flag}, or run `moodwire broker`"
    )
