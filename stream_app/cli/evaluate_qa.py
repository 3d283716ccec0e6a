"""`moodwire evaluate qa`."""

import click
from msgspec.structs import astuple

from moodwire.messages.qa import QALabel
from moodwire.qa.evaluation import Levels, QAEvaluation
from moodwire.qa.model import QAModel
from stream_app.cli.adapting import against_option, folds_option, print_comparison, report_trained_on
from stream_app.cli.file_options import files_argument
from stream_app.cli.options import json_option, model_option
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.settings.qa import QA_MODEL
from stream_app.terminal import announce_compiling, print_json, print_table, say

_SCORES = "precision", "recall", "F1", "labels"


@click.command("qa")
@files_argument(QALabel)
@model_option
@against_option
@folds_option
@json_option
@with_settings(CORES)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    model: str | None,
    against: str | None,
    folds: int | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Measure a model against the Q&A labels in FILEs. An answer that it cannot read counts as a miss."""
    announce_compiling()
    inputs, chosen = Inputs(files, reading), QAModel.named(model or settings[QA_MODEL])
    examples = QAModel.label_set(inputs.entries(QALabel))
    if against or folds:
        print_comparison(examples, chosen, QAModel.named(against) if against else chosen, folds, as_json)
    else:
        report_trained_on(examples, chosen)
        _print_evaluation(chosen.evaluate(examples), as_json)
    inputs.finish()


def _print_evaluation(evaluation: QAEvaluation, as_json: bool) -> None:
    if evaluation.unread:
        say(
            f"{evaluation.unread:,} of the answers are empty or unreadable to the model, and count as misses."
        )
    if as_json:
        print_json(evaluation)
    else:
        for name, levels in {"whole answers": evaluation.answers, "sentences": evaluation.sentences}.items():
            if levels:
                _print_levels(f"{name}, by {evaluation.model}", levels)
        if evaluation.keywords:
            print_table(
                f"keywords, by {evaluation.model}",
                ["", *_SCORES],
                [["exact spans", *astuple(evaluation.keywords)]],
            )


def _print_levels(title: str, levels: Levels) -> None:
    rows = []
    for level in ("subjectivity", "polarity", "sentiment"):
        figures = getattr(levels, level)
        parts = {"micro": figures.micro, "macro": figures.macro} | figures.classes
        rows += [[level if part == "micro" else "", part, *astuple(scores)] for part, scores in parts.items()]
    summary = f"accuracy {levels.sentiment.accuracy:.3f}, calibration error {levels.calibration_error:.3f}"
    print_table(f"{title}: {summary}", ["level", "", *_SCORES], rows)
