"""Mastodon's statuses and notifications: bare, in a streaming event, or in a webhook.

Ids are those of the server that was asked, and a user is an account's id.
"""

import html

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import Addressee, ItemContents, LinkEvent, PostEvent, RawItem, deletion, links_of

_CARRIERS = ("update", "status.update", "notification", "status.created", "status.updated")
# A status for followers only is called private.
_NOT_PUBLIC = ("direct", "private")


class _MastodonAccount(msgspec.Struct, gc=False):
    id: str | int


class _OtherStatus(msgspec.Struct, gc=False):
    """The status that is boosted or quoted, or that a notification is about."""

    id: str | int
    account: _MastodonAccount
    visibility: str | None = None


class _MastodonQuote(msgspec.Struct, gc=False):
    """It has its status only once the quoted author has accepted it."""

    quoted_status: _OtherStatus | None = None


class _MastodonMessage(msgspec.Struct, gc=False):
    """An event, a status or a notification."""

    event: str | None = None
    payload: Raw = Raw()
    object: Raw = Raw()
    id: str | int | None = None
    account: _MastodonAccount | None = None
    created_at: str | None = None
    edited_at: str | None = None
    visibility: str | None = None
    spoiler_text: str | None = None
    content: str | None = None
    in_reply_to_account_id: str | int | None = None
    mentions: tuple[_MastodonAccount, ...] | None = None
    reblog: _OtherStatus | None = None
    quote: _MastodonQuote | None = None
    type: str | None = None
    status: Raw = Raw()


_decode = msgspec.json.Decoder(_MastodonMessage).decode
_decode_other = msgspec.json.Decoder(_OtherStatus).decode
_decode_string = msgspec.json.Decoder(str).decode
_decode_id = msgspec.json.Decoder(str | int).decode


def read(kind: InputKind, item: RawItem) -> ItemContents:
    message = _decode(item)
    if message.event is not None:
        return _streamed(kind, message)
    if message.id is None or message.account is None:
        raise BadRecordError("not a Mastodon event, status or notification")
    if message.type is not None:
        return _notified(kind, message, message.account)
    if message.visibility in _NOT_PUBLIC:
        return ()
    user, time = message.account.id, message.created_at
    post = PostEvent(message.id, user, time, message.edited_at, None, message.content, "html")
    if message.reblog:
        return links_of(post, [("repost", message.reblog.account.id, None)]) if kind == "links" else ()
    if kind == "posts":
        if message.spoiler_text:
            post.text = f"<p>{html.escape(message.spoiler_text)}</p>{post.text or ''}"
        return [post]
    addressees: list[Addressee] = [("reply", message.in_reply_to_account_id, None)]
    if message.quote and message.quote.quoted_status:
        addressees.append(("mention", message.quote.quoted_status.account.id, None))
    addressees += [("mention", account.id, None) for account in message.mentions or ()]
    return links_of(post, addressees, bool(message.edited_at))


def _streamed(kind: InputKind, message: _MastodonMessage) -> ItemContents:
    if message.event == "delete":
        return deletion(kind, _decode_id(message.payload))
    if message.event not in _CARRIERS:
        return ()
    carried = message.payload or message.object
    # The streaming API sends its payload as JSON within a string.
    return [Raw(_decode_string(carried).encode()) if bytes(carried)[:1] == b'"' else carried]


def _notified(kind: InputKind, message: _MastodonMessage, account: _MastodonAccount) -> ItemContents:
    if message.type in ("mention", "status", "update", "quote"):
        return [message.status]
    if kind != "links" or message.type not in ("favourite", "reblog"):
        return ()
    status, type = _decode_other(message.status), "like" if message.type == "favourite" else "repost"
    id = f"{status.id}#{type}-{account.id}"
    link = LinkEvent(id, time=message.created_at, source=account.id, target=status.account.id, type=type)
    return () if status.visibility in _NOT_PUBLIC else [link]
