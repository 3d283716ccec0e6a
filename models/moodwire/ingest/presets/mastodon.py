"""Mastodon's statuses and notifications: bare, in a streaming event, or in a webhook.

Ids are those of the server that was asked, and a user is an account's id.
"""

from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import Found, Item, Linked, Tie, Written, deletion, links_of

_CARRIERS = ("update", "status.update", "notification", "status.created", "status.updated")


class _Account(msgspec.Struct, gc=False):
    id: str | int


class _Other(msgspec.Struct, gc=False):
    """The status that is boosted, or that a notification is about."""

    id: str | int
    account: _Account


class _Message(msgspec.Struct, gc=False):
    """An event, a status or a notification."""

    event: str | None = None
    payload: Raw = Raw()
    object: Raw = Raw()
    id: str | int | None = None
    account: _Account | None = None
    created_at: str | None = None
    edited_at: str | None = None
    visibility: str | None = None
    content: str | None = None
    in_reply_to_account_id: str | int | None = None
    mentions: tuple[_Account, ...] | None = None
    reblog: _Other | None = None
    type: str | None = None
    status: Raw = Raw()


_decode = msgspec.json.Decoder(_Message).decode
_decode_other = msgspec.json.Decoder(_Other).decode
_decode_string = msgspec.json.Decoder(str).decode
_decode_id = msgspec.json.Decoder(str | int).decode


def read(kind: InputKind, item: Item) -> Found:
    message = _decode(item)
    if message.event is not None:
        return _streamed(kind, message)
    if message.id is None or message.account is None:
        raise BadRecordError("not a Mastodon event, status or notification")
    if message.type is not None:
        return _notified(kind, message, message.account)
    if message.visibility == "direct":
        return ()
    user, time = message.account.id, message.created_at
    post = Written(message.id, user, time, message.edited_at, None, message.content, "html")
    if message.reblog:
        return links_of(post, [Tie("repost", message.reblog.account.id)]) if kind == "links" else ()
    if kind == "posts":
        return [post]
    mentions = [Tie("mention", account.id) for account in message.mentions or ()]
    return links_of(post, [Tie("reply", message.in_reply_to_account_id), *mentions], bool(message.edited_at))


def _streamed(kind: InputKind, message: _Message) -> Found:
    if message.event == "delete":
        return deletion(kind, _decode_id(message.payload))
    if message.event not in _CARRIERS:
        return ()
    carried: Any = message.payload or message.object
    # The streaming API sends its payload as JSON within a string.
    return [Raw(_decode_string(carried).encode()) if bytes(carried)[:1] == b'"' else carried]


def _notified(kind: InputKind, message: _Message, account: _Account) -> Found:
    if message.type in ("mention", "status", "update", "quote"):
        return [message.status]
    if kind != "links" or message.type not in ("favourite", "reblog"):
        return ()
    status, type = _decode_other(message.status), "like" if message.type == "favourite" else "repost"
    id = f"{status.id}#{type}-{account.id}"
    return [Linked(id, time=message.created_at, source=account.id, target=status.account.id, type=type)]
