"""The setting that every command shares."""

from typing import Annotated

from msgspec import Meta

from stream_app.settings.definition import Setting

CORES: Setting[int | None] = Setting(
    "cores",
    Annotated[int, Meta(ge=1)],
    None,
    "The most cores that a file command or a training uses. Results do not depend on it.",
    "N",
    default_in_words="all",
)
