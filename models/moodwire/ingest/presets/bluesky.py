"""Bluesky's Jetstream. A post's id is its at:// URI, and a user is a DID."""

from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import Found, Item, Linked, Tie, Written, deletion, erasure, links_of

_POST = "app.bsky.feed.post"
_LINKS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost", "app.bsky.graph.follow": "follow"}
# An account is also inactive while its host is out of step or throttled.
_STILL_OPEN = ("desynchronized", "throttled")


class _Commit(msgspec.Struct, gc=False):
    operation: str
    collection: str
    rkey: str
    record: Raw = Raw(b"{}")  # Other apps' records come too, in any shape.


class _Account(msgspec.Struct, gc=False):
    active: bool
    status: str | None = None


class _Event(msgspec.Struct, gc=False):
    did: str
    time_us: int
    commit: _Commit | None = None
    account: _Account | None = None


class _Reference(msgspec.Struct, gc=False):
    """A quote that comes with pictures has its reference one `record` further down."""

    uri: str | None = None
    record: "_Reference | None" = None


class _Reply(msgspec.Struct, gc=False):
    parent: _Reference


class _Feature(msgspec.Struct, gc=False):
    did: str | None = None


class _Facet(msgspec.Struct, gc=False):
    features: tuple[_Feature, ...] = ()


class _Text(msgspec.Struct, rename="camel", gc=False):
    text: str
    created_at: Any = None


class _Record(msgspec.Struct, rename="camel", gc=False):
    created_at: Any = None
    subject: str | _Reference | None = None
    reply: _Reply | None = None
    facets: tuple[_Facet, ...] | None = None
    embed: _Reference | None = None


_decode_event, _decode_text, _decode_record = (
    msgspec.json.Decoder(shape).decode for shape in (_Event, _Text, _Record)
)


def read(kind: InputKind, item: Item) -> Found:
    event: Any = _decode_event(item)
    commit, user = event.commit, event.did
    # Clients set `createdAt` as they please, so the relay's clock orders the versions.
    updated = event.time_us
    if commit is None:
        closed = event.account and not event.account.active and event.account.status not in _STILL_OPEN
        return erasure(kind, user, updated) if closed else ()
    collection, deleted = commit.collection, commit.operation == "delete"
    if collection != _POST and (kind == "posts" or collection not in _LINKS):
        return ()
    id = f"at://{user}/{collection}/{commit.rkey}"
    if deleted:
        return deletion(kind, id, updated) if collection == _POST else [Linked(id, None, updated, None, True)]
    if kind == "posts":
        post: Any = _decode_text(commit.record)
        return [Written(id, user, post.created_at, updated, None, post.text)]
    record: Any = _decode_record(commit.record)
    if collection == _POST:
        if not (record.reply or record.facets or record.embed) and commit.operation == "create":
            return ()
        return links_of(
            Written(id, user, record.created_at, updated), _ties(record), commit.operation == "update"
        )
    target = record.subject if isinstance(record.subject, str) else _author(record.subject)
    if target is None:
        raise BadRecordError("commit.record.subject names nobody")
    return [Linked(id, None, record.created_at, updated, None, user, target, _LINKS[collection])]


def _ties(record: _Record) -> list[Tie]:
    ties = [Tie("reply", _author(record.reply.parent))] if record.reply else []
    if record.embed and record.embed.record:
        ties.append(Tie("mention", _author(record.embed.record.record or record.embed.record)))
    for facet in record.facets or ():
        ties += [Tie("mention", feature.did) for feature in facet.features if feature.did]
    return ties


def _author(reference: _Reference | None) -> str | None:
    uri = reference.uri if reference else None
    return uri.split("/", 3)[2] if uri and uri.startswith("at://") else None
