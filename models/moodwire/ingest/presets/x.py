"""X's API v2: posts that are bare, in a stream's message or in a page, and compliance events.

A user is an `author_id`. An edit is a new post with an id of its own, which takes back the earlier ones.
"""

from operator import attrgetter
from xml.sax.saxutils import unescape

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import (
    Event,
    Found,
    Item,
    Parent,
    Tie,
    Written,
    deletion,
    erasure,
    links_of,
)


class _Named(msgspec.Struct, gc=False):
    id: str | None = None
    type: str | None = None
    author_id: str | None = None


class _Entities(msgspec.Struct, gc=False):
    mentions: tuple[_Named, ...] = ()


class _Note(msgspec.Struct, gc=False):
    text: str | None = None


class _Compliance(msgspec.Struct, gc=False):
    event_at: str | None = None
    tweet: _Named | None = None
    user: _Named | None = None
    edit_tweet_ids: tuple[str, ...] = ()


class _Includes(msgspec.Struct, gc=False):
    tweets: tuple[_Named, ...] = ()


class _Post(msgspec.Struct, gc=False):
    """A post, a compliance event, or the message that holds one of them as its `data`."""

    data: "_Post | list[Raw] | None" = None
    includes: _Includes | None = None
    id: str | None = None
    text: str | None = None
    author_id: str | None = None
    created_at: str | None = None
    note_tweet: _Note | None = None
    in_reply_to_user_id: str | None = None
    referenced_tweets: tuple[_Named, ...] = ()
    entities: _Entities | None = None
    edit_history_tweet_ids: tuple[str, ...] = ()
    delete: _Compliance | None = None
    drop: _Compliance | None = None
    tweet_edit: _Compliance | None = None
    user_delete: _Compliance | None = None
    user_suspend: _Compliance | None = None
    user_protect: _Compliance | None = None
    meta: Raw = Raw()
    errors: Raw = Raw()


_TYPES = {"replied_to": "reply", "retweeted": "repost", "quoted": "mention"}

_type_of = attrgetter("type")
_decode = msgspec.json.Decoder(_Post).decode


def read(kind: InputKind, item: Item) -> Found:
    message = _decode(item)
    data = message.data
    if data is None:
        if message.text is None and not (message.meta or message.errors):
            raise BadRecordError("not a post or an event of X's API v2")
        data = message
    found: Found = data if isinstance(data, list) else _events(kind, data)
    if kind == "links" and message.includes and message.includes.tweets:
        return [*(Parent(post.id, post.author_id) for post in message.includes.tweets), *found]
    return found


def _events(kind: InputKind, given: _Post) -> list[Event]:
    if given.text is None:
        return _complied(kind, given)
    if given.id is None:
        raise BadRecordError("id is missing")
    post = Written(given.id, given.author_id, given.created_at)
    history, references = given.edit_history_tweet_ids, given.referenced_tweets
    events = _superseded(kind, history, given.id, given.created_at) if len(history) > 1 else []
    # A repost's text, and the mentions in it, are another's words.
    reposts = "retweeted" in map(_type_of, references)
    if kind == "posts":
        text = (given.note_tweet and given.note_tweet.text) or given.text
        post.text = unescape(text) if "&" in text else text
        return events if reposts else [*events, post]
    ties = [Tie("reply", given.in_reply_to_user_id)]
    for each in references:
        if each.type in _TYPES and not (each.type == "replied_to" and given.in_reply_to_user_id):
            ties.append(Tie(_TYPES[each.type], each.author_id, each.id))
    mentions = given.entities.mentions if given.entities else ()
    if mentions and not reposts:
        ties += [Tie("mention", user.id) for user in mentions]
    elif mentions and mentions[0].id and given.text.startswith("RT @"):
        ties = [Tie("repost", mentions[0].id)]
    return [*events, Parent(post.id, post.user), *links_of(post, ties)]


def _complied(kind: InputKind, given: _Post) -> list[Event]:
    if (gone := given.delete or given.drop) and gone.tweet:
        return deletion(kind, gone.tweet.id, gone.event_at)
    if (edit := given.tweet_edit) and edit.tweet:
        return _superseded(kind, edit.edit_tweet_ids, edit.tweet.id, edit.event_at)
    if (closed := given.user_delete or given.user_suspend or given.user_protect) and closed.user:
        return erasure(kind, closed.user.id, closed.event_at)
    return []


def _superseded(kind: InputKind, history: tuple[str, ...], id: str | None, time: str | None) -> list[Event]:
    """The deletions of the versions before `id`. X allows five edits."""
    earlier = history[: history.index(id)][-5:] if id in history else ()
    return [event for old in earlier for event in deletion(kind, old, time)]
