"""A post, and the result that answers it."""

from datetime import datetime
from typing import Literal

import msgspec

from moodwire.errors import BadRecordError
from moodwire.messages.fields import Markup, Name, Record, Text

Sentiment = Literal["negative", "neutral", "positive"]
Status = Literal["ok", "empty", "unreadable"]

SENTIMENTS: tuple[Sentiment, ...] = ("negative", "neutral", "positive")
STATUSES: tuple[Status, ...] = ("ok", "empty", "unreadable")


class Post(Record, kw_only=True, gc=False):
    """Something that a user wrote. Only `text` is required."""

    text: Text | None = None
    format: Markup | None = None
    subjects: tuple[Name, ...] | None = None

    def __post_init__(self) -> None:
        if self.text is None and not (self.deleted and self.id is not None):
            raise BadRecordError("a deletion needs an id" if self.deleted else "text is missing")

    def identity(self) -> tuple[object, ...]:
        return self.user, self.time, self.text


class PostHeading(msgspec.Struct, gc=False):
    """The fields of a result that come from the post."""

    id: str
    user: str | None
    time: datetime
    subjects: tuple[str, ...]
    kept: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET


class TopicWeight(msgspec.Struct, frozen=True):
    id: int
    name: str
    weight: float


class PostScore(msgspec.Struct, frozen=True):
    """The fields of a result that come from the model. Unless `status` is ok, they hold no verdict."""

    status: Status
    sentiment: Sentiment | None
    score: float | None
    polarity: dict[Sentiment, float] | None
    emotion: str | None
    emotions: dict[str, float] | None
    topics: list[TopicWeight]
    model: str
