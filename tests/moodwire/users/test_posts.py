"""A post's sentiment toward each subject, as evidence. The targets are made by hand."""

from dataclasses import replace

import numpy as np
import pytest

from moodwire.ingest.reading import Stamper
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.users.model import UserGraph
from moodwire.users.table.posts import scored_events
from moodwire.users.table.segments import pack, unpack

NEGATIVE, NEUTRAL, POSITIVE = (0.9, 0.08, 0.02), (0.1, 0.6, 0.3), (0.03, 0.13, 0.84)


def post(user, *subjects, text="I love it, wonderful!", **fields):
    return {"id": user, "user": user, "text": text, "subjects": subjects, **fields}


def add(graph, posts, targets):
    """Through a segment, as in the worker."""
    scored = PostPipeline(PostModel.named("fast"))(Stamper().records(posts))
    scored = replace(scored, targets=None if targets is None else np.array(targets, np.float32))
    for segment in pack(scored_events(scored), 10_000):
        graph.add_scored(unpack(segment, 0), {})
    return {(each.subject, each.user): each.sentiment for each in graph.score() if each.posts}


def test_each_subject_gets_its_own_sentiment_and_overall_the_whole_posts():
    graph = UserGraph()
    posts = [
        post("ada", "battery", "price", "size", "overall"),
        post("bob"),
        post("unread", "price", text=""),
        {"id": "gone", "deleted": True},
        post("cy", "price"),
    ]
    assert add(graph, posts, [POSITIVE, NEGATIVE, NEUTRAL, NEGATIVE, NEGATIVE, POSITIVE]) == {
        ("battery", "ada"): "positive",
        ("price", "ada"): "negative",
        ("size", "ada"): "unknown",
        ("price", "unread"): "unknown",
        ("overall", "unread"): "unknown",
        ("price", "cy"): "positive",
        **{("overall", user): "positive" for user in ("ada", "bob", "cy")},
    }
    assert graph.explain("ada", "price")[0].posts[0].score == pytest.approx(-0.88, abs=0.025)


def test_an_edit_replaces_the_scores_of_all_subjects():
    graph = UserGraph()
    add(graph, [post("ada", "battery", "price", time=1)], [POSITIVE, NEGATIVE])
    found = add(graph, [post("ada", "price", time=1, updated=2)], [POSITIVE])
    assert found == {("price", "ada"): "positive", ("overall", "ada"): "positive"}


def test_without_targets_each_subject_gets_the_whole_posts_sentiment():
    found = add(UserGraph(), [post("ada", "battery", "price")], None)
    assert found == {(subject, "ada"): "positive" for subject in ("battery", "price", "overall")}


def test_ever_different_scores_make_few_lists_of_subjects():
    graph, chances = UserGraph(), np.linspace(0, 1, 500)
    posts = [post("ada", "price", id=id) for id in range(len(chances))]
    add(graph, posts, np.stack([chances, 0 * chances, 1 - chances], axis=1))
    assert 30 < len(graph.table.names) < 45
