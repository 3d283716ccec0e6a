"""`moodwire train qa`."""

from pathlib import Path
from typing import Any

import click

from moodwire.errors import UsageError
from moodwire.messages.qa import QALabel
from moodwire.messages.reading import latest
from moodwire.qa.model import QAModel
from moodwire.qa.options import TrainingOptions
from moodwire.storage import STARTERS
from stream_app.cli.files import Inputs, files_argument
from stream_app.cli.options import options_of, out_option
from stream_app.cli.terminal import announce_compiling, progress_bars, say


@click.command("qa")
@files_argument
@out_option
@click.option("--base", metavar="starter|DIR", help="Adapt this model, rather than start from nothing.")
@options_of(TrainingOptions)
def command(files: tuple[str, ...], out: Path, base: str | None, **options: Any) -> None:
    """Train the two-level CRF, and the keywords' CRF, from the Q&A labels in FILEs."""
    announce_compiling()
    folder = STARTERS / "qa" if base == "starter" else base
    if folder is not None and not Path(folder).is_dir():
        raise UsageError(f"--base: {base} is neither a folder nor the word starter")
    adapted = None if folder is None else QAModel.load(folder)
    with progress_bars() as progress:
        inputs = Inputs(files, progress)
        labels = [entry.record for entry in latest(inputs.entries(QALabel)) if entry.record]
        model = QAModel.train(labels, base=adapted, progress=progress, **options)
    model.save(out)
    say(f"Trained {model.version} on {len(labels):,} labels. It is in {out}.")
    if not len(model.topics.keys):
        say("The labels taught it no topics, so its keywords will be opinion words alone.")
    inputs.finish()
