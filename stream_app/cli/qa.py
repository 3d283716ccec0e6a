"""`moodwire qa`."""

from pathlib import Path

import click

from moodwire.messages.qa import Pair
from stream_app.cli.file_options import files_argument, output_option
from stream_app.cli.options import model_option
from stream_app.files.inputs import FileOptions
from stream_app.files.scoring import run_pipeline
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.settings.posts import KEEP
from stream_app.settings.qa import qa_pipeline


@click.command("qa")
@files_argument(Pair)
@output_option
@model_option
@with_settings(CORES, KEEP)
def command(
    files: tuple[str, ...], reading: FileOptions, output: Path | None, model: str | None, settings: Settings
) -> None:
    """Label the Q&A pairs in FILEs, or on standard input, and print a line of JSON for each.

    A FILE is JSON Lines, a JSON array, CSV, TSV or plain text, gzipped or not; or Parquet or xlsx.
    """
    run_pipeline(
        "qa", lambda: qa_pipeline(settings, model), files, reading, output, keeps=bool(settings[KEEP])
    )
