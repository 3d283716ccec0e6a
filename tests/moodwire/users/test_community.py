import random
from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.users.crowd import Crowd
from moodwire.users.inference import subgraph
from moodwire.users.inference.community import Community
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.published import PublishedResults
from moodwire.users.table.events import EventKind, Events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.names import hashes_of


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
    events, rng, options = history(seed), random.Random(seed), UserOptions(estimator=estimator)
    warm, cold = Community(LinkTable(window=120), options), Community(LinkTable(window=120), options)
    for each in rng.sample(events, len(events)):
        warm.table.add(each)
        if rng.random() < 0.04:
            warm.update()
            warm.table.release_names()
    for each in events:
        cold.table.add(each)
    assert_alike(results(warm), results(cold))
    assert all(subject.stats.converged for subject in warm.subjects.values())


@pytest.mark.parametrize("seed", range(3))
def test_influence_is_pagerank(history, seed):
    community = community_of(history(seed, count=200))
    community.update()
    users, rows = np.flatnonzero(community.is_user), community.table.rows
    links = rows[(rows["kind"] >= EventKind.FOLLOW) & (rows["kind"] <= EventKind.MENTION)]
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
    community = community_of(map(as_events, [*posts, label]), named_subjects=["named"], max_subjects=3)
    community.update()
    assert (list(community.subjects), community.ranking.left_out) == (["labelled", "named", "z"], 2)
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


def test_subjects_rank_by_distinct_authors(as_events):
    real = [{"id": f"r{user}", "user": user, "score": 1, "subjects": ["real"]} for user in range(2)]
    spam = [{"id": id, "user": "bot", "score": 1, "subjects": ["spam", f"s{id}"]} for id in range(9)]
    community = community_of(map(as_events, [*real, *spam]), max_subjects=1)
    community.update()
    assert (list(community.subjects), community.ranking.left_out) == (["real"], 10)


def test_a_subject_may_have_a_score_of_its_own(as_events):
    rows, names = as_events({"user": "ada", "score": 0.9}).rows, ["ada", '["acme",["bolt",-9000]]']
    found = results(community_of([Events(rows, names, hashes_of(names))]))
    assert [found[subject, "ada"].sentiment for subject in ("acme", "bolt")] == ["positive", "negative"]


def test_a_subject_costs_only_what_its_evidence_reaches(as_events):
    """The author follows the largest hub, and so is two steps from a great many users."""
    crowd = Crowd(50_000)
    post = {"user": "ada", "score": 1, "subjects": [f"s{number}" for number in range(20)]}
    links = [{"source": a, "target": b, "type": "follow"} for a, b in (("ada", "user0"), ("bob", "ada"))]
    community = community_of([*crowd.table(200_000, 5000, 0), *map(as_events, [post, *links])])
    community.update()
    models = community.subjects
    assert sum(models[name].size for name in post["subjects"]) < models["subject0"].size / 10
    assert all(
        models[name].positive_of(community.table.names.find(["bob"])) > 0.6 for name in post["subjects"]
    )
    assert sum(models[name].stats.edge_updates > 0 for name in post["subjects"]) == 1
    community.table.add(as_events({"source": "new", "target": "newer", "type": "follow"}))
    assert community.update() == ["subject0"]


@pytest.mark.parametrize("seed", range(3))
def test_subgraphs_that_hold_all_that_is_reached_give_the_whole_graphs_results(history, monkeypatch, seed):
    events, rng = history(seed), random.Random(seed)
    whole = results(community_of(events))
    monkeypatch.setattr(subgraph, "_LARGEST_SHARE", np.inf)
    monkeypatch.setattr(subgraph, "_MOST_STEPS_BEYOND_NEIGHBOURS", 20)
    community = Community(LinkTable())
    published, latest = PublishedResults(community), {}
    for each in rng.sample(events, len(events)):
        community.table.add(each)
        if rng.random() < 0.04:
            community.update()
            latest |= {
                key: value for part in published.changes(1000) for key, value in zip(*part, strict=True)
            }
            community.table.release_names()
    found = results(community)
    assert_alike(found, whole)
    latest |= {key: value for part in published.changes(1000) for key, value in zip(*part, strict=True)}
    assert sum(map(bool, latest.values())) == sum(each.sentiment != "unknown" for each in found.values())


def test_many_wide_subjects_share_the_memory_with_the_table():
    table = LinkTable(max_bytes=3.2e6)
    for events in Crowd(5000, subjects=40).table(12_000, 200, 0):
        table.add(events)
    table.rows["time"][table.rows["kind"] == EventKind.POST] += 1
    assert table.size < 3.2e6
    community = Community(table)
    found = results(community)
    assert len(community.subjects) == 40
    assert table.dropped["memory"] > 0
    assert table.size_in_use() + sum(model.size for model in community.subjects.values()) < 1.25 * 3.2e6
    table.memory.limit = np.inf
    assert_alike(found, results(Community(table)))
