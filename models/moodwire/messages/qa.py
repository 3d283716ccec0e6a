"""A question with its answer, the label that a person gives it, and the result that answers it."""

from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import UNSET, UnsetType

from moodwire.errors import BadRecordError
from moodwire.messages.fields import InputRecord, Markup, Name, Text
from moodwire.messages.posts import Status

QASentiment = Literal["neutral", "negative", "positive", "mixed"]
KeywordKind = Literal["topic", "opinion"]

QA_SENTIMENTS: tuple[QASentiment, ...] = ("neutral", "negative", "positive", "mixed")
"""With this order, the index of a whole answer's sentiment is the bitwise or of its sentences' indexes."""

# A label may come in any letter case, and is a QASentiment once it has been read.
if TYPE_CHECKING:
    GivenSentiment = QASentiment
else:
    GivenSentiment = Name


class Pair(InputRecord, kw_only=True, gc=False):
    """An answer, and the question that it answers. Only `answer` is required."""

    question: Text | None = None
    answer: Text | None = None
    format: Markup | None = None

    def __post_init__(self) -> None:
        if self.answer is None and not (self.deleted and self.id not in (None, "")):
            raise BadRecordError("a deletion needs an id" if self.deleted else "answer is missing")

    def identity(self) -> tuple[object, ...]:
        return self.user, self.time, self.question, self.answer


class SentenceLabel(msgspec.Struct, frozen=True):
    start: int
    end: int
    sentiment: GivenSentiment | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "sentiment", _sentiment(self.sentiment))


class KeywordLabel(msgspec.Struct, frozen=True):
    """Only topics are learned. `kind` lets a corrected result, with its opinion words, serve as a label."""

    start: int
    end: int
    kind: KeywordKind = "topic"


class QALabel(Pair, kw_only=True, gc=False):
    """A pair with any of: the whole answer's sentiment, its sentences', and all of its keywords.

    Spans count code points in the plain answer.
    """

    sentiment: GivenSentiment | None = None
    sentences: tuple[SentenceLabel, ...] | None = None
    keywords: tuple[KeywordLabel, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.deleted:
            return
        self.sentiment = _sentiment(self.sentiment)
        if self.sentiment is None and not self.sentences and self.keywords is None:
            raise BadRecordError("a Q&A label needs sentiment, sentences or keywords")
        if self.format in (None, "text"):
            self.check_spans(self.answer or "")

    def check_spans(self, answer: str) -> None:
        """Raise unless the spans fit the plain answer. With markup, this is done when the label is read."""
        sentences = sorted((span.start, span.end) for span in self.sentences or ())
        _check_fit("sentences", sentences, answer)
        _check_fit("keywords", self.topics(), answer)
        for (start, end), (later, last) in pairwise(sentences):
            if later < end:
                raise BadRecordError(f"sentences: the spans {start} to {end} and {later} to {last} overlap")

    def topics(self) -> list[tuple[int, int]]:
        return sorted({(span.start, span.end) for span in self.keywords or () if span.kind == "topic"})


def _sentiment(given: str | None) -> QASentiment | None:
    name = (given or "").strip().lower()
    if name and name not in QA_SENTIMENTS:
        raise BadRecordError(f"sentiment: not one of {', '.join(QA_SENTIMENTS)}")
    return QA_SENTIMENTS[QA_SENTIMENTS.index(name)] if name else None


def _check_fit(field: str, spans: list[tuple[int, int]], answer: str) -> None:
    for start, end in spans:
        if start >= end:
            raise BadRecordError(f"{field}: the span {start} to {end} does not end after its start")
        if start < 0 or end > len(answer):
            raise BadRecordError(
                f"{field}: the span {start} to {end} does not fit the answer, "
                f"whose plain text has {len(answer):,} code points"
            )


class Sentence(msgspec.Struct, gc=False):
    """A sentence or, where one turns from praise to blame or back, each of its parts."""

    start: int
    end: int
    subjective: bool
    sentiment: QASentiment
    confidence: float


class Keyword(msgspec.Struct, gc=False):
    """`sentiment` is the answer's toward a topic, and is never mixed. It is null for an opinion word."""

    start: int
    end: int
    text: str
    kind: KeywordKind
    sentiment: QASentiment | None = None


class QAResult(msgspec.Struct, gc=False):
    """Unless `status` is ok, it holds no verdict. `answer` is the plain text of an answer that had markup."""

    id: str
    user: str | UnsetType
    time: datetime | UnsetType
    status: Status
    subjective: bool | None
    sentiment: QASentiment | None
    confidence: float | None
    sentences: list[Sentence]
    keywords: list[Keyword]
    model: str
    answer: str | UnsetType = UNSET
    updated: datetime | UnsetType = UNSET
    kept: msgspec.Raw | UnsetType = UNSET
