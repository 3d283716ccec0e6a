"""A label that says how a user feels about a subject, and the result that says what the model finds."""

import heapq
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from moodwire.errors import BadRecordError
from moodwire.messages.fields import InputRecord, Name, user_name
from moodwire.messages.links import required_name

OVERALL = "overall"

Verdict = Literal["negative", "unknown", "positive"]
Basis = Literal["none", "posts", "links", "posts+links", "label"]

VERDICTS: tuple[Verdict, ...] = ("negative", "unknown", "positive")
BASES: tuple[Basis, ...] = ("none", "posts", "links", "posts+links", "label")


class UserLabel(InputRecord, kw_only=True, gc=False):
    """A user's known sentiment on a subject. Without an id, it is known by its user and subject."""

    subject: Name | None = None
    sentiment: Name | None = None

    def __post_init__(self) -> None:
        if self.deleted and self.id not in (None, ""):
            return
        self.user = user_name(required_name(self.user, "user"))
        self.subject = self.subject or OVERALL
        if not self.deleted:
            self.sentiment = required_name(self.sentiment, "sentiment").strip().lower()
            if self.sentiment not in ("positive", "negative"):
                raise BadRecordError("a user's sentiment is positive or negative")

    def identity(self) -> tuple[object, ...]:
        return self.user, self.subject


class UserResult(msgspec.Struct, gc=False):
    """How one user feels about one subject.

    `positive` is the probability that the user is positive. `posts` counts the user's posts on the subject,
    and `links` the distinct links to and from the user. `influence` is PageRank, scaled so that the average
    user has 1.
    """

    user: str
    subject: str
    sentiment: Verdict
    positive: float
    basis: Basis
    posts: int
    links: int
    influence: float
    time: datetime
    model: str


def result_key(subject: str, user: str) -> bytes:
    """
    >>> result_key("acme", "ada")
    b'["acme","ada"]'
    """
    return msgspec.json.encode((subject, user))


def select(results: Iterable[UserResult], sentiment: str | None, top: int | None) -> Iterable[UserResult]:
    """The results with this sentiment, and of those the `top` most influential, from the greatest down.

    Among equally influential users, those whose own posts say the most come first.
    """
    chosen = results if sentiment is None else (each for each in results if each.sentiment == sentiment)
    if top is None:
        return chosen
    return heapq.nsmallest(top, chosen, key=_rank)


def _rank(result: UserResult) -> tuple[float, float, int, str, str]:
    has_spoken = result.posts > 0 and result.basis not in ("none", "links")
    certainty = abs(result.positive - 0.5)
    return -result.influence, -(has_spoken + certainty), -result.posts, result.user, result.subject
