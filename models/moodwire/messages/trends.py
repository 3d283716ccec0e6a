"""A subject's window of time, and an alert."""

import re
from datetime import datetime, timedelta
from typing import Literal

import msgspec

from moodwire.errors import UsageError

AlertKind = Literal["volume", "negative", "phrase"]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_LONGEST_WINDOW = 31 * 86_400


class Trend(msgspec.Struct, gc=False):
    """One subject in one window of the posts' own time."""

    subject: str
    start: datetime
    end: datetime
    posts: int
    users: int
    negative: int
    neutral: int
    positive: int
    net: float
    emotions: dict[str, int]
    phrases: list[str]


class Alert(msgspec.Struct, gc=False):
    """Something unusual in a subject's posts, as it stood when it was first noticed."""

    id: str
    subject: str
    kind: AlertKind
    start: datetime
    end: datetime
    posts: int
    expected: float
    phrases: list[str]
    examples: list[str]
    summary: str


def trend_key(subject: str, start: datetime) -> bytes:
    """The key of a window's message."""
    return msgspec.json.encode((subject, start))


def seconds_in(duration: str) -> int | None:
    """The length of a duration such as 90s, 15m, 1h, 2d or 1w, or None if it is not one."""
    given = re.fullmatch(r"([0-9]{1,9}) ?([smhdw])", duration.strip().lower())
    return int(given[1]) * _UNITS[given[2]] if given else None


def window_seconds(window: str | timedelta) -> int:
    """A window's length.

    >>> window_seconds("15m")
    900
    """
    seconds = window.total_seconds() if isinstance(window, timedelta) else seconds_in(str(window))
    if not seconds or not 60 <= seconds <= _LONGEST_WINDOW or seconds % 60:
        raise UsageError(f"a window is whole minutes up to 31 days, such as 15m, 1h or 1d, and not {window}")
    return int(seconds)
