"""What a pipeline takes and gives. The worker and the file commands are two drivers over these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Batch:
    """Messages in order, as columns. A value of None is a tombstone; timestamps are Unix seconds."""

    values: Sequence[bytes | None]
    keys: Sequence[bytes | None]
    timestamps: Sequence[float]


class Refusal(NamedTuple):
    """A message that cannot be used: its place in the batch, and why. The cause never quotes a text."""

    source: int
    cause: str


class Refused(bytes):
    """An empty value that stands for a message which an earlier step could not read.

    It keeps the message's place, so its refusal comes out of any pipeline in order with the others.
    """

    cause: str

    def __new__(cls, cause: str) -> "Refused":
        value = super().__new__(cls)
        value.cause = cause
        return value


class Translation(bytes):
    """A native message made from one of another shape, in which the fields to keep are found."""

    original: bytes


@dataclass(frozen=True)
class Results:
    """A batch's results in input order, as columns.

    A value is one line of JSON, or None for a tombstone. `sources` gives the place in the batch of the
    message that each result answers.
    """

    keys: Sequence[str]
    values: Sequence[bytes | None]
    sources: Sequence[int]
    refusals: Sequence[Refusal]


Pipeline = Callable[[Batch], Results]
