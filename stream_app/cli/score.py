"""`moodwire score`."""

import sys
from pathlib import Path

import click

from stream_app.cli.files import Inputs, files_argument
from stream_app.cli.options import model_option
from stream_app.cli.output import output_option
from stream_app.cli.terminal import announce_compiling, progress_bars
from stream_app.pipelines import post_pipeline
from stream_app.settings import Settings, with_settings
from stream_app.settings.posts import KEEP
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS


@click.command("score")
@files_argument
@output_option
@model_option
@with_settings(KEEP, SUBJECTS, SKIP_WITHOUT_SUBJECT)
def command(files: tuple[str, ...], output: Path | None, model: Path | None, settings: Settings) -> None:
    """Score the posts in FILEs, or on standard input, and print a line of JSON for each.

    A FILE is JSON Lines, a JSON array, CSV, TSV or plain text, and may be gzipped.
    """
    announce_compiling()
    # A bar would be torn by results on the same screen, and would hide what someone types.
    with progress_bars(wanted=bool(files) and bool(output or not sys.stdout.isatty())) as progress:
        inputs = Inputs(files, progress)
        inputs.write_results("posts", post_pipeline(settings, model), output, keeps=bool(settings[KEEP]))
    inputs.finish()
