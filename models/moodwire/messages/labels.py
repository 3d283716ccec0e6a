"""Labels: what readers said of a post, and the one input that carries all three kinds of label."""

from itertools import repeat
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

from moodwire.errors import BadRecordError
from moodwire.messages.fields import Id, InputRecord, Name
from moodwire.messages.posts import SENTIMENTS, TextRecord
from moodwire.messages.qa import QALabel
from moodwire.messages.users import UserLabel

Votes = Name | list[Name] | dict[Name, Annotated[float, Meta(ge=0, le=1e15)]]
"""A name, a list of names, or names with readers' votes."""


class TargetLabel(msgspec.Struct, frozen=True, gc=False):
    subject: Name
    sentiment: Votes


class PostLabel(TextRecord, kw_only=True, gc=False):
    """A post's text, and what a reader said of it. Different annotators' labels add up."""

    sentiment: Votes | None = None
    emotions: Votes | None = None
    categories: Votes | None = None
    targets: list[TargetLabel] | None = None
    annotator: Id | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        sentiments = tally(self.sentiment)
        if not (self.deleted or sentiments or tally(self.emotions) or tally(self.categories) or self.targets):
            raise BadRecordError("a post's label needs a sentiment, emotions, categories or targets")
        if sentiments.keys() - SENTIMENTS:
            raise BadRecordError("sentiment: must be positive, neutral or negative")
        for target in self.targets or ():
            if not (votes := tally(target.sentiment)) or votes.keys() - SENTIMENTS:
                raise BadRecordError("targets: each sentiment must be positive, neutral or negative")


def tally(votes: Votes | None) -> dict[str, float]:
    """The votes for each name that has any. Case and the spaces around a name count for nothing.

    >>> tally(["Joy", " joy", "fear", ""])
    {'joy': 2.0, 'fear': 1.0}
    """
    names = [votes] if isinstance(votes, str) else votes or ()
    counted: dict[str, float] = {}
    for name, count in votes.items() if isinstance(votes, dict) else zip(names, repeat(1)):
        if count and (plain := name.strip().lower()):
            counted[plain] = counted.get(plain, 0.0) + count
    return counted


_LABEL_TYPES = PostLabel, QALabel, UserLabel
LABEL_FIELDS = tuple(dict.fromkeys(name for each in _LABEL_TYPES for name in each.__struct_fields__))
"""The fields of all three kinds of label."""

if TYPE_CHECKING:
    _LabelFields = InputRecord
else:
    _unchecked = [(name, Any, None) for name in LABEL_FIELDS if name not in InputRecord.__struct_fields__]
    _LabelFields = msgspec.defstruct("_LabelFields", _unchecked, bases=(InputRecord,), kw_only=True, gc=False)


class Label(_LabelFields, kw_only=True, gc=False):
    """A label of any kind: for Q&A if it has an answer, for a post if it has text, and else for a user."""

    def __post_init__(self) -> None:
        self.specific()

    def specific(self) -> InputRecord:
        """The label as its own kind."""
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}
        kind = QALabel if "answer" in given else PostLabel if "text" in given else UserLabel
        return msgspec.convert(given, kind)

    def identity(self) -> tuple[object, ...]:
        return self.specific().identity()
