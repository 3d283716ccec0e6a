import base64
import json
from itertools import islice
from pathlib import Path

import pytest

from benchmarks.users.crowd import Crowd
from moodwire.ingest.reading import from_python
from moodwire.messages.batch import Batch
from moodwire.messages.links import Link
from moodwire.users.inference.community import Community
from moodwire.users.table.events import link_events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.share import SubjectShare
from stream_app.roles import RUNNING_ROLES
from stream_app.roles.users import memory
from stream_app.roles.users.store import StoredSegments, as_segments
from stream_app.settings import Settings


class Log(dict):
    """A Kafka topic that is compacted at once."""

    def write(self, messages):
        self.update(zip(messages.keys, messages.values, strict=True))

    def add(self, source):
        links = from_python(Link, [{"source": f"u{source}", "target": "hub", "type": "follow"}])
        self.write(as_segments(link_events(links), 10_000))

    def read(self, segments=None):
        segments = segments or StoredSegments(LinkTable())
        segments.recover(Batch(list(self.values()), list(self), [2e9] * len(self)))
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


def test_old_segments_stay_until_every_owner_has_written_its_posts_anew():
    log = Log()
    for events in Crowd(1000, subjects=8).table(links=50, posts=10, labels=1):
        log.write(as_segments(events, 10_000))
    old, rows = set(log), len(log.read().table)
    first, second = (
        log.read(StoredSegments(LinkTable(share=SubjectShare(frozenset({each}), 2)))) for each in (0, 1)
    )

    def tell(owner):
        community = Community(owner.table)
        community.update()
        log.write(owner.summaries.changes(community.summaries()))
        return log.read(first), log.read(second)

    assert not second.merge_is_due()
    merge = first.merge(10_000)
    for messages in islice(merge, 5):
        log.write(messages)
        tell(first), tell(second)
    assert all(log[key] for key in old)
    assert second.merge_is_due()
    for messages in second.merge(10_000):
        log.write(messages)
    tell(second)
    log.write(next(merge))
    assert not any(log[key] for key in old)
    assert not second.merge_is_due()
    assert len(log.read().table) == rows > len(first.table)


def test_a_foreign_message_is_passed_over(log, caplog):
    log[b"foreign"] = b'{"text": "sent to the wrong place"}'
    log[b"summary-0"] = b"\xc1"
    assert len(log.read().table) == 200
    assert "Passing over" in caplog.text


def test_a_table_from_before_the_memory_bound_stays_whole_if_the_machine_could_hold_it():
    stored = json.loads((Path(__file__).parents[2] / "moodwire/users/table-0.2.0.json").read_text())
    log = Log({b"%d" % key: base64.b64decode(each) for key, each in enumerate(stored["ordinary"])})
    whole = len(log.read().table)

    def opened(most_inherited):
        segments = log.read(StoredSegments(LinkTable(max_bytes=2000), most_inherited))
        segments.table.trim()
        return segments

    assert len(opened(5000).table) < whole / 2
    for messages in opened(10**6).merge(100_000):
        log.write(messages)
    assert len(opened(10**6).table) == whole
    for number in range(500):
        log.add(f"new{number}")
    assert len(opened(10**6).table) < whole


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "2000000"}),
        ("0::/pod/worker", {"pod/memory.max": "2000000", "pod/worker/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": "2000000"}),
        (
            "4:blkio,memory:/a",
            {"memory/a/memory.limit_in_bytes": "2000000", "memory/memory.limit_in_bytes": str(2**63)},
        ),
    ],
)
def test_finds_the_containers_memory_limit(tmp_path, groups, files):
    assert memory.memory_limit(tmp_path) > 10**8
    paths = {f"sys/fs/cgroup/{path}": text for path, text in files.items()} | {"proc/self/cgroup": groups}
    for path, text in paths.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text + "\n")
    assert memory.memory_limit(tmp_path) == 2_000_000


def test_the_table_leaves_memory_for_the_workers_other_roles(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2e9)
    assert (
        memory.table_memory(Settings())
        < 0.4e9
        < 0.9e9
        < memory.table_memory(Settings({RUNNING_ROLES: ("users",)}))
    )
