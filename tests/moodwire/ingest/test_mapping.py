import pytest

from benchmarks.formats import shapes
from moodwire.errors import UsageError


def test_fields_are_read_at_their_paths_and_the_others_under_their_own_names(stream):
    fields = {"text": "review.parts.1.body", "user": "user.id", "subjects": "tags.*.name", "format": "=html"}
    review = {"parts": [{}, {"body": "<b>Superb</b>"}]}
    posts = stream("posts", fields={"posts": fields}).feed(
        {"id": 2**64 - 1, "time": 5, "review": review, "user": {"id": 7}, "tags": [{"name": "acme"}, {}]},
        {"id": "b", "review": review, "user": None},
    )
    assert posts.posts == {str(2**64 - 1): ("7", "Superb"), "b": (None, "Superb")}
    assert (posts.entries[0].time, posts.entries[0].record.subjects) == (5, ("acme",))


def test_a_refusal_names_the_path(stream):
    posts = stream("posts", fields={"posts": {"text": "review.body"}}).feed({"review": {}}, {"review": 3})
    assert "review.body" in posts.refusals[0][1]
    assert posts.refusals[1][1].startswith("review: Expected `object")


def test_one_source_gives_posts_and_links_as_its_conditions_say(stream):
    fields = {
        "posts": {
            "when": "event=comment|removal",
            "deleted": "event=removal",
            "parent": "on",
            "mentions": "to",
        },
        "links": {"when": "event=follow", "source": "user", "target": "whom", "type": "=follow"},
    }
    messages = [
        {"event": "comment", "id": 2, "user": "bob", "text": "Yes", "on": 1, "to": ["cy"]},
        {"event": "comment", "id": 1, "user": "ada", "text": "Well?"},
        {"event": "follow", "user": "cy", "whom": "ada"},
        {"event": "login", "user": "cy"},
    ]
    posts, links = (stream(kind, fields=fields).feed(*messages) for kind in ("posts", "links"))
    assert (list(posts.posts), posts.skipped) == (["2", "1"], 2)
    assert links.links == [("bob", "mention", "cy"), ("bob", "reply", "ada"), ("cy", "follow", "ada")]
    removal = {"event": "removal", "id": 2}
    assert (list(posts.feed(removal).posts), links.feed(removal).links) == (["1"], [("cy", "follow", "ada")])


def test_questions_and_answers_that_come_apart_are_joined(stream):
    fields = {"qa": {"parent": "question_id", "question": "title", "answer": "body"}}
    pairs = stream("qa", fields=fields).feed({"id": 2, "question_id": 1, "body": "No."})
    assert pairs.feed({"id": 1, "title": "Is it loud?"}).pairs == {"2": ("Is it loud?", "No.")}


def test_labels_are_mapped_and_a_tombstone_gets_the_prefix(stream):
    labels = stream("labels", id_prefix="a:", fields={"labels": {"text": "body", "sentiment": "verdict"}})
    labels.feed({"id": 1, "body": "Superb", "verdict": "POSITIVE"}).feed(None, keys=[b"1"])
    assert [(each.id, each.deleted) for each in labels.entries] == [("a:1", False), ("a:1", True)]


def test_a_mapping_changes_some_fields_of_a_preset(stream):
    posts = stream("posts", format="reddit", fields={"posts": {"subjects": "subreddit"}})
    [entry] = posts.feed(shapes.reddit(shapes.Said(1, 2, "Superb"))).entries
    assert (entry.id, entry.record.subjects) == ("t3_1", ("gadgets",))


@pytest.mark.parametrize(
    "fields", [{"txet": "a"}, {"text": "a", "user": "a.b"}, {"text": "a.0", "user": "a.b"}, {"text": 'a"b'}]
)
def test_a_wrong_mapping_is_refused_at_the_start(stream, fields):
    with pytest.raises(UsageError):
        stream("posts", fields={"posts": fields})
