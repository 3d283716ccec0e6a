"""The two periods that a report compares, and the bars that it cuts time into."""

import math

import msgspec
import numpy as np

from moodwire.numerics.kernels import Doubles

_MINUTE, _HOUR, _DAY, _WEEK = 60, 3600, 86_400, 7 * 86_400
_PERIODS = _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, _DAY, _WEEK, 4 * _WEEK, 13 * _WEEK, 52 * _WEEK
_STEPS = sorted({5, 15, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR, *_PERIODS})
_MOST_BARS, _FEWEST_POINTS, _POSTS_OF_A_POINT = 72, 10, 50
_A_MONDAY = 4 * _DAY
# A few posts with stray dates, such as 1970, must not squeeze all the others into one bar.
_STRAY_SHARE, _FEWEST_WITH_STRAYS = 0.005, 20
_NEARLY_TWO, _PERIODS_IN_VIEW = 1.9, 8


class Periods(msgspec.Struct):
    """The posts lie from `first` to `end`, and the latest period is the `length` seconds up to `end`.

    With too little history, `length` is 0. The bars begin at `start`, and each takes `step` seconds.
    """

    first: float
    start: float
    end: float
    step: int
    length: int
    name: str

    @classmethod
    def of(cls, times: Doubles, length: int | None) -> "Periods | None":
        """Unless a length is given, it is the longest usual one that the posts cover twice."""
        if not len(times := _without_strays(times[~np.isnan(times)])):
            return None
        first, end = math.floor(times.min()), math.floor(times.max()) + 1
        if length is None:
            length = max((each for each in _PERIODS if _NEARLY_TWO * each <= end - first), default=0)
        else:
            first = max(first, end - _PERIODS_IN_VIEW * length)
        step = next((each for each in _STEPS if end - first <= _MOST_BARS * each), _STEPS[-1])
        first = max(first, end - _MOST_BARS * step)
        return cls(first, _rounded_down(first, step), end, step, length, _in_words(length))

    def bar_starts(self, step: int) -> range:
        return range(_rounded_down(self.start, step), math.ceil(self.end), step)

    def step_for_shares(self, times: Doubles) -> int:
        """The share of a handful of posts is mostly chance, so a quiet subject's chart has fewer points."""
        seconds = self.end - self.start
        steps = [self.step, *(each for each in _STEPS if self.step < each <= seconds / _FEWEST_POINTS)]
        for step in steps:
            starts = self.bar_starts(step)
            if np.median(np.histogram(times, [*starts, starts[-1] + step])[0]) >= _POSTS_OF_A_POINT:
                break
        return step

    def latest(self) -> tuple[float, float]:
        return self.end - self.length, self.end

    def before(self) -> tuple[float, float]:
        return self.end - 2 * self.length, self.end - self.length


def _without_strays(times: Doubles) -> Doubles:
    """Leave out the earliest and latest few, if they are further from the rest than those are wide."""
    if len(times) < _FEWEST_WITH_STRAYS:
        return times
    few = math.ceil(_STRAY_SHARE * len(times))
    first, last = map(float, np.sort(times)[[few, -1 - few]])
    reach = max(last - first, _DAY)
    return times[(times >= first - reach) & (times <= last + reach)]


def _rounded_down(time: float, step: int) -> int:
    return int((time - _A_MONDAY) // step * step + _A_MONDAY)


def _in_words(seconds: int) -> str:
    """What follows "the last".

    >>> [_in_words(seconds) for seconds in (3600, 86_400, 7 * 86_400, 90)]
    ['hour', '24 hours', '7 days', '90 seconds']
    """
    units = {"day": _DAY, "hour": _HOUR, "minute": _MINUTE, "second": 1}
    name = "hour" if seconds == _DAY else next(name for name, unit in units.items() if seconds % unit == 0)
    return name if seconds == units[name] else f"{seconds // units[name]} {name}s"
