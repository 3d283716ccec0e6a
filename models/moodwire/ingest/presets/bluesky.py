"""Bluesky's Jetstream, in versions 1 and 2. A post's id is its at:// URI, and a user is a DID."""

from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import (
    Addressee,
    ItemContents,
    LinkEvent,
    PostEvent,
    RawItem,
    deletion,
    erasure,
    links_of,
)

_POST = "app.bsky.feed.post"
_LINKS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost", "app.bsky.graph.follow": "follow"}
# An account is also inactive while its host is out of step or throttled.
_STILL_OPEN = ("desynchronized", "throttled")


class _BlueskyAccount(msgspec.Struct, gc=False):
    active: bool
    status: str | None = None


class _JetstreamFrame(msgspec.Struct, gc=False):
    """Version 1 has a `commit` within the event. Version 2 has it all side by side, within a `payload`."""

    did: str | None = None
    time_us: int | None = None
    commit: "_JetstreamFrame | None" = None
    account: _BlueskyAccount | None = None
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: Raw = Raw(b"{}")  # Other apps' records come too, in any shape.
    time: str | None = None
    payload: "_JetstreamFrame | None" = None
    type: str | None = msgspec.field(default=None, name="$type")


class _RecordReference(msgspec.Struct, gc=False):
    """A quote that comes with pictures has its reference one `record` further down."""

    uri: str | None = None
    record: "_RecordReference | None" = None


class _ReplyReference(msgspec.Struct, gc=False):
    parent: _RecordReference


class _FacetFeature(msgspec.Struct, gc=False):
    did: str | None = None


class _Facet(msgspec.Struct, gc=False):
    features: tuple[_FacetFeature, ...] = ()


class _BlueskyText(msgspec.Struct, rename="camel", gc=False):
    text: str
    created_at: Any = None


class _BlueskyLinks(msgspec.Struct, rename="camel", gc=False):
    created_at: Any = None
    subject: str | _RecordReference | None = None
    reply: _ReplyReference | None = None
    facets: tuple[_Facet, ...] | None = None
    embed: _RecordReference | None = None


_decode_frame = msgspec.json.Decoder(_JetstreamFrame).decode
_decode_text = msgspec.json.Decoder(_BlueskyText).decode
_decode_links = msgspec.json.Decoder(_BlueskyLinks).decode


def read(kind: InputKind, item: RawItem) -> ItemContents:
    frame = _decode_frame(item)
    event = frame.payload or frame
    commit, user = event.commit or event, event.did
    # Clients set `createdAt` as they please, so the relay's clock orders the versions.
    updated = event.time_us or event.time
    if user is None or updated is None:
        if frame.type in ("message", "error"):  # A notice about the stream itself.
            return ()
        raise BadRecordError("not an event of Bluesky's Jetstream")
    collection, operation = commit.collection, commit.operation
    if collection != _POST and (kind == "posts" or collection not in _LINKS):
        closed = event.account and not event.account.active and event.account.status not in _STILL_OPEN
        return erasure(kind, user, updated) if closed else ()
    if commit.rkey is None or operation is None:
        raise BadRecordError("a commit needs its operation and its rkey")
    id = f"at://{user}/{collection}/{commit.rkey}"
    if operation == "delete":
        return (
            deletion(kind, id, updated) if collection == _POST else [LinkEvent(id, None, updated, None, True)]
        )
    if kind == "posts":
        post = _decode_text(commit.record)
        return [PostEvent(id, user, post.created_at, updated, None, post.text)]
    record = _decode_links(commit.record)
    if collection == _POST:
        if not (record.reply or record.facets or record.embed) and operation == "create":
            return ()
        return links_of(
            PostEvent(id, user, record.created_at, updated), _addressees(record), operation == "update"
        )
    target = record.subject if isinstance(record.subject, str) else _author(record.subject)
    if target is None:
        raise BadRecordError("commit.record.subject names nobody")
    return [LinkEvent(id, None, record.created_at, updated, None, user, target, _LINKS[collection])]


def _addressees(record: _BlueskyLinks) -> list[Addressee]:
    named: list[Addressee] = [("reply", _author(record.reply.parent), None)] if record.reply else []
    if record.embed and record.embed.record:
        named.append(("mention", _author(record.embed.record.record or record.embed.record), None))
    for facet in record.facets or ():
        named += [("mention", feature.did, None) for feature in facet.features if feature.did]
    return named


def _author(reference: _RecordReference | None) -> str | None:
    uri = reference.uri if reference else None
    return uri.split("/", 3)[2] if uri and uri.startswith("at://") else None
