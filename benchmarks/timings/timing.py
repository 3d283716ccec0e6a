"""One row of the page."""

from typing import NamedTuple

HEADER = "Work", "Moodwire", "The peer", "Times as fast", "The floor", "Times the floor"


class Timing(NamedTuple):
    """CPU seconds, for the whole work or for each item. `clock` is how long Moodwire's user waits."""

    work: str
    ours: float
    peer: float | None = None
    floor: float | None = None
    clock: float | None = None

    def cells(self) -> list[str | None]:
        ours = _duration(self.ours) + (f" ({_duration(self.clock)})" if self.clock else "")
        peer = (_duration(self.peer), _ratio(self.peer / self.ours)) if self.peer else (None, None)
        floor = (_duration(self.floor), _ratio(self.ours / self.floor)) if self.floor else (None, None)
        return [self.work, ours, *peer, *floor]


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def _ratio(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):g}"
