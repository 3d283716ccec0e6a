"""Q&A: quality on the test sets, and speed beside roberta-base and CRFsuite."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.qa import encoder, quality, speed


def run() -> Iterator[Figure]:
    yield from quality.run()
    yield from encoder.run()
    yield from speed.run()
