from types import SimpleNamespace

import pytest

from stream_app.kafka.reading import Fetched, Span
from stream_app.worker.amends import LastWords

SINCE = 100


def overwritten(results):
    """Each result is its stamp, its value and whether it is doubted. All have one key."""
    search = LastWords(SINCE, {b"k"})
    search.doubt(Span(0, at, at + 1) for at, (_, _, doubted) in enumerate(results) if doubted)
    records = [SimpleNamespace(key=b"k", value=value, offset=at) for at, (_, value, _) in enumerate(results)]
    search.read(Fetched([], [], [stamp for stamp, _, _ in results], "results", [0] * len(results), records))
    return search.overwritten()


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([(120, b"new", False), (101, b"old", True)], {b"k": b"new"}),
        ([(120, None, False), (101, b"old", True)], {b"k": None}),
        ([(120, None, False), (101, b"old", False), (110, b"old", True)], {b"k": None}),
        ([(101, b"old", True), (120, b"new", False)], {}),
        ([(120, b"same", False), (101, b"same", True)], {}),
        ([(99, b"old", False), (101, b"new", True)], {}),
        ([(120, b"new", False), (101, b"old", True), (130, b"new", True)], {}),
    ],
    ids=["edited", "deleted", "two late workers", "on time", "harmless", "a rightful edit", "amended"],
)
def test_a_doubted_last_word_gives_way_to_the_newest_of_the_others(results, expected):
    assert overwritten(results) == expected
