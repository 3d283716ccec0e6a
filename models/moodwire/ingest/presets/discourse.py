"""Discourse's webhooks, and its API's posts: alone, in a topic, or as the latest posts.

A user is a username. A topic's first post is its question, and each later one an answer to it.
"""

import html
import re

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import (
    ON_ARRIVAL,
    Answered,
    Found,
    Item,
    Linked,
    Parent,
    Tie,
    Written,
    asked,
    deletion,
    erasure,
    links_of,
)
from moodwire.messages.fields import Text

_REGULAR = 1  # The other types of post are moderators' notices and whispers.
_mentions = re.compile(r'<a class="mention"[^<>]*>@([^<]+)</a>').findall


class _User(msgspec.Struct, gc=False):
    username: str | None = None


class _Stream(msgspec.Struct, gc=False):
    posts: tuple[Raw, ...] = ()


class _Message(msgspec.Struct, gc=False):
    """A webhook's body, a page, or a post."""

    event: str | None = None
    post: "_Message | None" = None
    like: "_Message | None" = None
    user: _User | None = None
    latest_posts: tuple[Raw, ...] | None = None
    post_stream: _Stream | None = None
    archetype: str | None = None
    id: int | None = None
    username: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    deleted_at: str | None = None
    user_deleted: bool | None = None
    version: int = 1
    cooked: Text | None = None
    post_type: int = _REGULAR
    post_number: int | None = None
    reply_to_post_number: int | None = None
    reply_to_user: _User | None = None
    topic_id: int | None = None
    topic_title: Text | None = None
    topic_archetype: str | None = None


_decode = msgspec.json.Decoder(_Message).decode
_decode_names = msgspec.json.Decoder(dict[str, Raw]).decode


def read(kind: InputKind, item: Item) -> Found:
    message = _decode(item)
    if message.post or message.post_number:
        return _posted(kind, message.post or message, message.event)
    if message.latest_posts is not None:
        return message.latest_posts
    if message.post_stream:
        return () if message.archetype == "private_message" else message.post_stream.posts
    if message.like and (post := message.like.post) and (user := message.like.user):
        like = Linked(
            f"{post.id}#like-{user.username}", source=user.username, target=post.username, type="like"
        )
        return [like] if kind == "links" and _is_public(post) else ()
    if message.user and message.event == "user_destroyed":
        return erasure(kind, message.user.username)
    # Any other webhook has one field, named for what it is about.
    if message.event is None and len(_decode_names(item)) != 1:
        raise BadRecordError("not a Discourse webhook, post or page")
    return ()


def _is_public(post: _Message) -> bool:
    return post.post_type == _REGULAR and post.topic_archetype != "private_message"


def _posted(kind: InputKind, given: _Message, event: str | None) -> Found:
    if given.id is None or given.topic_id is None or given.post_number is None:
        raise BadRecordError("a post needs its id, topic_id and post_number")
    if not _is_public(given):
        return ()
    # Replies name their parent by its number in the topic, and not by its id.
    topic, is_question = given.topic_id, given.post_number == 1
    if event == "post_destroyed" or given.deleted_at or given.user_deleted:
        if kind == "qa" and is_question:
            return [Parent(f"{topic}/1", deleted=True)]
        return deletion(kind, given.id, given.deleted_at)
    updated = ON_ARRIVAL if event == "post_recovered" else given.updated_at
    post = Written(given.id, given.username, given.created_at, updated, None, given.cooked, "html")
    if kind == "links":
        parent = None if is_question else f"{topic}/{given.reply_to_post_number or 1}"
        ties = [Tie("reply", given.reply_to_user and given.reply_to_user.username, parent)]
        ties += [Tie("mention", name) for name in _mentions(given.cooked or "")]
        return [Parent(f"{topic}/{given.post_number}", post.user), *links_of(post, ties, given.version > 1)]
    if given.cooked is None:
        raise BadRecordError("cooked is missing")
    if is_question and given.topic_title:
        post.text = f"<p>{html.escape(given.topic_title)}</p>{given.cooked}"
    if kind == "posts":
        return [post]
    if is_question:
        return [asked(f"{topic}/1", post.text, "html", None if event == "post_recovered" else updated)]
    return [
        Answered(post.id, post.user, post.time, post.updated, None, None, post.text, "html", f"{topic}/1")
    ]
