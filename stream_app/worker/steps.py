"""Running a role's pipelines off the event loop, so that a slow or failing one harms nothing else."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, Protocol, TypeVar

from moodwire.errors import BadRecordError, MoodwireError
from moodwire.messages.batch import Refusal
from stream_app.kafka.reading import Fetched
from stream_app.settings.worker import MAX_CONSECUTIVE_ERRORS
from stream_app.worker.outbox import Outbox

# Long enough for the next batches of a backlog to show whether the errors go on.
_HOLD_SECONDS = 2

log = logging.getLogger("moodwire")


class HasValues(Protocol):
    @property
    def values(self) -> Sequence[bytes | None]: ...


T = TypeVar("T")
Output = TypeVar("Output", bound=HasValues)


class RoleThread:
    """The one thread in which a role does its heavy work, so its pipelines need no locks."""

    def __init__(self, name: str) -> None:
        self.busy_seconds = 0.0
        self._executor = ThreadPoolExecutor(1, name)

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        def timed() -> T:
            start = time.monotonic()
            try:
                return function(*arguments)
            finally:
                self.busy_seconds += time.monotonic() - start

        return await asyncio.get_running_loop().run_in_executor(self._executor, timed)


class Step(Generic[Output]):
    """A function of a batch, such as a pipeline or a source's translation, that is run in a role's thread.

    A message that makes it raise is found by bisection and becomes a dead letter. When that happens to
    `error_limit` messages with no output between them, the function is at fault, and the worker stops.
    Messages that the function refuses in the ordinary way never count.
    """

    def __init__(self, function: Callable[[Fetched], Output], thread: RoleThread, error_limit: int) -> None:
        self._function, self._thread, self._error_limit = function, thread, error_limit
        self._errors = 0

    async def run(self, fetched: Fetched, outbox: Outbox) -> AsyncIterator[tuple[Fetched, Output]]:
        """Give the whole batch with its output, or else each part of it that raised nothing, in order."""
        parts, failed = [fetched], False
        while parts:
            part = parts.pop()
            try:
                output = await self._thread.run(self._function, part)
            except (MemoryError, OSError):
                raise
            except Exception as error:
                failed = True
                if middle := len(part.values) // 2:
                    parts += part.part(slice(middle, None)), part.part(slice(middle))
                else:
                    await outbox.about(part).refuse([Refusal(0, self._record(error, part.topic))])
                continue
            if self._errors and any(output.values):
                self._errors = 0
            yield part, output
        if failed and self._errors:
            outbox.wait_for(self._hold_commit(fetched.topic))

    def _record(self, error: Exception, topic: str) -> str:
        """Count a message's error, and give the cause for its dead letter."""
        if not isinstance(error, BadRecordError):
            self._errors += 1
            level = logging.ERROR if self._errors == self._error_limit else logging.DEBUG
            log.log(level, "Handling a message of %s raised an error", topic, exc_info=error)
            self._check_limit(topic)
        return str(error) if isinstance(error, MoodwireError) else f"unexpected {type(error).__name__}"

    async def _hold_commit(self, topic: str) -> None:
        await asyncio.sleep(_HOLD_SECONDS)
        self._check_limit(topic)

    def _check_limit(self, topic: str) -> None:
        if 0 < self._error_limit <= self._errors:
            raise MoodwireError(
                f"{self._error_limit} messages of {topic} in a row raised an unexpected error, so the rest "
                f"stay in Kafka; to send them all to dead letters, set {MAX_CONSECUTIVE_ERRORS.name}=0"
            )
