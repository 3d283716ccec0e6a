"""`moodwire score`."""

import sys
from pathlib import Path

import click

from stream_app.cli.files import Inputs, files_argument
from stream_app.cli.options import model_option
from stream_app.cli.terminal import announce_compiling, progress_bars
from stream_app.pipelines import post_pipeline
from stream_app.settings import Settings, with_settings
from stream_app.settings.posts import KEEP
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS


@click.command("score")
@files_argument
@model_option
@with_settings(KEEP, SUBJECTS, SKIP_WITHOUT_SUBJECT)
def command(files: tuple[str, ...], model: Path | None, settings: Settings) -> None:
    """Score the posts in FILEs, or on standard input, and print a line of JSON for each."""
    announce_compiling()
    # A bar would be torn by results on the same screen, and would hide what someone types.
    with progress_bars(wanted=bool(files) and not sys.stdout.isatty()) as progress:
        inputs = Inputs(files, progress)
        inputs.print_results(post_pipeline(settings, model))
    inputs.finish()
