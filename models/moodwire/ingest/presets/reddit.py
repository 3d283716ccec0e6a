"""Reddit's submissions and comments: as things, in listings and threads, or bare as in dumps.

A post's id is its fullname, such as `t1_c3v7f8u`, and a user is a name.
"""

import re
from xml.sax.saxutils import unescape

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import (
    ON_ARRIVAL,
    ItemContents,
    ParentEvent,
    PostEvent,
    RawItem,
    deletion,
    links_of,
    parent_deletion,
    reply_to,
    spelling_of,
    typed_mention,
)

_GONE = ("[deleted]", "[removed]")
_REMOVED_BY = "[ Removed by "
# Reddit's editor puts a backslash before each underscore.
_mentions = re.compile(r"u/(?<![\w.]u/)(?<![\w.]/u/)((?:[\w-]|\\_){3,20})").findall


class _RedditThing(msgspec.Struct, gc=False):
    """A thing with its `kind` and `data`, or that data alone."""

    kind: str | None = None
    data: Raw = Raw()
    children: tuple[Raw, ...] | None = None
    id: str | None = None
    author: str | None = None
    created_utc: float | str | None = None
    edited: float | bool | None = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None
    removed_by_category: str | None = None
    parent_id: str | None = None
    link_id: str | None = None
    link_author: str | None = None
    crosspost_parent: str | None = None
    replies: Raw = Raw()


_decode = msgspec.json.Decoder(_RedditThing).decode


def read(kind: InputKind, item: RawItem) -> ItemContents:
    thing = _decode(item)
    if thing.kind is not None:
        return [thing.data] if thing.kind in ("t1", "t3", "Listing") else ()
    if thing.children is not None:
        return thing.children
    if thing.id is None or (thing.title is None and thing.body is None):
        raise BadRecordError("not a Reddit submission, comment or listing")
    events = _events(kind, thing)
    # A comment with no replies has an empty string for them.
    return [*events, thing.replies] if len(thing.replies) > len("null") else events


def _events(kind: InputKind, thing: _RedditThing) -> ItemContents:
    if thing.title is None:
        id, body, text = f"t1_{thing.id}", thing.body, thing.body or ""
    else:
        id, body, text = f"t3_{thing.id}", thing.selftext, f"{thing.title}\n\n{thing.selftext or ''}"
    if thing.removed_by_category or body in _GONE or _is_notice(body) or _is_notice(thing.title):
        return [*parent_deletion(kind, id), *deletion(kind, id)]
    # `edited` is false or a time, and true on the oldest comments.
    user, updated = thing.author, None if isinstance(thing.edited, bool) else thing.edited
    if user in _GONE:
        user, updated = None, ON_ARRIVAL
    post = PostEvent(id, user, thing.created_utc, updated, None, text, "markdown")
    if kind == "posts":
        # Unless it is asked for raw JSON, the API escapes <, > and &, and with them Markdown's quotes.
        text = unescape(text) if "&" in text else text
        # A spoiler is the writer's own words, though it starts as a quote does.
        post.text = text.replace(">!", "").replace("!<", "") if ">!" in text else text
        return [post]
    answers_submission = thing.parent_id == thing.link_id and thing.link_author not in _GONE
    addressees = [reply_to(thing.link_author if answers_submission else None, thing.parent_id)]
    if thing.crosspost_parent:
        addressees.append(("repost", None, thing.crosspost_parent))
    if "u/" in text:
        addressees += [typed_mention(name.replace("\\", "")) for name in _mentions(text)]
    author = ParentEvent(id, user, post.time, updated)
    return [author, *spelling_of(post), *links_of(post, addressees, bool(updated))]


def _is_notice(text: str | None) -> bool:
    """Whether it is what Reddit leaves in the place of a removed text."""
    return text is not None and text.startswith(_REMOVED_BY) and text.endswith("]")
