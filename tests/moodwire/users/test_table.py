import base64
import json
import math
import random
import time
from pathlib import Path

import pytest

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import from_python
from moodwire.ingest.versions import latest
from moodwire.messages.links import Link
from moodwire.users.model import UserGraph
from moodwire.users.table.events import EventKind, link_events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.segments import pack, unpack


def content(table):
    table.trim()
    return sorted(
        (key, version, part.names[source], part.names[target], score, kind)
        for part in table.content(100)
        for key, version, source, target, _, _, score, kind, _ in part.rows.tolist()
    )


def standing(table):
    """What is not a deletion, as (kind, source, target)."""
    return sorted(
        (EventKind(row[5]).name.lower(), *row[2:4]) for row in content(table) if row[5] <= EventKind.LABEL
    )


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
    spent = {row for row in spent if row[5] == EventKind.LINK_DELETION}
    assert set(content(shuffled)) - spent == set(content(ordered)) - spent
    assert 100 < len(ordered) == len(content(ordered)) <= cap


def test_a_table_survives_packing_into_small_segments(history):
    table, copy = LinkTable(), LinkTable()
    for each in history(0):
        table.add(each)
    table.trim()
    segments = [segment for part in table.content() for segment in pack(part, 1000)]
    for segment in segments:
        copy.add(unpack(segment, 0))
    assert max(map(len, segments)) <= 1000
    assert content(copy) == content(table)


def test_the_first_format_stays_readable():
    segment = bytes.fromhex(
        "4d5755450100000001000000030000000e12c99dfc731718000000000000144001000000020000000000000000000100"
        "0000000000000000ed14ffad66c41b44272c9a37c1400539000000000300000006000000616461626f62"
    )
    table = LinkTable()
    table.add(unpack(segment, 9))
    assert standing(table) == [("follow", "ada", "bob")]
    with pytest.raises(MoodwireError, match="newer Moodwire"):
        unpack(segment[:4] + b"\x03" + segment[5:], 9)


def test_keys_stay_those_that_stored_tables_have(as_events):
    assert as_events(link()).rows["key"].tolist() == [0x181773FC9DC9120E]


def test_a_damaged_segment_is_refused_or_harmless(as_events):
    [segment] = pack(as_events(link(time=5)), 1000)
    damaged = [segment[:end] for end in range(len(segment))]
    damaged += [segment[:at] + b"\xff" + segment[at + 1 :] for at in range(8, len(segment))]
    refused = 0
    for each in damaged:
        try:
            LinkTable().add(unpack(each, 0))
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
    old, new = post | {"score": 0.9, "model_time": 1}, post | {"score": -0.5, "model_time": 2}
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
    table = table_of(label, *(link(target=f"u{at}", time=at) for at in range(1, 30)), cap=3)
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
    for at in range(2000):
        table.add(as_events(link(source=f"a{at}", target=f"b{at}", time=at)))
        if table.is_overfull:
            table.trim()
            table.release_names()
    assert table.names.capacity < 150
    assert len(table.rows) < 60


def test_rival_versions_are_settled_by_the_common_rule():
    for seed in range(20):
        rivals = from_python(Link, [link(id=1, time=5, target=f"u{seed}-{each}") for each in range(4)])
        table = LinkTable()
        table.add(link_events(rivals))
        assert standing(table) == [("follow", "ada", latest(rivals)[0].record.target)]


def test_a_deletion_does_not_move_the_window(table_of):
    deletions = {"id": 9, "deleted": True}, {"id": 9, "score": 0, "deleted": True}
    assert standing(table_of(link("like", time=1), *deletions, window=100)) == [("like", "ada", "bob")]


def test_the_window_never_ends_in_the_future(table_of, as_events):
    table, ahead = table_of(link("like"), window=100), as_events(link("reply"))
    ahead.rows["time"] += 365 * 86_400
    table.add(ahead)
    assert len(standing(table)) == 2


def test_a_table_keeps_within_its_memory_and_drops_erasures_last(table_of):
    links = (link(source=f"a{at}", target="b" * at, time=at) for at in range(2, 500))
    table = table_of({"user": "ada", "deleted": True, "time": 1}, *links, max_bytes=50_000)
    kept = content(table)
    table.release_names()
    assert 45_000 < table.size <= 50_000
    assert sorted(row[1] for row in kept) == [1, *range(501 - len(kept), 500)]
    assert table.dropped["memory"] == 499 - len(kept)


def test_a_row_too_large_for_a_segment_is_cut_to_fit(as_events):
    post = {"id": 1, "user": "ada", "score": 1, "subjects": ["acme", *(each * 700 for each in "xyz")]}
    table, cuts = LinkTable(), []
    for record in (post, link(target="b" * 1000)):
        [segment] = pack(as_events(record), 1000, lambda: cuts.append(1))
        assert len(segment) <= 1000
        table.add(unpack(segment, 0))
    assert (standing(table), len(cuts)) == ([("post", "ada", f'["acme","{"x" * 700}"]')], 2)


STORED = json.loads(Path(__file__).with_name("table-0.2.0.json").read_text())


def stored_table(part, order=1, **bounds):
    table = LinkTable(**bounds)
    for segment in STORED[part][::order]:
        table.add(unpack(base64.b64decode(segment), time.time() - 10))
    return table


def test_a_table_of_the_first_format_opens_whole_and_gives_the_same_results():
    rewritten = LinkTable()
    for part in stored_table("ordinary").content():
        rewritten.add(unpack(*pack(part, 100_000), 0))
    for table in (stored_table("ordinary"), rewritten):
        results = [
            [
                each.subject,
                each.user,
                pytest.approx(each.positive, abs=2e-4),
                each.posts,
                each.links,
                each.influence,
            ]
            for each in UserGraph(table=table).score()
        ]
        assert results == STORED["results"]


@pytest.mark.parametrize("order", [1, -1])
def test_names_of_the_first_format_are_respelled_and_what_was_deleted_stays_so(as_events, order):
    table = stored_table("spellings", order)
    posts = [("post", "ada", '["acme"]')] * 2
    follows = [("follow", "Zo\u00e9", "ada"), ("follow", "ada", "bob")]
    assert standing(table) == [*follows, ("label", "bob", '["acme"]'), *posts]
    table.release_names()
    later = link(deleted=True), {"user": "bob", "subject": "acme", "deleted": True}
    replayed = {"id": "p9", "user": "@eve", "score": 1, "time": 1.7e9}
    for record in (*later, replayed):
        table.add(as_events(record))
    assert standing(table) == [follows[0], *posts]


def test_future_times_of_the_first_format_keep_their_order_and_can_be_taken_back(as_events):
    table = stored_table("future", window=100)
    table.add(as_events(link("like")))
    assert sorted(row[4] for row in content(table)) == [0, 9000, 9000]
    table.add(as_events({"user": "fast-clock", "deleted": True}))
    table.add(as_events({"id": "f2", "score": 0, "deleted": True}))
    assert standing(table) == [("like", "ada", "bob")]
