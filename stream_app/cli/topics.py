"""`moodwire topics`."""

import click

from moodwire.posts.model import PostModel
from stream_app.cli.options import json_option, model_option
from stream_app.settings import Settings, with_settings
from stream_app.settings.posts import POSTS_MODEL
from stream_app.terminal import print_json, print_table


@click.command("topics")
@model_option
@json_option
@with_settings()
def command(model: str | None, as_json: bool, settings: Settings) -> None:
    """List each topic's id, its share of the training posts, and its top words, largest first."""
    topics = sorted(PostModel.named(model or settings[POSTS_MODEL]).topics, key=lambda topic: -topic.share)
    if as_json:
        for topic in topics:
            print_json(topic)
    else:
        print_table("", ["id", "share", "words"], [(t.id, t.share, " ".join(t.words)) for t in topics])
