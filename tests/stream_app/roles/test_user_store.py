from itertools import islice

import pytest

from moodwire.ingest.reading import from_python
from moodwire.messages.batch import Batch
from moodwire.messages.links import Link
from moodwire.users.table.events import link_events
from moodwire.users.table.link_table import LinkTable
from stream_app.roles.users.store import Segments, as_segments


class Log(dict):
    """A Kafka topic that is compacted at once."""

    def write(self, messages):
        self.update(zip(messages.keys, messages.values, strict=True))

    def add(self, source):
        links = from_python(Link, [{"source": f"u{source}", "target": "hub", "type": "follow"}])
        self.write(as_segments(link_events(links), 10_000))

    def read(self, segments=None):
        segments = segments or Segments(LinkTable())
        segments.read(Batch(list(self.values()), list(self), [0] * len(self)))
        return segments

    def live(self):
        return sum(value is not None for value in self.values())


@pytest.fixture
def log():
    log = Log()
    for number in range(600):
        log.add(number % 200)
    return log


def test_a_merge_makes_many_small_segments_few(log):
    segments = log.read()
    assert segments.merge_is_due()
    for messages in segments.merge(100_000):
        log.write(messages)
    assert log.live() == 1
    assert len(log.read().table) == 200
    assert not log.read(segments).merge_is_due()


@pytest.mark.parametrize("steps", [1, 2])
def test_two_owners_that_merge_at_once_or_stop_midway_lose_nothing(log, steps):
    old = log.read()
    log.add(1000)
    late = list(islice(old.merge(2000), steps))
    log.write(late[0])
    for messages in [*log.read().merge(2000), *late[1:]]:
        log.write(messages)
    assert len(log.read().table) == 201


def test_a_foreign_message_is_passed_over(log, caplog):
    log[b"foreign"] = b'{"text": "sent to the wrong place"}'
    assert len(log.read().table) == 200
    assert "Passing over" in caplog.text
