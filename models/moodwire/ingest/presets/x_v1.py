"""Twitter's API v1.1, and the tweets.js of an account's archive, rewritten in the shape of X's API v2."""

from typing import Any

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.events import RawItem

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NOTICES = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}


class _TweetId(msgspec.Struct, gc=False):
    """A user, or a deleted tweet."""

    id_str: str | None = None


class _TweetEntities(msgspec.Struct, gc=False):
    user_mentions: tuple[_TweetId, ...] = ()


class _TweetEdits(msgspec.Struct, gc=False):
    """The API has the ids at the top. An archive has them one or two levels down."""

    edit_tweet_ids: tuple[str, ...] = ()
    archived_ids: tuple[str, ...] = msgspec.field(default=(), name="editTweetIds")
    initial: "_TweetEdits | None" = None
    edit: "_TweetEdits | None" = None
    control: "_TweetEdits | None" = msgspec.field(default=None, name="editControlInitial")

    def ids(self) -> tuple[str, ...]:
        inner = self.initial or self.edit or self.control
        return inner.ids() if inner else self.edit_tweet_ids or self.archived_ids


class _TweetDeletion(msgspec.Struct, gc=False):
    status: _TweetId | None = None
    timestamp_ms: str | None = None


class _Tweet(msgspec.Struct, gc=False):
    """A tweet, a deletion, a page of search results, or an archive's item with its `tweet`."""

    id_str: str | None = None
    created_at: str | None = None
    user: _TweetId | None = None
    text: str | None = None
    full_text: str | None = None
    entities: _TweetEntities | None = None
    extended_tweet: "_Tweet | None" = None
    in_reply_to_user_id_str: str | None = None
    retweeted_status: "_Tweet | None" = None
    quoted_status: "_Tweet | None" = None
    edit_history: _TweetEdits | None = None
    edit_info: _TweetEdits | None = None
    tweet: "_Tweet | None" = None
    delete: _TweetDeletion | None = None
    statuses: Raw = Raw()


_decode = msgspec.json.Decoder(_Tweet).decode
_decode_names = msgspec.json.Decoder(dict[str, Raw]).decode
_encode = msgspec.json.Encoder().encode


def as_v2(item: RawItem) -> bytes | None:
    """The same message in v2. It is empty for a notice about the stream, and None for another shape."""
    message = _decode(item)
    if (tweet := message.tweet or message).id_str:
        return _encode(_post(tweet, archived=bool(message.tweet)))
    if message.delete and message.delete.status:
        deleted = {"tweet": {"id": message.delete.status.id_str}, "event_at": message.delete.timestamp_ms}
        return _encode({"delete": deleted})
    if message.statuses:
        return _encode({"data": message.statuses})
    return b"" if _NOTICES & _decode_names(item).keys() else None


def _post(tweet: _Tweet, archived: bool) -> dict[str, Any]:
    whole = tweet.extended_tweet or tweet
    text = whole.text if whole.full_text is None else whole.full_text
    if text is None:
        raise BadRecordError("text is missing")
    references = [
        {"type": type, "id": other.id_str, "author_id": other.user and other.user.id_str}
        for type, other in (("retweeted", tweet.retweeted_status), ("quoted", tweet.quoted_status))
        if other
    ][:1]
    # An archive marks a retweet only by the start of its text.
    if archived and text.startswith("RT @"):
        references = [{"type": "retweeted"}]
    mentions = whole.entities.user_mentions if whole.entities else ()
    edits = tweet.edit_history or tweet.edit_info
    return {
        "id": tweet.id_str,
        "text": text,
        "author_id": tweet.user and tweet.user.id_str,
        "created_at": tweet.created_at and _iso_time(tweet.created_at),
        "in_reply_to_user_id": tweet.in_reply_to_user_id_str,
        "entities": {"mentions": [{"id": user.id_str} for user in mentions]},
        "referenced_tweets": references,
        "edit_history_tweet_ids": edits.ids() if edits else (),
    }


def _iso_time(given: str) -> str:
    """`strptime` would read the month's name by the locale.

    >>> _iso_time("Mon Mar 04 09:00:00 +0000 2024")
    '2024-03-04T09:00:00+0000'
    """
    match given.split():
        case [_, month, day, clock, zone, year] if month in _MONTHS:
            return f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{clock}{zone}"
    return given
