"""The messages that one batch causes. The batch is committed only when Kafka has all of them."""

import asyncio
import copy
from collections.abc import Awaitable, Sequence

from moodwire.messages.batch import Refusal, Results
from stream_app.kafka.dead_letters import dead_letters
from stream_app.kafka.private.records import Headers
from stream_app.kafka.reading import Fetched
from stream_app.kafka.sending import Messages, Sender, Sent
from stream_app.kafka.topics import KafkaTopic
from stream_app.throttled_log import ThrottledLog
from stream_app.worker.metrics import OVERSIZE

_warnings = ThrottledLog()


class Outbox:
    """Its methods return when the messages are queued. Places in refusals and results are in `fetched`."""

    def __init__(
        self, fetched: Fetched, sender: Sender, dead_letters: str, group: str, letters_need_keys: bool
    ) -> None:
        self.refusals: list[Refusal] = []
        self._fetched = fetched
        self._sender = sender
        self.dead_letters = dead_letters
        self._letters_need_keys = letters_need_keys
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
            room = self._sender.room(self.dead_letters)
            letters = dead_letters(self._fetched, refusals, self._group, room, self._letters_need_keys)
            await self.send(KafkaTopic(self.dead_letters), letters)

    async def send(self, topic: KafkaTopic, messages: Messages, partition: int | None = None) -> None:
        """Send messages of a role's own, by key or to one partition.

        One that is too large is dropped, logged and counted. Stopping would not help: it would be made again.
        """
        self._sent.append(sent := await self._sender.send(topic.name, messages, partition))
        if sent.too_large:
            OVERSIZE.labels(topic.name).inc(len(sent.too_large))
            words = "Dropped a message of %d bytes for %s; raise that Kafka topic's max.message.bytes"
            _warnings.warning(words, messages.sizes[sent.too_large[0]], topic.name, key=topic.name)

    def wait_for(self, work: Awaitable[object]) -> None:
        """Hold the commit until this is done too. Later batches are handled meanwhile."""
        self._others.append(future := asyncio.ensure_future(work))
        # If the batch fails first, nothing awaits this, and asyncio would log its error as well.
        future.add_done_callback(lambda done: done.cancelled() or done.exception())

    def about(self, part: Fetched) -> "Outbox":
        """This same outbox, with places that are in a part of the batch."""
        view = copy.copy(self)
        view._fetched = part
        return view

    async def acknowledged(self) -> None:
        """Wait until Kafka has all that was sent so far."""
        for sent in self._sent:
            await sent.acknowledged()

    async def settled(self) -> None:
        """Wait for all that holds the commit, and for whatever that has sent."""
        await asyncio.gather(*self._others)
        await self.acknowledged()

    def _is_first_refusal(self, source: int) -> bool:
        message = self._fetched.partitions[source], self._fetched.records[source].offset
        first = message not in self._refused
        self._refused.add(message)
        return first
