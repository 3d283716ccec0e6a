"""Settings for scoring posts."""

from pathlib import Path

from stream_app.settings.definition import Setting, prefixed

POSTS_MODEL: Setting[Path | None] = Setting(
    "posts_model",
    Path,
    None,
    "The folder of the model that scores posts.",
    "DIR",
    default_in_words="the starter",
)
KEEP: Setting[tuple[str, ...]] = Setting(
    "keep", tuple[str, ...], (), "Input fields to copy into each result, under kept.", "FIELD"
)
POSTS_GROUP = prefixed("posts_group", "posts", "The consumer group of the posts role.")
