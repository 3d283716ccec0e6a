"""Settings for labelling Q&A pairs."""

from typing import TYPE_CHECKING

from stream_app.settings.definition import Setting, Settings, prefixed
from stream_app.settings.posts import KEEP

if TYPE_CHECKING:
    from moodwire.qa.pipeline import QAPipeline

QA_MODEL: Setting[str] = Setting(
    "qa_model",
    str,
    "starter",
    "The model that labels Q&A pairs: `starter`, `fast`, or a folder.",
    "starter|fast|DIR",
)
QA_GROUP = prefixed("qa_group", "qa", "The consumer group of the qa role.")


def qa_pipeline(settings: Settings, model: str | None = None) -> "QAPipeline":
    """The pipeline that both the worker and the file commands run. `model` overrides the settings' model."""
    # Imported here because every command loads the settings, and most need no model.
    from moodwire.qa.model import QAModel
    from moodwire.qa.pipeline import QAPipeline

    chosen = QAModel.named(model or settings[QA_MODEL])
    return QAPipeline(chosen, settings[KEEP])
