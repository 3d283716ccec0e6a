import math
import random

import pytest

from moodwire.errors import MoodwireError
from moodwire.users.table.events import Kind
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.segments import pack, unpack


def content(table):
    table.trim()
    return sorted(
        (key, time, part.names[source], part.names[target], score, kind)
        for part in table.content(100)
        for key, time, source, target, _, score, kind, _ in part.rows.tolist()
    )


def standing(table):
    """What is not a deletion, as (kind, source, target)."""
    return sorted((Kind(row[5]).name.lower(), *row[2:4]) for row in content(table) if row[5] <= Kind.LABEL)


@pytest.fixture
def table_of(as_events):
    def build(*records, **bounds):
        table = LinkTable(**bounds)
        for record in records:
            table.add(as_events(record))
        return table

    return build


def link(type="follow", source="ada", target="bob", **fields):
    return {"source": source, "target": target, "type": type, **fields}


@pytest.mark.parametrize(("window", "cap"), [(math.inf, math.inf), (80, math.inf), (math.inf, 150)])
@pytest.mark.parametrize("seed", range(4))
def test_shuffled_and_repeated_events_give_the_same_table(history, seed, window, cap):
    events, rng = history(seed), random.Random(seed)
    ordered, shuffled = LinkTable(window, cap), LinkTable(window, cap)
    for each in events:
        ordered.add(each)
    for each in rng.sample(events * 2, 2 * len(events)):
        shuffled.add(each)
        if rng.random() < 0.05:
            shuffled.trim()
            shuffled.release_names()
    # A deletion that was overruled by a link that has since aged out may be there or not, to no effect.
    start = ordered.newest - window
    spent = [row for table in (ordered, shuffled) for row in content(table) if row[1] < start]
    spent = {row for row in spent if row[5] == Kind.LINK_DELETION}
    assert set(content(shuffled)) - spent == set(content(ordered)) - spent
    assert 100 < len(ordered) == len(content(ordered)) <= cap


def test_a_table_survives_packing_into_small_segments(history):
    table, copy = LinkTable(), LinkTable()
    for each in history(0):
        table.add(each)
    table.trim()
    segments = [segment for part in table.content() for segment in pack(part, 1000)]
    for segment in segments:
        copy.add(unpack(segment))
    assert max(map(len, segments)) <= 1000
    assert content(copy) == content(table)


def test_the_first_format_stays_readable():
    segment = bytes.fromhex(
        "4d5755450100000001000000030000000e12c99dfc731718000000000000144001000000020000000000000000000100"
        "0000000000000000ed14ffad66c41b44272c9a37c1400539000000000300000006000000616461626f62"
    )
    table = LinkTable()
    table.add(unpack(segment))
    assert standing(table) == [("follow", "ada", "bob")]
    with pytest.raises(MoodwireError, match="newer Moodwire"):
        unpack(segment[:4] + b"\x02" + segment[5:])


def test_keys_stay_those_that_stored_tables_have(as_events):
    assert as_events(link()).rows["key"].tolist() == [0x181773FC9DC9120E]


def test_a_damaged_segment_is_refused_or_harmless(as_events):
    [segment] = pack(as_events(link(time=5)), 1000)
    damaged = [segment[:end] for end in range(len(segment))]
    damaged += [segment[:at] + b"\xff" + segment[at + 1 :] for at in range(8, len(segment))]
    refused = 0
    for each in damaged:
        try:
            LinkTable().add(unpack(each))
        except ValueError:
            refused += 1
    assert refused > len(segment)


def test_the_later_version_wins_and_a_deletion_wins_a_tie(table_of):
    edited = link(id=1, time=5, updated=9, target="cy"), link(id=1, time=7)
    assert standing(table_of(*edited)) == [("follow", "ada", "cy")]
    assert standing(table_of({"id": 1, "deleted": True, "time": 9}, *edited)) == []
    assert standing(table_of(link("repost", time=1), link("Retweet", time=2, deleted=True))) == []


def test_a_replayed_post_keeps_the_newer_models_score(table_of):
    post = {"id": 1, "user": "ada", "time": 5}
    old, new = post | {"score": 0.9, "edition": 1}, post | {"score": -0.5, "edition": 2}
    assert [content(table_of(*order))[0][4] for order in ((old, new), (new, old))] == [-5000, -5000]


def test_a_link_to_oneself_is_ignored(table_of):
    assert len(table_of(link(source=7, target="7"))) == 0


def test_posts_and_links_age_out_but_follows_and_labels_stay(table_of):
    label = {"user": "ada", "subject": "acme", "sentiment": "positive"}
    old = (
        link(time=1),
        link("like", time=1),
        {"id": 1, "user": "ada", "score": 1, "time": 1},
        label | {"time": 1},
    )
    table = table_of(
        *old, link("reply", time=50), link("mention", time=150), label | {"user": "cy"}, window=100
    )
    assert [kind for kind, *_ in standing(table)] == ["follow", "label", "label", "mention", "reply"]
    assert table.dropped == {"window": 2}


def test_an_old_unfollow_still_holds_off_its_replayed_follow(table_of, as_events):
    table = table_of({"id": 1, "deleted": True, "time": 2}, link("like", time=500), window=100)
    table.trim()
    table.add(as_events(link(id=1, time=1)))
    assert standing(table) == [("like", "ada", "bob")]


def test_the_cap_takes_the_oldest_and_labels_last(table_of):
    label = {"user": "ada", "subject": "acme", "sentiment": "positive", "time": 0}
    table = table_of(label, *(link(target=f"u{time}", time=time) for time in range(1, 30)), cap=3)
    assert [target for *_, target in standing(table)] == ["u28", "u29", '["acme"]']


def test_an_erased_user_leaves_no_name_and_may_come_back(table_of, as_events):
    before = [
        link(time=1),
        link(source="cy", target="ada", time=1),
        link(source="cy", time=1),
        {"id": 1, "user": "ada", "score": 1, "time": 1},
        {"user": "ada", "subject": "acme", "sentiment": "positive", "time": 1},
    ]
    table = table_of(*before, {"user": "ada", "deleted": True, "time": 5}, link("like", time=4))
    assert standing(table) == [("follow", "cy", "bob")]
    table.release_names()
    assert set(table.names.texts) == {"", "bob", "cy"}
    table.add(as_events(link(time=6)))
    assert ("follow", "ada", "bob") in standing(table)


def test_ever_new_users_do_not_grow_a_capped_table(as_events):
    table = LinkTable(cap=50)
    for time in range(2000):
        table.add(as_events(link(source=f"a{time}", target=f"b{time}", time=time)))
        table.release_names()
    assert table.names.capacity < 150
    assert len(table.rows) < 60
