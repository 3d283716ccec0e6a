"""Messages as each source sends them, with the fields that we pass over. The tests use these too.

Each function writes one post. Ids and users are numbers, which it spells in the source's own way.
"""

import html
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

Message = dict[str, Any]

START = 1_760_000_000


class Said(NamedTuple):
    """A post. If it has a `parent`, it is a reply, and in a forum an answer to that question."""

    id: int
    user: int
    text: str
    parent: "Said | None" = None
    mentions: tuple[int, ...] = ()

    @property
    def seconds(self) -> int:
        return START + self.id

    @property
    def time(self) -> str:
        return iso(self.seconds)


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def did(user: int) -> str:
    return f"did:plc:{user:024}"


def at_uri(said: Said) -> str:
    return f"at://{did(said.user)}/app.bsky.feed.post/3l{said.id}"


def jetstream(user: int, seconds: int, collection: str, rkey: str, record: Message | None) -> Message:
    """A record's creation, or with no record its deletion."""
    commit: Message = {"rev": "3l3qo2vutsw2b", "operation": "delete", "collection": collection, "rkey": rkey}
    if record is not None:
        content = {"$type": collection, "createdAt": iso(seconds), **record}
        commit |= {"operation": "create", "record": content, "cid": "bafyrei" + "a" * 52}
    return {"did": did(user), "time_us": seconds * 1_000_000, "kind": "commit", "commit": commit}


def bluesky(said: Said) -> Message:
    record: Message = {"langs": ["en"], "text": said.text}
    if said.parent:
        reference = {"cid": "bafyrei" + "b" * 52, "uri": at_uri(said.parent)}
        record["reply"] = {"parent": reference, "root": reference}
    if said.mentions:
        features = [{"$type": "app.bsky.richtext.facet#mention", "did": did(user)} for user in said.mentions]
        record["facets"] = [{"index": {"byteStart": 0, "byteEnd": 4}, "features": [one]} for one in features]
    return jetstream(said.user, said.seconds, "app.bsky.feed.post", f"3l{said.id}", record)


def mastodon_account(user: int) -> Message:
    home = f"https://social.example/@user{user}"
    names = {"id": str(user), "username": f"user{user}", "acct": f"user{user}", "display_name": "A user"}
    looks = {
        "url": home,
        "avatar": home + "/avatar.png",
        "header": home + "/header.png",
        "note": "<p>Hello</p>",
    }
    return (
        names | looks | {"bot": False, "created_at": iso(0), "followers_count": 3, "emojis": [], "fields": []}
    )


def mastodon(said: Said) -> Message:
    return {
        "id": str(said.id),
        "created_at": said.time,
        "in_reply_to_id": said.parent and str(said.parent.id),
        "in_reply_to_account_id": said.parent and str(said.parent.user),
        "sensitive": False,
        "spoiler_text": "",
        "visibility": "public",
        "language": "en",
        "uri": f"https://social.example/users/user{said.user}/statuses/{said.id}",
        "replies_count": 0,
        "reblogs_count": 0,
        "favourites_count": 0,
        "edited_at": None,
        "reblog": None,
        "content": f"<p>{html.escape(said.text)}</p>",
        "account": mastodon_account(said.user),
        "mentions": [
            {"id": str(user), "username": f"user{user}", "acct": f"user{user}"} for user in said.mentions
        ],
        "media_attachments": [],
        "tags": [],
        "emojis": [],
        "card": None,
        "poll": None,
    }


def x(said: Said) -> Message:
    post: Message = {"id": str(said.id), "author_id": str(said.user), "created_at": said.time, "lang": "en"}
    post |= {"text": html.escape(said.text, quote=False), "edit_history_tweet_ids": [str(said.id)]}
    post["public_metrics"] = {"retweet_count": 0, "reply_count": 0, "like_count": 0, "quote_count": 0}
    if said.parent:
        post["in_reply_to_user_id"] = str(said.parent.user)
        post["referenced_tweets"] = [{"type": "replied_to", "id": str(said.parent.id)}]
    if said.mentions:
        named = [{"start": 0, "end": 4, "username": f"user{user}", "id": str(user)} for user in said.mentions]
        post["entities"] = {"mentions": named}
    users = [{"id": str(said.user), "name": "A user", "username": f"user{said.user}"}]
    return {"data": post, "includes": {"users": users}, "matching_rules": [{"id": "1", "tag": "brand"}]}


def reddit(said: Said) -> Message:
    text = html.escape(said.text, quote=False) + "".join(f" u/user{user}" for user in said.mentions)
    data: Message = {"id": str(said.id), "author": f"user{said.user}", "created_utc": float(said.seconds)}
    data |= {
        "edited": False,
        "subreddit": "gadgets",
        "subreddit_id": "t5_2qgzt",
        "score": 1,
        "stickied": False,
    }
    data |= {"author_flair_text": None, "distinguished": None, "permalink": f"/r/gadgets/comments/{said.id}/"}
    if said.parent is None:
        return {"kind": "t3", "data": data | {"name": f"t3_{said.id}", "title": text, "selftext": ""}}
    parent = f"{'t1' if said.parent.parent else 't3'}_{said.parent.id}"
    return {
        "kind": "t1",
        "data": data | {"name": f"t1_{said.id}", "body": text, "parent_id": parent, "replies": ""},
    }


def stackexchange(said: Said) -> Message:
    owner = {"account_id": 9, "reputation": 101, "user_id": said.user, "user_type": "registered"}
    item: Message = {
        "owner": owner | {"display_name": "A user", "link": f"https://qa.example/users/{said.user}"}
    }
    item |= {"score": 0, "creation_date": said.seconds, "last_activity_date": said.seconds}
    item["content_license"] = "CC BY-SA 4.0"
    if said.parent is None:
        return item | {
            "question_id": said.id,
            "tags": ["phones"],
            "title": html.escape(said.text),
            "body": "",
        }
    body = f"<p>{html.escape(said.text)}</p>\n"
    return item | {"answer_id": said.id, "question_id": said.parent.id, "is_accepted": False, "body": body}


def discourse(said: Said) -> Message:
    topic = said.parent or said
    named = "".join(f' <a class="mention" href="/u/user{user}">@user{user}</a>' for user in said.mentions)
    post: Message = {"id": said.id, "name": "A user", "username": f"user{said.user}", "user_id": said.user}
    post |= {"created_at": said.time, "updated_at": said.time, "deleted_at": None, "user_deleted": False}
    post |= {
        "post_number": said.id - topic.id + 1,
        "post_type": 1,
        "reply_to_post_number": None,
        "version": 1,
    }
    post |= {"topic_id": topic.id, "topic_slug": "a-topic", "topic_archetype": "regular", "category_id": 4}
    post |= {"topic_title": topic.text, "raw": said.text, "reads": 0, "trust_level": 1, "hidden": False}
    return {"post": post | {"cooked": f"<p>{html.escape(said.text)}{named}</p>" if said.parent else ""}}


class Shape(NamedTuple):
    """How a source writes a post, and how results then spell its id and a user."""

    write: Callable[[Said], Message]
    id: Callable[[Said], str] = lambda said: str(said.id)
    user: Callable[[int], str] = str


SHAPES = {
    "bluesky": Shape(bluesky, at_uri, did),
    "mastodon": Shape(mastodon),
    "x": Shape(x),
    "reddit": Shape(reddit, lambda said: f"{'t1' if said.parent else 't3'}_{said.id}", "user{}".format),
    "stackexchange": Shape(stackexchange),
    "discourse": Shape(discourse, user="user{}".format),
}
