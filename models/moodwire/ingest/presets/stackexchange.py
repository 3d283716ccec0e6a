"""The Stack Exchange API's questions, answers and comments: alone, within one another, or in a page.

Questions and answers share one range of ids. A comment's id starts with `c`, and a user is a `user_id`.
"""

from html import unescape

import msgspec
from msgspec import Raw

from moodwire.errors import BadRecordError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.events import (
    ON_ARRIVAL,
    ItemContents,
    PairEvent,
    ParentEvent,
    PostEvent,
    RawItem,
    SourceEvent,
    deletion,
    links_of,
    parent_deletion,
    question_event,
    reply_to,
)
from moodwire.messages.fields import Text


class _StackUser(msgspec.Struct, gc=False):
    user_id: int | None = None
    user_type: str | None = None


class _StackItem(msgspec.Struct, gc=False):
    items: tuple[Raw, ...] | None = None
    question_id: int | None = None
    answer_id: int | None = None
    comment_id: int | None = None
    post_id: int | None = None
    owner: _StackUser | None = None
    reply_to_user: _StackUser | None = None
    creation_date: int | None = None
    last_edit_date: int | None = None
    title: Text | None = None
    body: Text | None = None
    body_markdown: Text | None = None
    answers: tuple[Raw, ...] = ()
    comments: tuple[Raw, ...] = ()
    deleted: bool | None = None
    """A field of our own, for a poller to add. The API only stops returning what was deleted."""


_decode = msgspec.json.Decoder(_StackItem).decode


def read(kind: InputKind, item: RawItem) -> ItemContents:
    given = _decode(item)
    if given.items is not None:
        return given.items
    id = f"c{given.comment_id}" if given.comment_id else given.answer_id or given.question_id
    if id is None:
        raise BadRecordError("not a Stack Exchange question, answer, comment or page")
    if kind == "qa" and given.comment_id:
        return ()
    if given.deleted:
        own = [] if kind == "qa" and not given.answer_id else deletion(kind, str(id))
        return [*parent_deletion(kind, str(id)), *own]
    return [*_events(kind, str(id), given), *given.answers, *given.comments]


def _events(kind: InputKind, id: str, given: _StackItem) -> list[SourceEvent]:
    is_question = not (given.comment_id or given.answer_id)
    user, updated = given.owner and given.owner.user_id, given.last_edit_date or None
    closed = given.owner is not None and given.owner.user_type == "does_not_exist"
    post = PostEvent(id, user, given.creation_date, ON_ARRIVAL if closed else updated)
    if kind == "links":
        parent = None if is_question else given.post_id if given.comment_id else given.question_id
        reply = reply_to(given.reply_to_user and given.reply_to_user.user_id, str(parent) if parent else None)
        return [ParentEvent(id, user, post.time, post.updated), *links_of(post, [reply], closed)]
    post.text, post.format = given.body, "html"
    if given.body is None and given.body_markdown is not None:
        post.text, post.format = unescape(given.body_markdown), "markdown"
    if is_question and given.title:
        post.text = f"<p>{given.title}</p>\n\n{post.text or ''}"
    if post.text is None:
        raise BadRecordError("body is missing; ask the API for it with filter=withbody")
    if kind == "posts":
        return [post]
    if is_question:
        return [question_event(id, user, post.text, post.format, updated or post.time)]
    question = str(given.question_id) if given.question_id else None
    return [PairEvent(id, user, post.time, updated, None, None, post.text, post.format, question)]
