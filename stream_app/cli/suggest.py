"""`moodwire suggest`."""

from pathlib import Path

import click

from moodwire.messages.posts import Post
from moodwire.messages.reading import latest
from moodwire.posts.suggesting import suggest
from stream_app.cli.files import Inputs, files_argument
from stream_app.cli.options import model_option
from stream_app.cli.terminal import announce_compiling, print_json, progress_bars, say
from stream_app.pipelines.posts import post_model
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES


@click.command("suggest")
@files_argument
@click.option("--count", type=click.IntRange(1), default=100, metavar="N", help="How many posts.")
@model_option
@with_settings(CORES)
def command(files: tuple[str, ...], count: int, model: Path | None, settings: Settings) -> None:
    """Print the posts in FILEs that are most worth labelling: uncertain, varied and distinct, best first.

    Add a sentiment or emotions to a line, and it is a label.
    """
    announce_compiling()
    chosen = post_model(settings, model)
    with progress_bars() as progress:
        inputs = Inputs(files, progress)
        posts = [(entry, entry.record.text or "") for entry in latest(inputs.entries(Post)) if entry.record]
        picked = [posts[place] for place in suggest(chosen, [text for _, text in posts], count)]
    for (entry, text), score in zip(picked, chosen.score(text for _, text in picked), strict=True):
        guess = {"status": score.status, "polarity": score.polarity, "emotion": score.emotion}
        print_json({"id": entry.id, "user": entry.user, "text": text, "guess": guess})
    if len(picked) < count:
        say(
            f"Only {len(picked):,} of the {len(posts):,} posts are distinct, not empty, and new to the model."
        )
    inputs.finish()
