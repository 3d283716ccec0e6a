"""`moodwire topics`."""

import asyncio
from typing import Any

import click

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.versions import latest
from moodwire.messages.posts import Post
from moodwire.model import Model
from moodwire.posts.model import PostModel
from moodwire.privacy import learnable_texts
from stream_app.cli.file_options import files_argument, refuse_reading_options
from stream_app.cli.options import json_option, model_option, refuse_flags
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.settings.posts import POSTS_MODEL
from stream_app.terminal import print_json, print_table, progress_bars


@click.command("topics")
@files_argument(Post)
@model_option
@click.option("--live", is_flag=True, help="List the topics of the model that the workers are serving.")
@json_option
@with_settings(BOOTSTRAP_SERVERS, PREFIX)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    model: str | None,
    live: bool,
    as_json: bool,
    settings: Settings,
) -> None:
    """List each topic's id, name, share of the training posts and top words, largest first.

    Workers fit the topics to your stream, so their results may have other topics than the starter or
    --model has. Use --live to see those. With FILEs of posts, the topics are fitted to them in the same way.
    """
    if live and (files or model):
        raise UsageError("--live cannot be used with --model or with files")
    if not live:
        refuse_flags("does nothing without --live", "--bootstrap-servers", "--prefix")
    if not files:
        refuse_reading_options("does nothing without files")
    stored = asyncio.run(_serving(settings)) if live else None
    chosen = stored or PostModel.named(model or settings[POSTS_MODEL])
    if files:
        with progress_bars() as progress:
            inputs = Inputs(files, reading, progress)
            texts = learnable_texts(latest(inputs.entries(Post)))
            if not texts:
                raise MoodwireError("there are no posts to fit topics to")
            chosen = chosen.adapt([], unlabelled=texts, progress=progress)
    topics = sorted(chosen.topics, key=lambda topic: -topic.share)
    if as_json:
        for topic in topics:
            print_json(topic)
    else:
        rows = [(topic.id, topic.name, topic.share, " ".join(topic.words)) for topic in topics]
        print_table("", ["id", "name", "share", "words"], rows)
    if files:
        inputs.finish()


async def _serving(settings: Settings) -> Model[Any] | None:
    """None if the workers serve their own model."""
    from stream_app.model_store.store import connect_store  # Kafka's client is slow to import.

    async with connect_store(settings) as store:
        history = (await store.read()).history(PostModel.kind)
        return await store.model(version) if (version := history.find(history.serving)) else None
