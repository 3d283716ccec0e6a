"""Settings for labelling Q&A pairs."""

from pathlib import Path

from stream_app.settings.definition import Setting, prefixed

QA_MODEL: Setting[Path | None] = Setting(
    "qa_model",
    Path,
    None,
    "The folder of the model that labels Q&A pairs.",
    "DIR",
    default_in_words="the starter",
)
QA_GROUP = prefixed("qa_group", "qa", "The consumer group of the qa role.")
