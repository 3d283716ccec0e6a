"""Adapting, the gate, stable topics, the cost of a retraining, and serving through one."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.training import quality, service, topics


def run() -> Iterator[Figure]:
    yield from quality.curve()
    yield from quality.gate()
    yield from quality.topics()
    yield from topics.fit()
    yield from quality.languages()
    yield from quality.suggestions()
    yield from service.cost()
    yield from service.swap()
