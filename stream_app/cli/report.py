"""`moodwire report`."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Hashable
from contextlib import nullcontext
from pathlib import Path

import click

from moodwire.errors import UsageError
from moodwire.messages.posts import Post
from moodwire.messages.trends import seconds_in
from stream_app.cli.file_options import files_argument, refuse_reading_options
from stream_app.cli.options import model_option, refuse_flags
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.files.output import refuse_input_as_output, replacing
from stream_app.local.interrupts import until_interrupted
from stream_app.report.from_files import collect_files
from stream_app.report.page import Report, page_of, report_of
from stream_app.report.posts import PostCollection
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.settings.posts import post_pipeline
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS
from stream_app.terminal import announce_compiling, progress_bars, say


@click.command("report")
@files_argument(Post)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PAGE.html",
    help="Write the page here.",
)
@click.option(
    "--live", is_flag=True, help="Read the posts and the workers' results from Kafka, instead of files."
)
@click.option(
    "--serve", is_flag=True, help="Keep the page current on loopback. With no FILE, it reads Kafka."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=6067, help="For --serve; 0 takes any free one."
)
@click.option(
    "--period", metavar="LENGTH", help="The length of the two periods to compare, such as 1d or 1w."
)
@click.option(
    "--links", multiple=True, metavar="FILE", help="Links, for users' influence and their erasures."
)
@model_option
@with_settings(CORES, SUBJECTS, SKIP_WITHOUT_SUBJECT, BOOTSTRAP_SERVERS, PREFIX)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    output: Path | None,
    live: bool,
    serve: bool,
    port: int,
    period: str | None,
    links: tuple[str, ...],
    model: str | None,
    settings: Settings,
) -> None:
    """Write one HTML page that says how each subject is doing, what changed, and why.

    It reads the posts in FILEs, on standard input or in Kafka. The page needs nothing else, so it can be
    sent as it is. It quotes posts and names their users.
    """
    live = live or (serve and not files)
    _refuse_wrong_usage(files, links, output, live, serve)
    length = None if period is None else seconds_in(period)
    if period is not None and not length:
        raise UsageError(f"--period is a length such as 1h, 1d or 2w, and not {period}")
    announce_compiling()
    source = _Kafka(settings) if live else _Files(files, links, reading, settings, model)
    if serve:
        _serve(source.state, lambda: report_of(source.collect(), length), port)
        return
    to_stdout = output is None or str(output) == "-"
    with nullcontext(sys.stdout.buffer) if output is None or to_stdout else replacing(output) as file:
        if live:
            asyncio.run(source.state())
        report = report_of(source.collect(), length)
        if not report.sections:
            source.finish()  # A run that could read nothing replaces no earlier page.
        file.write(page_of(report))
    for note in report.notes if report.sections else ["There are no posts.", *report.notes]:
        say(note)
    source.finish()


def _refuse_wrong_usage(
    files: tuple[str, ...], links: tuple[str, ...], output: Path | None, live: bool, serve: bool
) -> None:
    if live:
        if files or links:
            raise UsageError("--live, and --serve with no FILE, read from Kafka and take no files")
        reason = "does nothing with --live, which reads what the workers have worked out"
        refuse_reading_options(reason)
        refuse_flags(reason, "--model", SUBJECTS.flag, SKIP_WITHOUT_SUBJECT.flag)
    else:
        refuse_flags("does nothing without --live", BOOTSTRAP_SERVERS.flag, PREFIX.flag)
        Inputs([*files, *links], FileOptions())  # A missing file is better found before the others are read.
    if serve:
        refuse_flags("does nothing with --serve, which writes no file", "--output")
        if "-" in (*files, *links):
            raise UsageError("--serve reads files again when they change, so it cannot take standard input")
        return
    refuse_flags("does nothing without --serve", "--port")
    if output:
        refuse_input_as_output(output, [*files, *links])
    elif sys.stdout.isatty():
        raise UsageError("name the page with --output, as in --output report.html")


class _Files:
    def __init__(
        self,
        files: tuple[str, ...],
        links: tuple[str, ...],
        reading: FileOptions,
        settings: Settings,
        model: str | None,
    ) -> None:
        self._files, self._links, self._reading = files, links, reading
        self._pipeline = post_pipeline(settings, model)

    async def state(self) -> Hashable:
        return tuple(
            (each.st_mtime_ns, each.st_size) for each in map(Path.stat, map(Path, self._files + self._links))
        )

    def collect(self) -> PostCollection:
        with progress_bars(wanted=bool(self._files)) as progress:
            self._posts = Inputs(self._files, self._reading, progress, again=True)
            links = Inputs(self._links, FileOptions(), progress) if self._links else None
            return collect_files(self._posts, links, self._pipeline)

    def finish(self) -> None:
        self._posts.finish()


# Kafka's clients and the web server are imported only where they are needed, since they are slow to load.


class _Kafka:
    def __init__(self, settings: Settings) -> None:
        from stream_app.report.from_kafka import KafkaPosts

        self._posts = KafkaPosts(settings)

    async def state(self) -> Hashable:
        self._collection = await self._posts.catch_up()
        return self._posts.messages, *self._collection.notes

    def collect(self) -> PostCollection:
        return self._collection

    def finish(self) -> None:
        """The workers have reported the messages that cannot be used."""


def _serve(state: Callable[[], Awaitable[Hashable]], build: Callable[[], Report], port: int) -> None:
    from stream_app.report.server import ReportServer

    with until_interrupted():
        asyncio.run(ReportServer(state, build).run(port))
