"""`moodwire trends`."""

import time
from pathlib import Path

import click

from moodwire.messages.posts import Post
from moodwire.messages.trends import window_seconds
from moodwire.trends.tracker import TrendTracker
from stream_app.cli.file_options import files_argument, output_option
from stream_app.cli.options import model_option, refuse_flags
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.files.output import write_results
from stream_app.files.trends import track_erasures, track_posts
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.settings.posts import post_pipeline
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS
from stream_app.settings.users import OVERALL_SUBJECT
from stream_app.terminal import announce_compiling, progress_bars, say


@click.command("trends")
@files_argument(Post)
@click.option("--window", default="1h", metavar="LENGTH", help="Each window's length, such as 15m or 1d.")
@click.option("--alerts", is_flag=True, help="Print the alerts that a worker would have raised instead.")
@click.option("--links", multiple=True, metavar="FILE", help="Links, whose erasures of users are applied.")
@output_option
@model_option
@with_settings(CORES, SUBJECTS, SKIP_WITHOUT_SUBJECT, OVERALL_SUBJECT)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    window: str,
    alerts: bool,
    links: tuple[str, ...],
    output: Path | None,
    model: str | None,
    settings: Settings,
) -> None:
    """Count each subject's posts in FILEs, or on standard input, by the posts' own time.

    It prints a line of JSON for each subject and window, with the sentiments, the emotions and the phrases
    that stand out. Windows are in UTC.
    """
    if alerts:
        refuse_flags("does nothing with --alerts, which tests several lengths", "--window")
    tracker, started = TrendTracker(window_seconds(window)), time.time()
    announce_compiling()
    with progress_bars(wanted=bool(files)) as progress:
        posts, erasures = Inputs(files, reading, progress, again=True), Inputs(links, FileOptions(), progress)
        track_posts(tracker, posts, post_pipeline(settings, model), settings[OVERALL_SUBJECT])
        if "links" in reading.beside_posts:
            track_erasures(tracker, posts, of="posts")
        if links:
            track_erasures(tracker, erasures)
    rows = tracker.table.posts.records
    if not tracker.table.posts.count:
        posts.finish()  # A run that could read nothing replaces no earlier results.
    elif (rows["time"][1:] >= started).all():
        say("The posts have no times, so they all count as written now. Name theirs with --time-column.")
    write_results(tracker.all_alerts() if alerts else tracker.all_windows(), output, [*files, *links])
    posts.refused += erasures.refused
    posts.finish()
