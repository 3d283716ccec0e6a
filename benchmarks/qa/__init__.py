"""Q&A: quality on the test sets, and speed beside CRFsuite."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.qa import quality, speed


def run() -> Iterator[Figure]:
    yield from quality.run()
    yield from speed.run()
