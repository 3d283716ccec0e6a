"""The posts model and its file command: quality on the test sets, and speed beside the peers."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.posts import quality, speed


def run() -> Iterator[Figure]:
    yield from quality.starter()
    yield from quality.hard_cases()
    yield from quality.own_training()
    yield from speed.command()
    yield from speed.library()
    yield from speed.sampling()
