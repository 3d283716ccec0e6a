"""User sentiment: its quality, the speed of its inference, and the role on real Kafka."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.users import inference, quality, service


def run() -> Iterator[Figure]:
    yield from quality.run()
    yield from inference.run()
    yield from service.run()
