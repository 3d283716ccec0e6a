"""A post, and the result that answers it."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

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


class TargetScore(msgspec.Struct, frozen=True, gc=False):
    """A post's sentiment toward one subject. `score` is the probability of positive less negative."""

    subject: str
    sentiment: Sentiment | None
    score: float | None


class PostHeading(msgspec.Struct, gc=False):
    """The fields of a result that depend on more than the post's text. The pipeline fills them in."""

    id: str
    user: str | None
    time: datetime
    updated: datetime
    subjects: Annotated[
        tuple[str, ...], Meta(description="The post's own, and those that the settings found in it.")
    ]
    targets: Annotated[
        tuple[TargetScore, ...] | None,
        Meta(description="The sentiment toward each subject. Null where the model cannot tell them apart."),
    ]
    kept: msgspec.Raw | msgspec.UnsetType = msgspec.UNSET


class TopicWeight(msgspec.Struct, frozen=True, gc=False):
    id: int
    name: str
    weight: float


class Written(NamedTuple):
    """How a field is written from a `column` of the model's predictions.

    A `name` is that of the place which the column holds. Of probabilities, `likeliest` is the likeliest
    class's name, `balance` is the last less the first, and `shares` has them all by name.
    """

    form: Literal["name", "likeliest", "balance", "shares", "topics", "version"]
    column: str = ""


class PostScore(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The fields of a result that come from the model. Unless `status` is ok, they hold no verdict.

    The JSON, the schema, the reference and the columns of tables all follow from these fields.
    One with a default is left out by a model that has no classes for it.
    """

    status: Annotated[Status, Written("name", "statuses")]
    sentiment: Annotated[Sentiment | None, Written("likeliest", "polarity")]
    score: Annotated[
        float | None,
        Written("balance", "polarity"),
        Meta(description="The probability of positive, less that of negative."),
    ]
    polarity: Annotated[
        dict[Sentiment, float] | None,
        Written("shares", "polarity"),
        Meta(description="The probability of each sentiment."),
    ]
    emotion: Annotated[
        str | None, Written("likeliest", "emotions"), Meta(description="The likeliest emotion.")
    ]
    emotions: Annotated[
        dict[str, float] | None,
        Written("shares", "emotions"),
        Meta(description="The probability of each emotion."),
    ]
    topics: Annotated[
        list[TopicWeight], Written("topics", "topics"), Meta(description="The strongest three at most.")
    ]
    language: Annotated[
        str | None,
        Written("name", "languages"),
        Meta(description="The text's language in ISO 639-1, or null where it is unclear."),
    ]
    model: Annotated[str, Written("version")]
    category: Annotated[
        str | None,
        Written("likeliest", "categories"),
        Meta(description="The likeliest category. Only a model that was taught some has this field."),
    ] = None
    categories: Annotated[
        dict[str, float] | None,
        Written("shares", "categories"),
        Meta(description="The probability of each category."),
    ] = None
