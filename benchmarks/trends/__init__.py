"""Trends: whether the alerts find real and planted events and nothing else, and what the role costs."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.trends import quality, service


def run() -> Iterator[Figure]:
    yield from quality.run()
    yield from service.run()
