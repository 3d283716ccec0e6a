"""The posts model and pipeline."""

from pathlib import Path

from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from stream_app.settings import Settings
from stream_app.settings.posts import KEEP, POSTS_MODEL
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS


def post_model(settings: Settings, folder: Path | None = None) -> PostModel:
    """The model in `folder`, or else the one in the settings, or else the starter."""
    chosen = folder or settings[POSTS_MODEL]
    return PostModel.load(chosen) if chosen else PostModel.starter()


def post_pipeline(settings: Settings, folder: Path | None = None) -> PostPipeline:
    model = post_model(settings, folder)
    return PostPipeline(model, settings[KEEP], settings[SUBJECTS], settings[SKIP_WITHOUT_SUBJECT])
