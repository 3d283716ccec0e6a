import random
from itertools import pairwise

import pytest

from stream_app.kafka.offsets import OffsetTracker


@pytest.mark.parametrize("seed", range(20))
def test_the_safe_offset_is_the_start_of_the_first_unfinished_batch(seed):
    draw = random.Random(seed)
    ledger = OffsetTracker()
    bounds = sorted(draw.sample(range(1000), 12))
    unfinished = [ledger.fetch("p", start, end) for start, end in pairwise(bounds)]
    draw.shuffle(unfinished)
    while unfinished:
        assert ledger.safe() == {"p": min(unfinished)[0]}
        ledger.finish("p", *unfinished.pop())
    assert ledger.safe() == {"p": bounds[-1]}


def test_a_dropped_batch_is_not_passed_until_it_has_been_read_again():
    ledger = OffsetTracker()
    ledger.fetch("p", 0, 10)
    ledger.finish("p", *ledger.fetch("p", 10, 20))
    assert ledger.safe() == {"p": 0}
    ledger.finish("p", *ledger.fetch("p", 0, 15))
    assert ledger.safe() == {"p": 20}


def test_offsets_follow_a_log_that_lost_its_start_or_its_end():
    ledger = OffsetTracker()
    ledger.open("p", 5)
    ledger.finish("p", *ledger.fetch("p", 100, 110))
    assert ledger.to_commit() == {"p": 110}
    ledger.confirm({"p": 110})
    assert ledger.to_commit() == {}
    ledger.finish("p", *ledger.fetch("p", 0, 3))
    assert ledger.to_commit() == {"p": 3}


def test_a_batch_is_committed_only_when_the_brokers_have_taken_all_its_partitions():
    ledger = OffsetTracker()
    batch = [(name, *ledger.fetch(name, 0, 10)) for name in "pq"]
    for finished in batch:
        ledger.finish(*finished)
    assert ledger.to_commit() == ledger.to_commit() == {"p": 10, "q": 10}
    ledger.confirm({"p": 10})
    assert ledger.to_commit() == {"q": 10}
    ledger.confirm({"q": 10})
    assert ledger.to_commit() == {}
