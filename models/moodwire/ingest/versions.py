"""The one rule that says which of two records with the same id is the newer.

The later version wins. On a tie a deletion wins, and then the record whose content has the higher hash, so
the order of arrival never decides. In code, that is the order of the pair `(version, tiebreak)`.
"""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from xxhash import xxh3_64_intdigest

DELETION = 2**32 - 1
"""The tiebreak of a deletion. Any other is below 2**31."""


class Versioned(Protocol):
    id: str
    version: float
    tiebreak: int


V = TypeVar("V", bound=Versioned)


def tiebreak_of(content: bytes) -> int:
    """The tiebreak of a record that is not a deletion."""
    return xxh3_64_intdigest(content) >> 33


def precedence(record: Versioned) -> tuple[float, int]:
    return record.version, record.tiebreak


def latest(records: Iterable[V]) -> list[V]:
    """The newest version of each id, without those that were deleted."""
    winners: dict[str, V] = {}
    for record in records:
        rival = winners.setdefault(record.id, record)
        if rival is not record and precedence(record) > precedence(rival):
            winners[record.id] = record
    return [record for record in winners.values() if record.tiebreak != DELETION]
