import json

import numpy as np
import pytest

from moodwire.users.inference.community import Community
from moodwire.users.published import PublishedResults
from moodwire.users.table.link_table import LinkTable


def changes(published, most=1000):
    pieces = published.changes(most)
    return {key: value for keys, values in pieces for key, value in zip(keys, values, strict=True)}


@pytest.fixture
def community(as_events):
    table = LinkTable()
    for user in "abcd":
        table.add(as_events({"id": user, "user": user, "score": 0.9}))
    community = Community(table)
    community.update()
    return community


def hold(community, **positive):
    users = community.table.names.find(list(positive))
    community.subjects["acme"].positive[users] = np.float32(list(positive.values()))


def test_publishes_a_change_of_verdict_or_a_move_past_a_hundredth_since_the_last_result(community):
    published = PublishedResults(community)
    hold(community, a=0.8, b=0.8, c=0.605, d=0.5)
    assert len(changes(published)) == 3
    hold(community, a=0.807, b=0.82, c=0.599, d=0.55)
    found = changes(published)
    assert found.pop(b'["acme","c"]') is None
    assert [json.loads(value)["positive"] for value in found.values()] == [0.82]
    hold(community, a=0.814)
    assert list(changes(published)) == [b'["acme","a"]']


def test_a_flood_goes_out_over_several_rounds_the_largest_moves_first(community):
    published = PublishedResults(community)
    hold(community, a=0.7, b=0.95, c=0.1, d=0.65)
    assert set(changes(published, most=2)) == {b'["acme","b"]', b'["acme","c"]'}
    assert published.behind
    assert len(changes(published, most=2)) == 2
    assert not published.behind


def test_a_new_owner_publishes_only_what_differs(community):
    earlier = changes(PublishedResults(community))
    del earlier[b'["acme","a"]']
    earlier[b'["dropped","b"]'] = earlier[b'["acme","b"]']
    earlier[b'["acme","stranger"]'] = earlier[b'["acme","b"]']
    published = PublishedResults(community)
    published.recall(list(earlier), list(earlier.values()))
    community.update()
    assert {key: bool(value) for key, value in changes(published).items()} == {
        b'["acme","a"]': True,
        b'["dropped","b"]': False,
        b'["acme","stranger"]': False,
    }


def test_a_user_who_has_become_influential_is_published_again(community, as_events):
    published = PublishedResults(community)
    before = json.loads(changes(published)[b'["acme","a"]'])
    for fan in range(20):
        community.table.add(as_events({"source": f"fan{fan}", "target": "a", "type": "mention"}))
    community.update()
    after = json.loads(changes(published)[b'["acme","a"]'])
    assert (after["positive"], after["influence"] > 5 * before["influence"]) == (before["positive"], True)
    assert not changes(published)
