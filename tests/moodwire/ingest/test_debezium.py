import pytest

FIELDS = {"posts": {"id": "review_id", "user": "author", "text": "body", "reply_to": "answers"}}
ROW = {"review_id": 7, "author": "ada", "body": "Superb", "answers": "bob"}
KEY = b'{"schema": {"type": "struct"}, "payload": {"shop": 1, "review_id": 7}}'


def change(op, second, after=None, before=None):
    return {"before": before, "after": after, "op": op, "ts_ms": 1_760_000_000_000 + 1000 * second}


def changes(stream, kind="posts", fields=FIELDS):
    return stream(kind, format="debezium", fields=fields)


def test_an_update_wins_in_either_order_and_replaces_the_links(stream):
    insert, update = change("c", 0, ROW), change("u", 1, ROW | {"body": "Awful", "answers": None})
    assert changes(stream, "links").feed(insert).links == [("ada", "reply", "bob")]
    for messages in ((insert, update), (update, insert)):
        assert changes(stream).feed(*messages).posts == {"7": ("ada", "Awful")}
        assert changes(stream, "links").feed(*messages).links == []


@pytest.mark.parametrize("kind", ["posts", "links"])
@pytest.mark.parametrize(
    "deletion", [change("d", 1, before={"review_id": 7, "author": "", "time": "", "body": None}), None]
)
def test_a_deletion_or_its_tombstone_alone_takes_the_row_back(stream, kind, deletion):
    read = changes(stream, kind).feed(change("r", 0, ROW)).feed(deletion, keys=[KEY])
    assert (read.posts if kind == "posts" else read.links, read.refusals) in (({}, []), ([], []))


def test_a_row_that_is_deleted_and_inserted_again_outlasts_the_tombstone_between(stream):
    messages = change("d", 1, before={"review_id": 7}), None, change("c", 2, ROW)
    assert changes(stream).feed(*messages, keys=[KEY] * 3).posts == {"7": ("ada", "Superb")}


def test_a_key_that_is_not_the_id_deletes_no_other_post(stream):
    assert changes(stream).feed(change("c", 0, ROW)).feed(None, keys=[b'{"row": 7}']).posts.keys() == {"7"}


def test_a_link_with_no_id_is_deleted_by_its_ends(stream):
    fields, row = {"links": {"source": "fan", "target": "star", "type": "=follow"}}, {"fan": 1, "star": 2}
    links = changes(stream, "links", fields).feed(change("c", 0, row))
    assert links.links == [("1", "follow", "2")]
    assert links.feed(change("d", 1, before=row)).links == []


def test_an_unchanged_long_text_stays_and_other_shapes_are_refused(stream):
    unchanged = change("u", 1, ROW | {"body": "__debezium_unavailable_value"})
    posts = changes(stream).feed(change("c", 0, ROW), unchanged, change("t", 2), ROW)
    assert posts.posts == {"7": ("ada", "Superb")}
    assert [cause.split()[1] for _, cause in posts.refusals] == ["truncation", "a"]
