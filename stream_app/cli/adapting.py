"""What the commands that adapt or compare models share, for posts and for Q&A."""

from collections.abc import Mapping

import click

from moodwire.model import L, Model
from moodwire.retraining.comparison import compare
from moodwire.text.fingerprints import fingerprints, trained_on
from stream_app.terminal import print_json, print_table, progress_bars, say

_TYPOS_SHOWN = 10


base_option = click.option(
    "--base", metavar="starter|fast|DIR", help="Adapt this model, rather than start from nothing."
)
against_option = click.option(
    "--against", metavar="starter|fast|DIR", help="Say whether the model is really better than this one."
)
folds_option = click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="K",
    help="Score each of K parts of the labels with the model as adapted to the other parts, and compare that "
    "with --against, or else with the model as it is.",
)


def report_typos(set_aside: Mapping[str, int]) -> None:
    for name, posts in list(set_aside.items())[:_TYPOS_SHOWN]:
        say(f"The name {name!r} was set aside as a likely typo: it has too few posts ({posts:,}).")
    if len(set_aside) > _TYPOS_SHOWN:
        say(f"So were {len(set_aside) - _TYPOS_SHOWN:,} more.")


def report_trained_on(labels: L, model: Model[L]) -> None:
    if count := int(trained_on(model.stored, fingerprints(labels.texts)).sum()):
        say(f"{model.version} was trained on {count:,} of these texts, which flatters its figures.")


def print_comparison(labels: L, model: Model[L], against: Model[L], folds: int | None, as_json: bool) -> None:
    with progress_bars() as progress:
        comparison = compare(labels, model, against, folds, progress)
    for version, count in comparison.trained_on.items():
        if count:
            say(f"{version} was trained on {count:,} of these texts. They are left out.")
    if as_json:
        print_json(comparison)
        return
    ours = f"{comparison.model} as adapted in {folds} folds" if folds else comparison.model
    words = {"better": "is better than", "worse": "is worse than", "unclear": "cannot be told from"}
    for head, figures in comparison.heads.items():
        rows = [
            [
                name,
                each.model,
                each.against,
                each.model - each.against,
                "{:+.3f} to {:+.3f}".format(*each.interval),
            ]
            for name, each in (("accuracy", figures.accuracy), ("loss", figures.loss))
        ]
        title = f"{head}, on {figures.labels:,} labels: {ours} {words[figures.verdict]} {comparison.against}"
        print_table(title, ["", "model", "against", "difference", "95% interval"], rows)
