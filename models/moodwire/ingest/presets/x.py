"""X's API v2: posts that are bare, in a stream's message or in a page, and compliance events.

A user is an `author_id`. An edit is a new post with an id of its own, which takes back the earlier ones.
The API has named several fields after tweets and after posts, and both names are read.
"""

import re
from typing import Any
from xml.sax.saxutils import unescape

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import (
    Addressee,
    ItemContents,
    ParentEvent,
    PostEvent,
    RawItem,
    SourceEvent,
    deletion,
    erasure,
    links_of,
    parent_deletion,
)
from moodwire.ingest.presets import x_v1

_LINK_TYPES = {"replied_to": "reply", "retweeted": "repost", "reposted": "repost", "quoted": "mention"}
# Ids of this size come from one generator, so a user and a post never share one.
_UNIQUE_ID_DIGITS = 12

# What X puts in the place of a text that it will not show.
_is_notice = re.compile(
    r"(@\w+'s account (is temporarily unavailable because|has been withheld in)"
    r"|This (Tweet|Post|post) from @\w+ has been withheld in) .* Learn more\.$"
).match


class _XReference(msgspec.Struct, gc=False):
    id: str | None = None
    type: str | None = None
    author_id: str | None = None


class _XEntities(msgspec.Struct, gc=False):
    mentions: tuple[_XReference, ...] = ()


class _XNote(msgspec.Struct, gc=False):
    """The whole of a long post."""

    text: str | None = None
    entities: _XEntities | None = None


class _XCompliance(msgspec.Struct, gc=False):
    event_at: str | None = None
    tweet: _XReference | None = None
    post: _XReference | None = None
    user: _XReference | None = None
    edit_tweet_ids: tuple[str, ...] = ()
    edit_post_ids: tuple[str, ...] = ()


class _XIncludes(msgspec.Struct, gc=False):
    tweets: tuple[_XReference, ...] = ()
    posts: tuple[_XReference, ...] = ()


class _XPost(msgspec.Struct, gc=False):
    id: Any = None
    text: str | None = None
    author_id: str | None = None
    created_at: str | None = None
    in_reply_to_user_id: Any = None
    entities: _XEntities | None = None
    note_tweet: _XNote | None = None
    note_post: _XNote | None = None
    referenced_tweets: tuple[_XReference, ...] = ()
    referenced_posts: tuple[_XReference, ...] = ()
    edit_history_tweet_ids: tuple[str, ...] = ()
    edit_history_post_ids: tuple[str, ...] = ()


class _XMessage(_XPost, gc=False):
    """A bare post, or the message that holds a post, a page of them or a compliance event as its `data`."""

    data: _XPost | list[Raw] | None = None
    includes: _XIncludes | None = None
    id_str: str | None = None


class _XOtherMessage(msgspec.Struct, gc=False):
    """A message with no post: a compliance event, a line of a compliance job's results, or an empty page."""

    data: "_XOtherMessage | None" = None
    delete: _XCompliance | None = None
    drop: _XCompliance | None = None
    tweet_edit: _XCompliance | None = None
    post_edit: _XCompliance | None = None
    user_delete: _XCompliance | None = None
    user_suspend: _XCompliance | None = None
    user_protect: _XCompliance | None = None
    id: str | None = None
    action: str | None = None
    reason: str | None = None
    redacted_at: str | None = None
    type: str | None = None
    meta: Raw = Raw()
    errors: Raw = Raw()


_decode = msgspec.json.Decoder(_XMessage).decode
_decode_other = msgspec.json.Decoder(_XOtherMessage).decode


def read(kind: InputKind, item: RawItem) -> ItemContents:
    message = _decode(item)
    data = message.data
    contents: ItemContents
    if isinstance(data, list):
        contents = data
    elif (data := data or message).text is not None and message.id_str is None:
        contents = _post_events(kind, data, data.text)
    elif message.data is None and (old := x_v1.as_v2(item)) is not None:
        return read(kind, old) if old else ()
    else:
        return _other_events(kind, _decode_other(item))
    if (
        kind == "links"
        and message.includes
        and (included := message.includes.tweets or message.includes.posts)
    ):
        return [*(ParentEvent(post.id, post.author_id) for post in included), *contents]
    return contents


def _post_events(kind: InputKind, given: _XPost, text: str) -> list[SourceEvent]:
    id, time = given.id, given.created_at
    if type(id) is not str:
        raise BadRecordError("id is missing, or is not a string")
    if text.endswith("Learn more.") and _is_notice(text):
        return []
    history = given.edit_history_tweet_ids or given.edit_history_post_ids
    events = _superseded(kind, history, id, time) if len(history) > 1 else []
    note, answered = given.note_tweet or given.note_post, given.in_reply_to_user_id
    addressees: list[Addressee] = [("reply", answered, None)] if answered else []
    is_repost = False
    for reference in given.referenced_tweets or given.referenced_posts:
        link_type = _LINK_TYPES.get(reference.type or "")
        if link_type and not (link_type == "reply" and answered):
            is_repost |= link_type == "repost"
            addressees.append((link_type, reference.author_id, None if reference.author_id else reference.id))
    if kind == "posts":
        # A repost's text is another user's words.
        if not is_repost:
            text = (note and note.text) or text
            events.append(
                PostEvent(id, given.author_id, time, None, None, unescape(text) if "&" in text else text)
            )
        return events
    if (entities := (note and note.entities) or given.entities) and entities.mentions:
        if not is_repost:
            addressees += [("mention", user.id, None) for user in entities.mentions]
        elif entities.mentions[0].id and text.startswith("RT @"):
            addressees = [("repost", entities.mentions[0].id, None)]
    events.append(ParentEvent(id, given.author_id, time))
    return events + links_of(PostEvent(id, given.author_id, time), addressees) if addressees else events


def _other_events(kind: InputKind, message: _XOtherMessage) -> list[SourceEvent]:
    given = message.data or message
    if (gone := given.delete or given.drop) and (post := gone.tweet or gone.post):
        return _deleted(kind, post.id, gone.event_at)
    if (edit := given.tweet_edit or given.post_edit) and (post := edit.tweet or edit.post):
        return _superseded(kind, edit.edit_tweet_ids or edit.edit_post_ids, post.id, edit.event_at)
    if (closed := given.user_delete or given.user_suspend or given.user_protect) and closed.user:
        return erasure(kind, closed.user.id, closed.event_at)
    if given.id and given.action:
        return _job_events(kind, given, given.id) if given.action == "delete" else []
    if not (message.data or message.meta or message.errors):
        raise BadRecordError("not a post or an event of X's API")
    return []


def _job_events(kind: InputKind, line: _XOtherMessage, id: str) -> list[SourceEvent]:
    """A job's line does not say whether its id is a post's or a user's, unless the job's `type` was added."""
    if line.reason == "scrub_geo":
        return []
    is_user = line.type == "users" or (line.type is None and len(id) >= _UNIQUE_ID_DIGITS)
    events = [] if line.type == "users" else _deleted(kind, id, line.redacted_at)
    return events + erasure(kind, id, line.redacted_at) if is_user else events


def _deleted(kind: InputKind, id: str | None, time: str | None) -> list[SourceEvent]:
    return deletion(kind, id, time) + parent_deletion(kind, id, time)


def _superseded(
    kind: InputKind, history: tuple[str, ...], id: str | None, time: str | None
) -> list[SourceEvent]:
    """The deletions of the versions before `id`. X allows five edits."""
    earlier = history[: history.index(id)][-5:] if id in history else ()
    return [event for old in earlier for event in deletion(kind, old, time)]
