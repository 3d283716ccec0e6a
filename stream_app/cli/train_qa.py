"""`moodwire train qa`."""

from pathlib import Path
from typing import Any

import click

from moodwire.messages.qa import QALabel
from moodwire.qa.model import QAModel
from moodwire.qa.options import QATrainingOptions
from stream_app.cli.adapting import base_option
from stream_app.cli.file_options import files_argument
from stream_app.cli.options import options_of, out_option
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.terminal import announce_compiling, progress_bars, say


@click.command("qa")
@files_argument(QALabel)
@out_option
@base_option
@options_of(QATrainingOptions)
@with_settings(CORES)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    out: Path,
    base: str | None,
    settings: Settings,
    **options: Any,
) -> None:
    """Train the two-level CRF, and the keywords' CRF, from the Q&A labels in FILEs."""
    announce_compiling()
    adapted = QAModel.named(base) if base else None
    with progress_bars() as progress:
        inputs = Inputs(files, reading, progress)
        labels = QAModel.label_set(inputs.entries(QALabel))
        model = QAModel.train(labels, base=adapted, progress=progress, **options)
    model.save(out)
    say(f"Trained {model.version} on {len(labels):,} labels. It is in {out}.")
    if not model.finds_topic_keywords:
        say("The labels taught it no topics, so its keywords will be opinion words alone.")
    inputs.finish()
