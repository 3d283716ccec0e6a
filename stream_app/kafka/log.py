"""Following an internal Kafka topic of one partition, at no cost between one look and the next."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NoReturn

from aiokafka import AIOKafkaConsumer, TopicPartition

from moodwire.errors import MoodwireError
from stream_app.kafka.private.records import Record
from stream_app.kafka.reading import reader, take
from stream_app.printable import printable
from stream_app.settings import Settings

_RETRY_SECONDS = 2

log = logging.getLogger("moodwire")


@dataclass(frozen=True)
class Log:
    consumer: AIOKafkaConsumer
    source: TopicPartition

    async def end(self) -> int:
        return int((await self.consumer.end_offsets([self.source]))[self.source])

    async def position(self) -> int:
        return int(await self.consumer.position(self.source))

    def seek(self, offset: int) -> None:
        self.consumer.seek(self.source, offset)

    async def news(self) -> AsyncGenerator[list[Record]]:
        """All that was written between the last look and now."""
        end = await self.end()
        try:
            while await self.position() < end:
                self.consumer.resume(self.source)
                for fetched in await take(self.consumer, [self.source], 1):
                    yield list(fetched.records)
        finally:
            self.consumer.pause(self.source)


@asynccontextmanager
async def open_log(settings: Settings, topic: str) -> AsyncIterator[Log]:
    """From its start."""
    async with reader(settings, topic, [0], from_start=True) as consumer:
        consumer.pause(*consumer.assignment())
        yield Log(consumer, TopicPartition(topic, 0))


async def persist(what: str, work: Callable[[], Awaitable[None]]) -> NoReturn:
    """Begin the work anew whenever Kafka fails it. Serving goes on meanwhile, so it is no reason to stop."""
    reported = ""
    while True:
        try:
            await work()
        except MoodwireError as error:
            if str(error) != reported:
                reported = str(error)
                log.warning("%s is held up: %s", what, printable(reported))
            await asyncio.sleep(_RETRY_SECONDS)
