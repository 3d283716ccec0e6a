"""The fields that all inputs share, and their limits: ids, names, times and texts."""

import hashlib
import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from moodwire.errors import BadRecordError

MAX_MESSAGE_BYTES = 1024 * 1024
MAX_TEXT_LENGTH = 100_000
MAX_NAME_LENGTH = 1024

Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Id = Name | int
Time = Name | float
Markup = Literal["text", "html", "markdown"]

_encode = msgspec.json.Encoder(enc_hook=str).encode  # A library caller's text may be a subclass of str.
_BLANK_HASHER = hashlib.blake2b(digest_size=16)


class InputRecord(msgspec.Struct, kw_only=True, gc=False):
    """An input as it was given. A subclass adds its fields, and checks them in `__post_init__`."""

    id: Id | None = None
    user: Id | None = None
    time: Time | None = None
    updated: Time | None = None
    deleted: bool | None = None

    def identity(self) -> tuple[object, ...]:
        """What a missing id is a hash of."""
        raise NotImplementedError


def id_text(given: str | int) -> str:
    """An id as a string, with every digit of an integer."""
    if isinstance(given, int) and not -(2**63) <= given < 2**64:
        raise BadRecordError("an integer id is past the limit of 64 bits; send it as a string")
    return str(given)


def user_name(given: str) -> str:
    """A user's name without a leading @ or outer spaces, in Unicode's composed form (NFC).

    >>> user_name(" @Zoe\\u0301 ") == "Zo\\u00e9"
    True
    """
    name = given.strip()
    while name[:1] == "@":
        name = name[1:].lstrip()
    return unicodedata.normalize("NFC", name) or given


def hashed_id(identity: tuple[object, ...]) -> str:
    hasher = _BLANK_HASHER.copy()  # This is quicker than making one.
    hasher.update(_encode(identity))
    return hasher.hexdigest()


def unix_seconds(given: str | float) -> float:
    """Read ISO 8601 (UTC if no zone is named), or Unix seconds, milliseconds or microseconds.

    >>> unix_seconds("2027-01-02T10:00:00+01:00") == unix_seconds(1798880400000) == 1798880400
    True
    """
    try:
        # Eight digits are a date, 20270102. More are a number, though `fromisoformat` would take some.
        if isinstance(given, str) and not (len(given) > 8 and given[4] != "-" and _is_number(given)):
            moment = datetime.fromisoformat(given)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(given)
            # As seconds 1e11 is the year 5138, and as milliseconds 1973, so the size tells the unit.
            seconds /= 1 if abs(seconds) < 1e11 else 1e3 if abs(seconds) < 1e14 else 1e6
    except ValueError:
        raise BadRecordError("a time is neither ISO 8601 nor a Unix time") from None
    if seconds < _YEAR_ONE:
        raise BadRecordError("a time lies before the year 1")
    return seconds


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdigit()


_YEAR_ONE = datetime(1, 1, 1, tzinfo=UTC).timestamp()
