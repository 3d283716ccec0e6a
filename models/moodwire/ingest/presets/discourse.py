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
    ItemContents,
    LinkEvent,
    PairEvent,
    ParentEvent,
    PostEvent,
    RawItem,
    ThreadEvent,
    deletion,
    erasure,
    links_of,
    parent_deletion,
    question_event,
    reply_to,
    spelling_of,
    typed_mention,
)
from moodwire.messages.fields import Text

_REGULAR = 1  # The other types of post are moderators' notices and whispers.
_mentions = re.compile(r'<a class="mention"[^<>]*>@([^<]+)</a>').findall


class _DiscourseUser(msgspec.Struct, gc=False):
    username: str | None = None


class _DiscourseTopic(msgspec.Struct, gc=False):
    id: int
    deleted_at: str | None = None


class _PostStream(msgspec.Struct, gc=False):
    posts: tuple[Raw, ...] = ()


class _DiscourseMessage(msgspec.Struct, gc=False):
    """A webhook's body, a page, or a post."""

    event: str | None = None
    post: "_DiscourseMessage | None" = None
    like: "_DiscourseMessage | None" = None
    user: _DiscourseUser | None = None
    topic: _DiscourseTopic | None = None
    latest_posts: tuple[Raw, ...] | None = None
    post_stream: _PostStream | None = None
    title: Text | None = None
    archetype: str | None = None
    id: int | None = None
    username: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    deleted_at: str | None = None
    user_deleted: bool | None = None
    version: int = 1
    cooked: Text | None = None
    cooked_hidden: bool | None = None
    post_type: int = _REGULAR
    post_number: int | None = None
    reply_to_post_number: int | None = None
    reply_to_user: _DiscourseUser | None = None
    topic_id: int | None = None
    topic_title: Text | None = None
    topic_archetype: str | None = None


_decode = msgspec.json.Decoder(_DiscourseMessage).decode
_decode_names = msgspec.json.Decoder(dict[str, Raw]).decode


def read(kind: InputKind, item: RawItem) -> ItemContents:
    message = _decode(item)
    if message.post or message.post_number:
        return _post_events(kind, message.post or message, message.event)
    if message.latest_posts is not None:
        return message.latest_posts
    if message.post_stream:
        return () if message.archetype == "private_message" else _titled(message.post_stream, message.title)
    if message.like and (post := message.like.post) and (user := message.like.user):
        id = f"{post.id}#like-{user.username}"
        like = LinkEvent(id, source=user.username, target=post.username, type="like")
        return [like] if kind == "links" and _is_public(post) else ()
    if message.user and message.event == "user_destroyed":
        return erasure(kind, message.user.username)
    if topic := message.topic:
        if message.event == "topic_recovered":
            return [ThreadEvent(str(topic.id))]
        if message.event == "topic_destroyed" or topic.deleted_at:
            question = parent_deletion(kind, f"{topic.id}/1", topic.deleted_at)
            return [*question, ThreadEvent(str(topic.id), time=topic.deleted_at, deleted=True)]
    # Any other webhook has one field, named for what it is about.
    if message.event is None and len(_decode_names(item)) != 1:
        raise BadRecordError("not a Discourse webhook, post or page")
    return ()


def _titled(stream: _PostStream, title: str | None) -> ItemContents:
    """The posts of a topic's page. They lack its title, which the first one needs."""
    if not (title and stream.posts):
        return stream.posts
    first = {"topic_title": title} | _decode_names(stream.posts[0])
    return [Raw(msgspec.json.encode(first)), *stream.posts[1:]]


def _is_public(post: _DiscourseMessage) -> bool:
    return post.post_type == _REGULAR and post.topic_archetype != "private_message"


def _post_events(kind: InputKind, given: _DiscourseMessage, event: str | None) -> ItemContents:
    if given.id is None or given.topic_id is None or given.post_number is None:
        raise BadRecordError("a post needs its id, topic_id and post_number")
    if not _is_public(given):
        return ()
    id, topic, is_question = str(given.id), str(given.topic_id), given.post_number == 1
    # Replies name their parent by its number in the topic, and not by its id.
    number = f"{topic}/{given.post_number}"
    if event == "post_destroyed" or given.deleted_at or given.user_deleted:
        own = [] if kind == "qa" and is_question else deletion(kind, id, given.deleted_at)
        return [*parent_deletion(kind, number, given.deleted_at), *own]
    if given.cooked_hidden:  # Its text is the forum's notice that the post was flagged.
        return ()
    updated = ON_ARRIVAL if event == "post_recovered" else given.updated_at
    post = PostEvent(id, given.username, given.created_at, updated, None, given.cooked, "html")
    membership = ThreadEvent(topic, member=id)
    if kind == "links":
        parent = None if is_question else f"{topic}/{given.reply_to_post_number or 1}"
        addressees = [reply_to(given.reply_to_user and given.reply_to_user.username, parent)]
        addressees += map(typed_mention, _mentions(given.cooked or ""))
        author = ParentEvent(number, post.user, post.time, updated)
        return [author, *spelling_of(post), *links_of(post, addressees, given.version > 1), membership]
    if given.cooked is None:
        raise BadRecordError("cooked is missing")
    if is_question and given.topic_title:
        post.text = f"<p>{html.escape(given.topic_title)}</p>{given.cooked}"
    if kind == "posts":
        return [post, membership]
    if is_question:
        return [question_event(number, post.user, post.text, "html", updated)]
    answer = PairEvent(id, post.user, post.time, updated, None, None, post.text, "html", f"{topic}/1")
    return [answer, membership]
