"""The posts model and its file command: quality on the test sets, and speed beside the peers."""

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.posts import bias, peers, quality, speed, targets


def run() -> Iterator[Figure]:
    for name in ("starter", "fast"):
        yield from quality.english(name)
        yield from quality.customers(name)
        yield from quality.hard_cases(name)
        yield from bias.swapped_groups(name)
    yield from quality.languages()
    yield from quality.adapted()
    yield from quality.own_training()
    yield from targets.run()
    yield from peers.run()
    yield from speed.run()
