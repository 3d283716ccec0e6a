import json

import pytest

from benchmarks.formats import shapes
from benchmarks.formats.shapes import SHAPES, START, Said, at_uri, did, iso, jetstream

FIRST = Said(10, 1, "Is R&D's <new> phone loud?")
REPLY = Said(11, 2, "Not at all", FIRST)
LATER = START + 100


@pytest.mark.parametrize("name", SHAPES)
def test_a_reply_gives_a_post_and_a_link_in_either_order(stream, name):
    write, id, user = SHAPES[name]
    first = FIRST._replace(text="Is R&D's phone loud? 1 < 2")
    posts = stream("posts", format=name).feed(write(first), write(REPLY))
    assert posts.posts == {id(first): (user(1), first.text), id(REPLY): (user(2), "Not at all")}
    assert [entry.time for entry in posts.entries] == [first.seconds, REPLY.seconds]
    for one, other in ((FIRST, REPLY), (REPLY, FIRST)):
        links = stream("links", format=name).feed(write(one)).feed(write(other))
        assert (links.links, links.refusals) == ([(user(2), "reply", user(1))], [])


@pytest.mark.parametrize("name", sorted(SHAPES.keys() - {"stackexchange"}))
def test_each_user_that_a_post_names_is_linked_once_and_its_author_never(stream, name):
    write, _, user = SHAPES[name]
    links = stream("links", format=name).feed(write(FIRST), write(REPLY._replace(mentions=(2, 3, 3))))
    assert links.links == [(user(2), "mention", user(3)), (user(2), "reply", user(1))]


@pytest.mark.parametrize("name", SHAPES)
def test_an_id_prefix_goes_before_every_id_and_user(stream, name):
    write, id, user = SHAPES[name]
    posts = stream("posts", format=name, id_prefix="a:").feed(write(REPLY))
    assert posts.posts == {"a:" + id(REPLY): ("a:" + user(2), "Not at all")}
    links = stream("links", format=name, id_prefix="a:").feed([write(FIRST), write(REPLY)])
    assert links.links == [("a:" + user(2), "reply", "a:" + user(1))]


@pytest.mark.parametrize("name", SHAPES)
def test_a_message_of_another_shape_is_refused_and_not_skipped(stream, name):
    posts = stream("posts", format=name).feed({"author": 1, "words": "hello"}, b"", b"{")
    assert ([place for place, _ in posts.refusals], posts.skipped) == ([0, 1, 2], 0)


def changed(message, inner, **fields):
    return message | {inner: message[inner] | fields}


DELETIONS = {
    "bluesky": jetstream(2, LATER, "app.bsky.feed.post", "3l11", None),
    "mastodon": {"stream": ["public"], "event": "delete", "payload": "11"},
    "x": {"data": {"delete": {"tweet": {"id": "11", "author_id": "2"}, "event_at": iso(LATER)}}},
    "reddit": changed(shapes.reddit(REPLY), "data", body="[deleted]", author="[deleted]"),
    "stackexchange": {"answer_id": 11, "deleted": True},
    "discourse": {"event": "post_destroyed"} | shapes.discourse(REPLY),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_deletion_takes_back_the_post_and_its_links(stream, name):
    write, id, _ = SHAPES[name]
    messages = write(FIRST), write(REPLY._replace(mentions=(3, 4)))
    assert list(stream("posts", format=name).feed(*messages).feed(DELETIONS[name]).posts) == [id(FIRST)]
    links = stream("links", format=name).feed(*messages)
    assert links.links
    assert links.feed(DELETIONS[name]).links == []


EDITED = REPLY._replace(text="Very")
EDITS = {
    "bluesky": changed(shapes.bluesky(EDITED), "commit", operation="update") | {"time_us": LATER * 10**6},
    "mastodon": {
        "event": "status.update",
        "payload": json.dumps(shapes.mastodon(EDITED) | {"edited_at": iso(LATER)}),
    },
    "x": changed(shapes.x(EDITED._replace(id=12)), "data", edit_history_tweet_ids=["11", "12"]),
    "reddit": changed(shapes.reddit(EDITED), "data", edited=float(LATER)),
    "stackexchange": shapes.stackexchange(EDITED) | {"last_edit_date": LATER},
    "discourse": changed(shapes.discourse(EDITED), "post", updated_at=iso(LATER), version=2),
}


@pytest.mark.parametrize("name", SHAPES)
def test_an_edit_replaces_the_text_and_the_mentions_in_either_order(stream, name):
    write, _, user = SHAPES[name]
    original = write(REPLY._replace(mentions=(3,)))
    for one, other in ((original, EDITS[name]), (EDITS[name], original)):
        assert list(stream("posts", format=name).feed(one).feed(other).posts.values()) == [(user(2), "Very")]
        links = stream("links", format=name).feed(write(FIRST), one).feed(other)
        assert links.links == [(user(2), "reply", user(1))]


def test_bluesky_likes_reposts_follows_and_quotes(stream):
    subject = {"subject": {"cid": "bafy", "uri": at_uri(FIRST)}}
    quote = {"text": "", "embed": {"record": {"record": subject["subject"]}, "media": {"images": []}}}
    events = [
        jetstream(2, START, "app.bsky.feed.like", "a", subject),
        jetstream(3, START, "app.bsky.feed.repost", "b", subject),
        jetstream(4, START, "app.bsky.graph.follow", "c", {"subject": did(1)}),
        jetstream(5, START, "app.bsky.feed.post", "d", quote),
    ]
    links = stream("links", format="bluesky").feed(*events)
    assert links.links == [
        (did(n), type, did(1)) for n, type in enumerate(["like", "repost", "follow", "mention"], 2)
    ]
    assert len(links.feed(jetstream(4, LATER, "app.bsky.graph.follow", "c", None)).links) == 3


def test_mastodon_boosts_favourites_and_webhooks(stream):
    status, account = shapes.mastodon(FIRST), shapes.mastodon_account(3)
    boost = shapes.mastodon(Said(12, 2, "")) | {"reblog": status}
    favourite = {
        "id": "7",
        "type": "favourite",
        "created_at": iso(LATER),
        "account": account,
        "status": status,
    }
    messages = boost, {"event": "notification", "payload": json.dumps(favourite)}
    assert stream("links", format="mastodon").feed(*messages).links == [
        ("2", "repost", "1"),
        ("3", "like", "1"),
    ]
    posts = stream("posts", format="mastodon").feed(*messages, {"event": "status.created", "object": status})
    assert posts.posts == {"10": ("1", FIRST.text)}


def test_x_pages_reposts_and_long_posts(stream):
    first = shapes.x(FIRST)["data"]
    repost = shapes.x(Said(12, 3, "RT @user1: Is"))["data"] | {
        "referenced_tweets": [{"type": "retweeted", "id": "10"}]
    }
    long = shapes.x(Said(13, 4, "It is…"))["data"] | {"note_tweet": {"text": "It is superb"}}
    page = {"data": [repost, long], "includes": {"tweets": [first]}, "meta": {"result_count": 2}}
    assert stream("posts", format="x").feed(page).posts == {"13": ("4", "It is superb")}
    assert stream("links", format="x").feed(page).links == [("3", "repost", "1")]


def test_a_reddit_thread_and_a_dump_give_the_same_and_quotes_are_left_out(stream):
    def listing(*things):
        return {"kind": "Listing", "data": {"after": None, "children": list(things)}}

    first, reply, nested = map(shapes.reddit, (FIRST, REPLY, Said(12, 3, "> awful\n\nIt is **fine**", REPLY)))
    more = {"kind": "more", "data": {"children": ["abc"]}}
    thread = [listing(first), listing(changed(reply, "data", replies=listing(nested, more)))]
    for messages in ([thread], [first["data"], reply["data"], nested["data"]]):
        assert stream("posts", format="reddit").feed(*messages).posts["t1_12"] == ("user3", "It is fine")
        links = stream("links", format="reddit").feed(*messages).links
        assert links == [("user2", "reply", "user1"), ("user3", "reply", "user2")]


def test_a_stack_exchange_page_with_answers_and_comments_within(stream):
    comment = {
        "comment_id": 11,
        "post_id": 11,
        "owner": {"user_id": 3},
        "creation_date": LATER,
        "body": "Thanks",
    }
    answer = shapes.stackexchange(REPLY) | {"comments": [comment]}
    page = {"items": [shapes.stackexchange(FIRST) | {"answers": [answer]}], "has_more": False}
    assert list(stream("posts", format="stackexchange").feed(page).posts) == ["10", "11", "c11"]
    assert stream("links", format="stackexchange").feed(page).links == [
        ("2", "reply", "1"),
        ("3", "reply", "2"),
    ]
    assert stream("qa", format="stackexchange").feed(page).pairs == {"11": (FIRST.text, "Not at all")}


def test_discourse_likes_and_replies_by_number(stream):
    third = changed(shapes.discourse(Said(12, 3, "Agreed", FIRST)), "post", reply_to_post_number=2)
    like = {"like": {"post": third["post"], "user": {"id": 4, "username": "user4"}}}
    topic = {"id": 10, "post_stream": {"posts": [shapes.discourse(said)["post"] for said in (FIRST, REPLY)]}}
    links = stream("links", format="discourse").feed(third, like).feed(topic).links
    assert links == [("user2", "reply", "user1"), ("user3", "reply", "user2"), ("user4", "like", "user3")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "bluesky",
            {"did": did(2), "time_us": LATER * 10**6, "account": {"active": False, "status": "deleted"}},
        ),
        ("x", {"data": {"user_delete": {"user": {"id": "2"}, "event_at": iso(LATER)}}}),
        ("discourse", {"event": "user_destroyed", "user": {"id": 2, "username": "user2"}}),
    ],
)
def test_a_closed_account_is_erased(stream, name, message):
    assert stream("links", format=name).feed(message).erased == [SHAPES[name].user(2)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("reddit", changed(shapes.reddit(REPLY), "data", author="[deleted]")),
        ("stackexchange", shapes.stackexchange(REPLY) | {"owner": {"user_type": "does_not_exist"}}),
    ],
)
def test_a_post_whose_account_was_closed_loses_its_author_and_its_links(stream, name, message):
    write, id, _ = SHAPES[name]
    assert stream("posts", format=name).feed(write(REPLY)).feed(message).posts == {
        id(REPLY): (None, "Not at all")
    }
    assert stream("links", format=name).feed(write(FIRST), write(REPLY)).feed(message).links == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("bluesky", {"did": did(1), "time_us": 1, "kind": "identity", "identity": {"handle": "a.example"}}),
        ("bluesky", {"did": did(1), "time_us": 1, "account": {"active": False, "status": "throttled"}}),
        ("bluesky", jetstream(1, START, "com.example.game", "a", {"text": [1], "subject": 3})),
        ("mastodon", {"event": "filters_changed"}),
        ("mastodon", shapes.mastodon(REPLY) | {"visibility": "direct"}),
        ("x", {"errors": [{"title": "operational-disconnect"}]}),
        ("x", {"data": {"scrub_geo": {"user": {"id": "1"}}}}),
        ("reddit", {"kind": "t4", "data": {"id": "a", "body": "a private message"}}),
        ("stackexchange", {"items": [], "has_more": False}),
        ("discourse", {"ping": "OK"}),
        ("discourse", {"event": "user_logged_in", "user": {"id": 1, "username": "user1"}}),
        ("discourse", changed(shapes.discourse(REPLY), "post", topic_archetype="private_message")),
        ("discourse", changed(shapes.discourse(REPLY), "post", post_type=4)),
    ],
)
def test_private_messages_and_events_that_are_none_of_ours_are_skipped(stream, name, message):
    for kind in ("posts", "links"):
        read = stream(kind, format=name).feed(message)
        assert (read.entries, read.refusals, read.skipped) == ([], [], 1)


def test_a_discourse_post_that_is_recovered_outranks_its_deletion(stream):
    posts = stream("posts", format="discourse").feed(DELETIONS["discourse"])
    assert list(posts.feed({"event": "post_recovered"} | shapes.discourse(REPLY)).posts) == ["11"]


def jetstream_2(message):
    payload = {"did": message["did"], "time": iso(message["time_us"] / 10**6), "seq": 1}
    return {
        "$type": "message",
        "payload": payload | message.get("commit", {"account": message.get("account")}),
    }


@pytest.mark.parametrize("kind", ["posts", "links"])
def test_both_versions_of_jetstream_give_the_same(stream, kind):
    closed = {"did": did(2), "time_us": LATER * 10**6, "account": {"active": False, "status": "deleted"}}
    messages = [shapes.bluesky(REPLY._replace(mentions=(3,))), EDITS["bluesky"], DELETIONS["bluesky"], closed]
    notice = {"$type": "message", "payload": {"name": "OutdatedCursor"}}
    first, second = (
        stream(kind, format="bluesky").feed(*each)
        for each in (messages, [*map(jetstream_2, messages), notice])
    )
    assert len(first.entries) >= 3
    assert [(each.id, each.user, each.version, each.deleted) for each in first.entries] == [
        (each.id, each.user, each.version, each.deleted) for each in second.entries
    ]
    assert second.refusals == []


def test_twitters_older_shapes_give_posts_links_and_deletions(stream):
    def tweet(id, user, text, **fields):
        created = "Mon Mar 04 09:00:00 +0100 2024"
        return {
            "id": id,
            "id_str": str(id),
            "created_at": created,
            "text": text,
            "user": {"id_str": str(user)},
        } | fields

    first = tweet(10, 1, "R&amp;D")
    whole = {"full_text": "All of it", "entities": {"user_mentions": [{"id": 5, "id_str": "5"}]}}
    messages = [
        {"statuses": [first, tweet(11, 2, "RT @a: R&amp;D", retweeted_status=first)]},
        tweet(12, 3, "All…", extended_tweet=whole, in_reply_to_user_id=4, in_reply_to_user_id_str="4"),
        tweet(13, 6, "So", quoted_status=first),
        tweet(14, 7, "Gone", in_reply_to_user_id_str="1"),
        {"delete": {"status": {"id": 14, "id_str": "14"}, "timestamp_ms": "1760000000000"}},
        {"limit": {"track": 3}},
        {"tweet": {"id_str": "15", "full_text": "RT @a: another's words"}},
    ]
    posts, links = (stream(kind, format="x").feed(*messages) for kind in ("posts", "links"))
    assert posts.posts == {"10": ("1", "R&D"), "12": ("3", "All of it"), "13": ("6", "So")}
    assert (posts.entries[0].time, posts.refusals, links.refusals) == (1709539200, [], [])
    assert links.links == [
        ("2", "repost", "1"),
        ("3", "mention", "5"),
        ("3", "reply", "4"),
        ("6", "mention", "1"),
    ]


def test_a_compliance_jobs_line_erases_only_an_id_that_can_be_a_users(stream):
    lines = [
        {"id": "7"},
        {"id": "8", "type": "users"},
        {"id": "9" * 18},
        {"id": "6" * 18, "reason": "scrub_geo"},
    ]
    links = stream("links", format="x").feed(
        *({"action": "delete", "reason": "deleted"} | each for each in lines)
    )
    assert links.erased == ["8", "9" * 18]


@pytest.mark.parametrize("name", ["reddit", "discourse"])
def test_a_mention_in_other_letters_leads_to_the_name_as_its_owner_spells_it(stream, name):
    write = SHAPES[name].write
    typed = json.dumps(write(REPLY._replace(mentions=(3,)))).replace("user3", "USER3").encode()
    own = write(Said(20, 3, "Hello"))
    for one, other in ((typed, own), (own, typed)):
        assert stream("links", format=name).feed(one).feed(other).links == [("user2", "mention", "user3")]


@pytest.mark.parametrize(("kind", "left"), [("posts", "posts"), ("links", "links"), ("qa", "pairs")])
def test_a_destroyed_discourse_topic_takes_its_posts_along_until_it_is_recovered(stream, kind, left):
    first, reply, late = map(shapes.discourse, (FIRST, REPLY, Said(12, 3, "Late", FIRST)))
    read = stream(kind, format="discourse", id_prefix="a:")
    read.translate.observe(read.batch([first]))  # Another worker answered this one.
    before = getattr(read.feed(reply), left)
    assert before
    read.feed({"event": "topic_destroyed", "topic": {"id": 10, "deleted_at": iso(LATER)}}).feed(late)
    assert not getattr(read, left)
    read.feed({"event": "topic_recovered", "topic": {"id": 10}})
    read.feed(changed(first, "post", updated_at=iso(LATER + 1)), reply)
    assert len(getattr(read, left)) == len(before) + (kind == "posts")
