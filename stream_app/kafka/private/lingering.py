"""Having the broker gather a trickle into batches, since a batch costs as much as two hundred posts do.

aiokafka's wait is fixed, so it would either delay every first message or poll without end while idle.
"""

from typing import Any

from aiokafka import AIOKafkaConsumer

_FULL_BYTES = 256 * 1024


def linger(consumer: AIOKafkaConsumer, milliseconds: int) -> None:
    """A fetch that follows messages waits so long for more. One that follows none takes the first at once."""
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
