"""A source as the settings describe it. Every command imports this, so it imports no preset."""

from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

InputKind = Literal["posts", "links", "qa", "labels"]
Format = Literal["native", "bluesky", "mastodon", "x", "reddit", "stackexchange", "discourse", "debezium"]
Fields = dict[InputKind, dict[str, str]]
"""For each kind of record, the path of each of its fields."""

KINDS: tuple[InputKind, ...] = ("posts", "links", "qa", "labels")

LINKING_FIELDS = ("reply_to", "parent", "mentions")
"""The fields of a mapped post from which links are made."""


class Preset(NamedTuple):
    """The kinds of record that a preset gives, and those of them that need a join."""

    kinds: tuple[InputKind, ...]
    joined: tuple[InputKind, ...] = ()
    event_header: str | None = None
    """A header that names the event, where the value does not. It is read as the field `event`."""
    deletes_threads: bool = False
    """Whether one message can delete a whole thread, without naming its posts."""


PRESETS: dict[Format, Preset] = {
    "native": Preset(()),
    "debezium": Preset(()),
    "bluesky": Preset(("posts", "links")),
    "mastodon": Preset(("posts", "links")),
    "x": Preset(("posts", "links"), ("links",)),
    "reddit": Preset(("posts", "links"), ("links",)),
    "stackexchange": Preset(("posts", "links", "qa"), ("links", "qa")),
    "discourse": Preset(("posts", "links", "qa"), ("links", "qa"), "x-discourse-event", True),
}


class Source(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Messages of one shape. `id_prefix` goes before each id and user, to keep sources apart."""

    topic: Annotated[str, Meta(pattern=r"^[a-zA-Z0-9._-]{1,249}\Z")] | None = None
    format: Format = "native"
    id_prefix: Annotated[str, Meta(max_length=100)] = ""
    fields: Fields = {}

    def gives(self, kind: InputKind) -> bool:
        """A source with neither a preset nor a mapping holds native posts."""
        if kind == "links" and self.links_posts:
            return True
        return kind in ({*PRESETS[self.format].kinds, *self.fields} or {"posts"})

    def joins(self, kind: InputKind) -> bool:
        if kind == "links" and self.fields.get("posts", {}).get("parent"):
            return True
        return kind in PRESETS[self.format].joined or (kind == "qa" and "parent" in self.fields.get(kind, ()))

    def translates(self, kind: InputKind) -> bool:
        """Whether its records of that kind are anything but native."""
        if self.format == "debezium" and (kind == "posts" or self.topic):
            return True
        shaped = kind in PRESETS[self.format].kinds or bool(self.fields.get(kind))
        return shaped or bool(self.id_prefix) or (kind == "links" and self.links_posts)

    def fields_that_may_be_empty(self, kind: InputKind) -> set[str]:
        """The source's names for the fields in which an empty text or a zero is a value, and not a gap."""
        fields = self.fields.get(kind, {})
        text = {"posts": ["text"], "qa": [] if "parent" in fields else ["answer"]}.get(kind, [])
        return {fields.get(name, name).rpartition(".")[2] for name in ("id", *text)}

    @property
    def links_posts(self) -> bool:
        """Whether the mapping of its posts names whom they address."""
        return any(self.fields.get("posts", {}).get(name) for name in LINKING_FIELDS)
