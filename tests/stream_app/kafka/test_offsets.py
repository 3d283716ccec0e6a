import random
from itertools import pairwise

import pytest

from stream_app.kafka.offsets import OffsetTracker


@pytest.mark.parametrize("seed", range(20))
def test_the_safe_offset_is_the_start_of_the_first_unfinished_batch(seed):
    draw = random.Random(seed)
    tracker = OffsetTracker()
    bounds = sorted(draw.sample(range(1000), 12))
    unfinished = [tracker.fetch("p", start, end) for start, end in pairwise(bounds)]
    draw.shuffle(unfinished)
    while unfinished:
        assert tracker.safe() == {"p": min(unfinished)[0]}
        tracker.finish("p", *unfinished.pop())
    assert tracker.safe() == {"p": bounds[-1]}


def test_a_dropped_batch_is_not_passed_until_it_has_been_read_again():
    tracker = OffsetTracker()
    tracker.fetch("p", 0, 10)
    tracker.finish("p", *tracker.fetch("p", 10, 20))
    assert tracker.safe() == {"p": 0}
    tracker.finish("p", *tracker.fetch("p", 0, 15))
    assert tracker.safe() == {"p": 20}


def test_offsets_follow_a_log_that_lost_its_start_or_its_end():
    tracker = OffsetTracker()
    tracker.open("p", 5)
    tracker.finish("p", *tracker.fetch("p", 100, 110))
    assert tracker.to_commit() == {"p": 110}
    tracker.confirm({"p": 110})
    assert tracker.to_commit() == {}
    tracker.finish("p", *tracker.fetch("p", 0, 3))
    assert tracker.to_commit() == {"p": 3}


def test_a_batch_is_committed_only_when_the_brokers_have_taken_all_its_partitions():
    tracker = OffsetTracker()
    batch = [(name, *tracker.fetch(name, 0, 10)) for name in "pq"]
    for finished in batch:
        tracker.finish(*finished)
    assert tracker.to_commit() == tracker.to_commit() == {"p": 10, "q": 10}
    tracker.confirm({"p": 10})
    assert tracker.to_commit() == {"q": 10}
    tracker.confirm({"q": 10})
    assert tracker.to_commit() == {}
