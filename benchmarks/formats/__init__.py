"""What other shapes and types of file cost, and what large or awkward input costs."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.formats import files, limits, translation


def run() -> Iterator[Figure]:
    yield from translation.run()
    yield from limits.run()
    yield from files.run()
