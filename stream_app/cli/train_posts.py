"""`moodwire train posts`."""

from pathlib import Path
from typing import Any

import click

from moodwire.ingest.versions import latest
from moodwire.messages.labels import PostLabel
from moodwire.messages.posts import Post
from moodwire.posts.examples import TARGETS, Examples
from moodwire.posts.model import PostModel
from moodwire.posts.options import PostTrainingOptions
from moodwire.privacy import learnable_texts
from stream_app.cli.adapting import base_option, report_typos
from stream_app.cli.file_options import files_argument
from stream_app.cli.options import options_of, out_option, refuse_flags
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.terminal import announce_compiling, progress_bars, say


@click.command("posts")
@files_argument(PostLabel)
@out_option
@base_option
@click.option("--unlabelled", multiple=True, metavar="FILE", help="Posts that teach words and topics only.")
@options_of(PostTrainingOptions)
@with_settings(CORES)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    out: Path,
    base: str | None,
    unlabelled: tuple[str, ...],
    settings: Settings,
    **options: Any,
) -> None:
    """Train topics, sentiment, emotions, categories and targets from the post labels in FILEs."""
    if base:
        refuse_flags("does nothing with --base, whose topics keep their own window", "--window")
    announce_compiling()
    adapted = PostModel.named(base) if base else None
    with progress_bars() as progress:
        inputs = Inputs(files, reading, progress)
        posts = Inputs(unlabelled, reading, progress)
        labels = inputs.entries(PostLabel)
        examples = Examples.from_entries(labels)
        texts = learnable_texts(latest(posts.entries(Post))) if unlabelled else []
        model = PostModel.train(examples, base=adapted, unlabelled=texts, progress=progress, **options)
    model.save(out)
    report_typos(model.stored.details.get("set_aside", {}))
    if any(examples.targets) and (reason := model.cannot_learn(TARGETS)):
        say(f"Some labels were not used. {reason}.")
    say(f"Trained {model.version} on {len(labels):,} labels of {len(examples):,} posts. It is in {out}.")
    inputs.refused += posts.refused
    inputs.finish()
