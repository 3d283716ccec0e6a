"""The Q&A model and pipeline."""

from pathlib import Path

from moodwire.qa.model import QAModel
from moodwire.qa.pipeline import QAPipeline
from stream_app.settings import Settings
from stream_app.settings.posts import KEEP
from stream_app.settings.qa import QA_MODEL


def qa_model(settings: Settings, folder: Path | None = None) -> QAModel:
    """The model in `folder`, or else the one in the settings, or else the starter."""
    chosen = folder or settings[QA_MODEL]
    return QAModel.load(chosen) if chosen else QAModel.starter()


def qa_pipeline(settings: Settings, folder: Path | None = None) -> QAPipeline:
    return QAPipeline(qa_model(settings, folder), settings[KEEP])
