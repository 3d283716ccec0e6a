"""Settings for scoring posts."""

from typing import TYPE_CHECKING

from stream_app.settings.definition import Setting, Settings, prefixed
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS

if TYPE_CHECKING:
    from moodwire.posts.pipeline import PostPipeline

POSTS_MODEL: Setting[str] = Setting(
    "posts_model",
    str,
    "starter",
    "The model that scores posts: `starter`, `fast` (which has no encoder), or a folder.",
    "starter|fast|DIR",
)
KEEP: Setting[tuple[str, ...]] = Setting(
    "keep", tuple[str, ...], (), "Input fields to copy into each result, under kept.", "FIELD"
)
POSTS_GROUP = prefixed("posts_group", "posts", "The consumer group of the posts role.")


def post_pipeline(settings: Settings, model: str | None = None) -> "PostPipeline":
    """The pipeline that both the worker and the file commands run. `model` overrides the settings' model."""
    # Imported here because every command loads the settings, and most need no model.
    from moodwire.posts.model import PostModel
    from moodwire.posts.pipeline import PostPipeline

    chosen = PostModel.named(model or settings[POSTS_MODEL])
    return PostPipeline(chosen, settings[KEEP], settings[SUBJECTS], settings[SKIP_WITHOUT_SUBJECT])
