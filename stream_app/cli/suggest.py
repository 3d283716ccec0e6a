"""`moodwire suggest`."""

from pathlib import Path

import click
import msgspec

from moodwire.ingest.versions import latest
from moodwire.messages.posts import Post
from moodwire.posts.model import PostModel
from moodwire.posts.suggesting import suggest
from stream_app.cli.file_options import files_argument, output_option
from stream_app.cli.options import model_option
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.files.output import opened_output
from stream_app.files.result_columns import InputRows
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.settings.posts import POSTS_MODEL
from stream_app.terminal import announce_compiling, progress_bars, say


@click.command("suggest")
@files_argument(Post)
@click.option("--count", type=click.IntRange(1), default=100, metavar="N", help="How many posts.")
@output_option
@model_option
@with_settings(CORES)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    count: int,
    output: Path | None,
    model: str | None,
    settings: Settings,
) -> None:
    """Print the posts in FILEs that are most worth labelling: uncertain, varied and distinct, best first.

    Add a sentiment, emotions or categories to a line or a row, and it is a label.
    """
    announce_compiling()
    chosen = PostModel.named(model or settings[POSTS_MODEL])
    with progress_bars() as progress:
        inputs = Inputs(files, reading, progress)
        posts = [(entry, entry.record.text or "") for entry in latest(inputs.entries(Post)) if entry.record]
        picked = [posts[place] for place in suggest((text for _, text in posts), count, chosen)]
    scores = chosen.score(text for _, text in picked)
    rows = [{"id": entry.id, "user": entry.user, "text": text} for entry, text in picked]
    shown = "status", "polarity", "emotion", *(["category"] if chosen.categories else [])
    guesses = [{field: getattr(each, field) for field in shown} for each in scores]
    with opened_output(output, files) as writer:
        if writer.shows_inputs:
            cells = [[entry.id, entry.user or "", text, "", "", ""] for entry, text in picked]
            labels = InputRows(["id", "user", "text", "sentiment", "emotions", "categories"], cells)
            writer.add(writer.page(list(map(msgspec.json.encode, guesses)), labels))
        else:
            lines = (row | {"guess": guess} for row, guess in zip(rows, guesses, strict=True))
            writer.add(writer.page(list(map(msgspec.json.encode, lines))))
    if len(picked) < count:
        say(
            f"Only {len(picked):,} of the {len(posts):,} posts are distinct, not empty, and new to the model."
        )
    inputs.finish()
