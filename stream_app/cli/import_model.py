"""`moodwire models import`."""

from pathlib import Path

import click

from moodwire.posts.model import PostModel
from stream_app.cli.file_options import label_map_option
from stream_app.cli.options import out_option
from stream_app.terminal import announce_compiling, say


@click.command("import")
@click.argument("name", metavar="NAME|DIR")
@out_option
@label_map_option
@click.option(
    "--languages",
    metavar="CODE,...",
    help="The languages that it reads, such as de,fr. By default, those that its card lists, or else en.",
)
@click.option("--revision", metavar="NAME", help="A branch, tag or commit on the hub. By default, main.")
def command(
    name: str, out: Path, label_map: dict[str, str], languages: str | None, revision: str | None
) -> None:
    """Make a posts model of a Hugging Face sentiment classifier of the BERT or RoBERTa family.

    It is read from the folder DIR, or downloaded by its NAME on the hub. None of its code is run.
    """
    # The hub's client is slow to import, and no other command needs it.
    from moodwire.encoder.importing import PretrainedClassifier

    checkpoint = PretrainedClassifier(name, revision)
    named = languages.lower().replace(",", " ").split() if languages else checkpoint.languages()
    encoder = checkpoint.encoder(label_map, named or ["en"])
    announce_compiling()
    model = PostModel.from_encoder(encoder, {"imported": Path(name).name if Path(name).is_dir() else name})
    model.warm_up()
    model.save(out)
    megabytes = sum(array.nbytes for array in model.stored.arrays.values()) / 1e6
    say(f"{model.version} is in {out} ({megabytes:,.0f} MB). It reads {', '.join(encoder.languages)}.")
    if not named:
        say("Its card lists no languages. If it reads others, name them with --languages.")
    if "neutral" not in encoder.stored.details["sentiments"]:
        say("It has no neutral class, so it calls every post negative or positive.")
