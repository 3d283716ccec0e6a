"""A link from one user to another, its deletion, and the erasure of a user."""

from typing import Literal, get_args

from moodwire.errors import BadRecordError
from moodwire.messages.fields import Id, InputRecord, Name, id_text, user_name

LinkType = Literal["follow", "repost", "like", "reply", "mention"]

LINK_TYPES: tuple[LinkType, ...] = get_args(LinkType)
_SPELLINGS: dict[str, LinkType] = {name: name for name in LINK_TYPES} | {
    "retweet": "repost",
    "comment": "reply",
}


class Link(InputRecord, kw_only=True, gc=False):
    """`source` follows, reposts, likes, replies to or mentions `target`.

    A deletion names the link's id or, if it had none, its source, target and type. A deletion that names
    only a `user` erases that user's posts, links and labels.
    """

    source: Id | None = None
    target: Id | None = None
    type: Name | None = None

    def __post_init__(self) -> None:
        source, target = self.source, self.target
        if type(source) is type(target) is str and source and target and self.type in LINK_TYPES:
            self.source, self.target = user_name(source), user_name(target)
            return
        if self.deleted and (self.id not in (None, "") or self.erases_user):
            return
        self.source = user_name(required_name(self.source, "source"))
        self.target = user_name(required_name(self.target, "target"))
        self.type = _SPELLINGS.get(required_name(self.type, "type").strip().lower())
        if self.type is None:
            raise BadRecordError(f"type is none of {', '.join(_SPELLINGS)}")

    @property
    def erases_user(self) -> bool:
        names_link = any(field not in (None, "") for field in (self.id, self.source, self.target))
        return bool(self.deleted) and self.user not in (None, "") and not names_link

    def identity(self) -> tuple[object, ...]:
        return self.source, self.target, self.type


def required_name(given: Id | None, field: str) -> str:
    if given is None or given == "":
        raise BadRecordError(f"{field} is missing")
    return given if type(given) is str else id_text(given)
