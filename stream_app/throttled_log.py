"""Warnings that are not repeated too often, so that a flood of bad messages is no flood of log lines."""

import logging
import math
import time
from collections.abc import Hashable

log = logging.getLogger("moodwire")


class ThrottledLog:
    """Logs each kind of warning at most once in `seconds`."""

    def __init__(self, seconds: float = 600) -> None:
        self._seconds = seconds
        self._logged_at: dict[Hashable, float] = {}

    def warning(self, message: str, *arguments: object, key: Hashable = None) -> None:
        """Warnings are of one kind if they share `message` and `key`. Keys must come from a small set."""
        now = time.monotonic()
        if now - self._logged_at.get((message, key), -math.inf) >= self._seconds:
            self._logged_at[message, key] = now
            log.warning(message, *arguments)
