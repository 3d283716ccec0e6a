"""`moodwire send`."""

import asyncio
import signal
from functools import partial

import click

from moodwire.ingest.definition import InputKind
from moodwire.messages.labels import Label
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.messages.qa import Pair
from stream_app.cli.file_options import files_argument, refuse_other_fields
from stream_app.cli.options import refuse_flags
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.files.sending import RECORD_TYPES, send
from stream_app.kafka.public import INPUTS, input_topic
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, COMPRESSION_TYPE, PREFIX
from stream_app.settings.posts import KEEP
from stream_app.terminal import progress_bars, say


@click.command("send")
@click.argument("kind", type=click.Choice(list(INPUTS)))
@files_argument(Post, Link, Pair, Label)
@click.option("--keep", multiple=True, hidden=True, expose_value=False)
@with_settings(BOOTSTRAP_SERVERS, PREFIX, COMPRESSION_TYPE)
def command(kind: InputKind, files: tuple[str, ...], reading: FileOptions, settings: Settings) -> None:
    """Produce the records in FILEs to an input of the worker. A bad one is reported, not sent.

    Posts in a source's shape may hold links and Q&A pairs too, which go to their own inputs.
    """
    refuse_flags(f"is a setting of the worker: start that with {KEEP.flag} or {KEEP.variable}", KEEP.flag)
    refuse_other_fields(reading, *((Post, Link) if kind == "posts" else (RECORD_TYPES[kind],)))
    if kind != "labels":
        refuse_flags(f"is for labels, and not for {kind}", "--label-map")
    # asyncio's own handler would wait for the next line of standard input before it heeded Ctrl-C.
    signal.signal(signal.SIGINT, partial(signal.default_int_handler))
    with progress_bars(wanted=bool(files)) as progress:
        inputs = Inputs(files, reading, progress, again=kind == "posts")
        kinds = [kind, *(inputs.options.beside_posts if kind == "posts" else ())]
        counts = {each: asyncio.run(send(each, inputs, settings, of=kind)) for each in kinds}
    say(f"Sent {', '.join(f'{n:,} to {input_topic(settings, each).name}' for each, n in counts.items())}.")
    inputs.finish()
