"""The two periods that a report compares, and the bars that it cuts time into."""

import math

import msgspec
import numpy as np

from moodwire.numerics.kernels import Doubles

_MINUTE, _HOUR, _DAY, _WEEK = 60, 3600, 86_400, 7 * 86_400
_PERIODS = _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, _DAY, _WEEK, 4 * _WEEK, 13 * _WEEK, 52 * _WEEK
_STEPS = sorted({5, 15, 3 * _HOUR, 6 * _HOUR, *_PERIODS})
_MOST_BARS = 72
_A_MONDAY = 4 * _DAY
# A few posts with stray dates, such as 1970, must not squeeze all the others into one bar.
_STRAY_SHARE = 0.005
_NEARLY_TWO = 1.9


class Periods(msgspec.Struct):
    """The latest period is the `length` seconds up to `end`. With too little history, `length` is 0.

    There are `bars` of `step` seconds, from `start` on.
    """

    start: float
    end: float
    step: int
    bars: int
    length: int
    name: str

    @classmethod
    def of(cls, times: Doubles, length: int | None) -> "Periods | None":
        """Unless a length is given, it is the longest usual one that the posts cover twice."""
        if not len(times := times[~np.isnan(times)]):
            return None
        end, first = math.floor(times.max()) + 1, float(np.quantile(times, _STRAY_SHARE, method="lower"))
        first = float(times[times >= first - (end - first)].min())
        if length is None:
            length = max((each for each in _PERIODS if _NEARLY_TWO * each <= end - first), default=0)
        else:
            first = max(first, end - 8 * length)
        step = next((each for each in _STEPS if end - first <= _MOST_BARS * each), _STEPS[-1])
        start = (max(first, end - _MOST_BARS * step) - _A_MONDAY) // step * step + _A_MONDAY
        return cls(start, end, step, math.ceil((end - start) / step), length, _in_words(length))

    def latest(self) -> tuple[float, float]:
        return self.end - self.length, self.end

    def before(self) -> tuple[float, float]:
        return self.end - 2 * self.length, self.end - self.length


def _in_words(seconds: int) -> str:
    """What follows "the last".

    >>> [_in_words(seconds) for seconds in (3600, 86_400, 7 * 86_400, 90)]
    ['hour', '24 hours', '7 days', '90 seconds']
    """
    units = {"day": _DAY, "hour": _HOUR, "minute": _MINUTE, "second": 1}
    name = "hour" if seconds == _DAY else next(name for name, unit in units.items() if seconds % unit == 0)
    return name if seconds == units[name] else f"{seconds // units[name]} {name}s"
