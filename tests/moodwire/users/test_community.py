import random
from datetime import UTC, datetime

import numpy as np
import pytest

from moodwire.users.inference.community import Community, Subjects
from moodwire.users.inference.options import Options
from moodwire.users.table.events import Kind
from moodwire.users.table.link_table import LinkTable


def results(community):
    community.update()
    users = np.flatnonzero(community.is_user)
    found = (
        each for name in community.subjects for each in community.results(name, users, datetime.now(UTC))
    )
    return {(each.subject, each.user): each for each in found}


def community_of(events, **arguments):
    table = LinkTable()
    for each in events:
        table.add(each)
    return Community(table, **arguments)


def assert_alike(found, expected):
    assert found.keys() == expected.keys()
    for key, result in expected.items():
        assert found[key].positive == pytest.approx(result.positive, abs=0.003)
        assert found[key].influence == pytest.approx(result.influence, abs=0.01)
        assert (found[key].posts, found[key].links) == (result.posts, result.links)


@pytest.mark.parametrize("estimator", ["direct", "samplerank"])
@pytest.mark.parametrize("seed", range(3))
def test_reruns_in_any_order_end_where_a_cold_run_does(history, seed, estimator):
    events, rng, options = history(seed), random.Random(seed), Options(estimator=estimator)
    warm, cold = Community(LinkTable(window=120), options), Community(LinkTable(window=120), options)
    for each in rng.sample(events, len(events)):
        warm.table.add(each)
        if rng.random() < 0.04:
            warm.update()
            warm.table.release_names()
    for each in events:
        cold.table.add(each)
    assert_alike(results(warm), results(cold))
    assert all(subject.run.converged for subject in warm.subjects.values())


@pytest.mark.parametrize("seed", range(3))
def test_influence_is_pagerank(history, seed):
    community = community_of(history(seed, count=200))
    community.update()
    users, rows = np.flatnonzero(community.is_user), community.table.rows
    links = rows[(rows["kind"] >= Kind.FOLLOW) & (rows["kind"] <= Kind.MENTION)]
    steps = np.zeros((len(users), len(users)))
    steps[users.searchsorted(links["source"]), users.searchsorted(links["target"])] = 1
    steps[~steps.any(axis=1)] = 1
    walk = 0.85 * steps / steps.sum(axis=1, keepdims=True) + 0.15 / len(users)
    expected = np.linalg.matrix_power(walk, 200)[0] * len(users)
    assert community.influences(users) == pytest.approx(expected, rel=2e-3)


def test_a_link_lasts_while_any_of_its_events_does(as_events):
    like = {"source": "ada", "target": "bob", "type": "like"}
    community = community_of(map(as_events, [like | {"id": 1}, like | {"id": 2}, like | {"type": "follow"}]))
    counts = [results(community)["overall", "bob"].links]
    for id in (1, 2):
        community.table.add(as_events({"id": id, "deleted": True}))
        counts.append(results(community)["overall", "bob"].links)
    assert counts == [2, 2, 1]


def test_named_and_labelled_subjects_come_first_and_then_the_busiest(as_events):
    posts = [{"id": id, "user": "ada", "score": 1, "subjects": [name]} for id, name in enumerate("xyyzzz")]
    label = {"user": "ada", "subject": "labelled", "sentiment": "positive"}
    community = community_of(map(as_events, [*posts, label]), choice=Subjects(["named"], limit=3))
    community.update()
    assert (list(community.subjects), community.subjects_left_out) == (["labelled", "named", "z"], 2)
    for id in (3, 4):
        community.table.add(as_events({"id": id, "score": 0, "deleted": True}))
    assert results(community)["y", "ada"].posts == 2


def test_only_the_subjects_that_changed_are_run_again(history, as_events):
    community = community_of(history(0))
    assert community.update() == ["acme", "bolt", "core"]
    assert community.update() == []
    community.table.add(as_events({"id": "new", "user": "newcomer", "score": 1, "subjects": ["bolt"]}))
    community.update()
    community.table.add(as_events({"id": "newer", "user": "newcomer", "score": 1, "subjects": ["bolt"]}))
    assert community.update() == ["bolt"]
