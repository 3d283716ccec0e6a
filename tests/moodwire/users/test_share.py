"""Tables that share the subjects. One table with all of them is the judge."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.users.crowd import Crowd
from moodwire.users.inference.community import Community
from moodwire.users.inference.summary import distinct_count, sample_of
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.names import hashes_of
from moodwire.users.table.share import SubjectShare

SUBJECTS = [f"subject{number}" for number in range(12)]


def tables_for(count, **bounds):
    return [LinkTable(**bounds, share=SubjectShare(frozenset({each}), count)) for each in range(count)]


def results(events, tables, **options):
    """Show every table the events, and then what the tables have to tell one another."""
    communities, summaries = [Community(table, **options) for table in tables], {}
    for _ in range(3):
        for table in tables:
            for each in events:
                table.add(each)
        for number, community in enumerate(communities):
            community.update([summary for other, summary in summaries.items() if other != number])
            summaries |= community.summaries()
        events = list(filter(None, (table.repairs() for table in tables)))
    assert not events
    return {
        (each.subject, each.user): (each.posts, each.links, each.positive, each.influence)
        for community in communities
        for name in community.subjects
        for each in community.results(name, np.flatnonzero(community.is_user), datetime.now(UTC))
        if each.posts or each.sentiment != "unknown"
    }


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), atol=0.004)


@pytest.mark.parametrize(
    ("seed", "count", "window", "limit"), [(0, 2, 1e9, 100), (1, 3, 80, 100), (2, 5, 1e9, 6)]
)
def test_results_are_the_same_for_any_number_of_shares(history, as_events, seed, count, window, limit):
    """Posts come in any order, and their versions differ in subjects and even in authors."""
    rng, events = random.Random(seed), history(seed, count=300)
    for _ in range(300):
        post = {"id": rng.randrange(150), "user": f"u{rng.randrange(120)}", "time": 1000 + rng.randrange(210)}
        subjects = rng.sample(SUBJECTS, rng.randint(1, 2))
        events.append(as_events(post | {"score": rng.choice([-0.9, 0.9]), "subjects": subjects}))
    events += [as_events({"user": f"u{user}", "deleted": True, "time": 1150}) for user in range(0, 120, 9)]
    rng.shuffle(events)
    options = {"named_subjects": ["subject3"], "max_subjects": limit}
    expected = results(events, [LinkTable(window)], **options)
    assert len({subject for subject, _ in expected}) == min(limit, 15)
    assert_same(results(events, tables_for(count, window=window), **options), expected)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("edit", [{"time": 1, "updated": 2}, {"time": 2}])
def test_a_new_version_takes_a_post_from_its_old_subjects(as_events, order, edit):
    post = {"id": 1, "user": "ada", "score": 1}
    for subject in SUBJECTS[1:]:
        versions = [post | {"time": 1, "subjects": SUBJECTS[:1]}, post | edit | {"subjects": [subject]}]
        assert list(results(list(map(as_events, versions[::order])), tables_for(2))) == [(subject, "ada")]


def test_four_shares_divide_the_posts_and_store_each_once():
    whole, tables = LinkTable(), tables_for(4)
    for events in Crowd(100_000, subjects=40).table(links=50, posts=100, labels=1):
        for table in (whole, *tables):
            table.add(events)
    assert max(table.size for table in tables) < 0.4 * whole.size
    stored = np.concatenate([part.rows["key"] for table in tables for part in table.content()])
    assert sorted(stored) == sorted(whole.rows["key"][1:])


@pytest.mark.parametrize(("count", "error"), [(0, 0), (4000, 0), (300_000, 0.05)])
def test_users_are_counted_alike_however_they_are_divided(count, error):
    hashes = hashes_of([f"u{number}" for number in range(count)])
    parts = hashes[::2], hashes[1::2], hashes[::3]
    assert distinct_count(list(map(sample_of, parts))) == distinct_count([sample_of(hashes)])
    assert distinct_count([sample_of(hashes)]) == pytest.approx(count, rel=error)
