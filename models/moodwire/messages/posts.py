"""A post, and the result that answers it."""

from datetime import datetime
from typing import Literal

import msgspec

from moodwire.errors import BadRecordError
from moodwire.messages.fields import InputRecord, Markup, Name, Text

Sentiment = Literal["negative", "neutral", "positive"]
Status = Literal["ok", "empty", "unreadable"]

SENTIMENTS: tuple[Sentiment, ...] = ("negative", "neutral", "positive")
STATUSES: tuple[Status, ...] = ("ok", "empty", "unreadable")


class TextRecord(InputRecord, kw_only=True, gc=False):
    """The fields that a post and its label share. Reading a record turns its markup into plain text."""

    text: Text | None = None
    format: Markup | None = None

    def __post_init__(self) -> None:
        if self.text is None and (not self.deleted or self.id in (None, "")):
            raise BadRecordError("a deletion needs an id" if self.deleted else "text is missing")

    def identity(self) -> tuple[object, ...]:
        return self.user, self.time, self.text


class Post(TextRecord, kw_only=True, gc=False):
    """Something that a user wrote. Only `text` is required."""

    subjects: tuple[Name, ...] | None = None


class PostHeading(msgspec.Struct, gc=False):
    """The fields of a result that come from the post."""

    id: str
    user: str | None
    time: datetime
    updated: datetime
    subjects: tuple[str, ...]
    kept: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET


class TopicWeight(msgspec.Struct, frozen=True, gc=False):
    id: int
    name: str
    weight: float


class PostScore(msgspec.Struct, frozen=True, gc=False):
    """The fields of a result that come from the model. Unless `status` is ok, they hold no verdict."""

    status: Status
    sentiment: Sentiment | None
    score: float | None
    polarity: dict[Sentiment, float] | None
    emotion: str | None
    emotions: dict[str, float] | None
    topics: list[TopicWeight]
    model: str
