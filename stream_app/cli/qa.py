"""`moodwire qa`."""

import sys
from pathlib import Path

import click

from stream_app.cli.files import Inputs, files_argument
from stream_app.cli.options import model_option
from stream_app.cli.terminal import announce_compiling, progress_bars
from stream_app.qa_pipeline import qa_pipeline
from stream_app.settings import Settings, with_settings
from stream_app.settings.posts import KEEP


@click.command("qa")
@files_argument
@model_option
@with_settings(KEEP)
def command(files: tuple[str, ...], model: Path | None, settings: Settings) -> None:
    """Label the Q&A pairs in FILEs, or on standard input, and print a line of JSON for each."""
    announce_compiling()
    with progress_bars(wanted=bool(files) and not sys.stdout.isatty()) as progress:
        inputs = Inputs(files, progress)
        inputs.print_results(qa_pipeline(settings, model))
    inputs.finish()
