"""All that one batch gives rise to. Its offsets are committed only when Kafka has every part of it."""

import asyncio
import copy
from collections.abc import Awaitable, Sequence

from moodwire.messages.batch import Refusal, Results
from stream_app.kafka.dead_letters import dead_letters
from stream_app.kafka.private.records import Headers
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages, Sender, Sent
from stream_app.kafka.topics import KafkaTopic


class Outbox:
    """Its methods return when the messages are queued. Places in refusals and results are in `fetched`."""

    def __init__(self, fetched: Fetched, sender: Sender, dead_letters: KafkaTopic, group: str) -> None:
        self.refusals: list[Refusal] = []
        self._fetched = fetched
        self._sender = sender
        self._dead_letters = dead_letters
        self._group = group
        self._refused: set[tuple[int, int]] = set()
        self._sent: list[Sent] = []
        self._others: list[asyncio.Future[object]] = []

    async def publish(
        self, topic: KafkaTopic, results: Results, headers: Sequence[Headers] | None = None
    ) -> Sent:
        """Send a pipeline's results by key. Its refusals, and results too large to send, are dead letters."""
        messages = Messages([key.encode() for key in results.keys], results.values, headers)
        sent = await self._sender.send(topic.name, messages)
        self._sent.append(sent)
        too_large = f"the result is larger than the max.message.bytes of {topic.name}"
        await self.refuse(
            [*results.refusals, *(Refusal(results.sources[at], too_large) for at in sent.too_large)]
        )
        return sent

    async def refuse(self, refusals: Sequence[Refusal]) -> None:
        """Send dead letters. A source's message gets one, however many of its records are refused."""
        refusals = [each for each in refusals if self._is_first_refusal(each.source)]
        if refusals:
            self.refusals += refusals
            room = self._sender.room(self._dead_letters.name)
            await self.send(self._dead_letters, dead_letters(self._fetched, refusals, self._group, room))

    async def send(self, topic: KafkaTopic, messages: Messages, partition: int | None = None) -> None:
        """Send messages of a role's own making, by key or to one partition. They must fit the Kafka topic."""
        self._sent.append((await self._sender.send(topic.name, messages, partition)).in_full())

    def wait_for(self, work: Awaitable[object]) -> None:
        """Hold the commit until this is done too. Later batches are handled meanwhile."""
        self._others.append(asyncio.ensure_future(work))

    def about(self, part: Fetched) -> "Outbox":
        """This same outbox, with places that are in a part of the batch."""
        view = copy.copy(self)
        view._fetched = part
        return view

    async def acknowledged(self) -> None:
        for sent in self._sent:
            await sent.acknowledged()
        await asyncio.gather(*self._others)

    def _is_first_refusal(self, source: int) -> bool:
        message = self._fetched.partitions[source], self._fetched.records[source].offset
        first = message not in self._refused
        self._refused.add(message)
        return first
