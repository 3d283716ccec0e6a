"""Reddit's submissions and comments: as things, in listings and threads, or bare as in dumps.

A post's id is its fullname, such as `t1_c3v7f8u`, and a user is a name.
"""

import re
from xml.sax.saxutils import unescape

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import ON_ARRIVAL, Found, Item, Parent, Tie, Written, deletion, links_of

_GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")
_mentions = re.compile(r"u/(?<![\w.]u/)(?<![\w.]/u/)([\w-]{3,20})").findall


class _Thing(msgspec.Struct, gc=False):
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
    parent_id: str | None = None
    crosspost_parent: str | None = None
    replies: Raw = Raw()


_decode = msgspec.json.Decoder(_Thing).decode


def read(kind: InputKind, item: Item) -> Found:
    thing = _decode(item)
    if thing.kind is not None:
        return [thing.data] if thing.kind in ("t1", "t3", "Listing") else ()
    if thing.children is not None:
        return thing.children
    if thing.id is None or (thing.title is None and thing.body is None):
        raise BadRecordError("not a Reddit submission, comment or listing")
    found = _events(kind, thing)
    # A comment with no replies has an empty string for them.
    return [*found, thing.replies] if len(thing.replies) > len("null") else found


def _events(kind: InputKind, thing: _Thing) -> Found:
    if thing.title is None:
        id, body, text = f"t1_{thing.id}", thing.body, thing.body or ""
    else:
        id, body, text = f"t3_{thing.id}", thing.selftext, f"{thing.title}\n\n{thing.selftext or ''}"
    if body in _GONE:
        return deletion(kind, id)
    # `edited` is false or a time, and true on the oldest comments.
    user, updated = thing.author, None if isinstance(thing.edited, bool) else thing.edited
    if user in _GONE:
        user, updated = None, ON_ARRIVAL
    # Unless it is asked for raw JSON, the API escapes <, > and &, and with them Markdown's quotes.
    post = Written(
        id, user, thing.created_utc, updated, None, unescape(text) if "&" in text else text, "markdown"
    )
    if kind == "posts":
        return [post]
    ties = [Tie("reply", None, thing.parent_id), Tie("repost", None, thing.crosspost_parent)]
    ties += [Tie("mention", name) for name in _mentions(text)]
    return [Parent(id, user), *links_of(post, ties, bool(updated))]
