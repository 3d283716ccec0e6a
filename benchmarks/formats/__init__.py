"""What other shapes of message cost, and what large or awkward input costs."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.formats import limits, translation


def run() -> Iterator[Figure]:
    yield from translation.run()
    yield from limits.run()
