"""`moodwire evaluate users`."""

import click
import msgspec

from moodwire.users.evaluation import UserEvaluation, UserMeasures
from moodwire.users.table.link_table import LinkTable
from stream_app.cli.file_options import user_file_options
from stream_app.cli.options import model_option, refuse_flags
from stream_app.files.inputs import FileOptions
from stream_app.files.users import MODEL_SETTINGS, UserFiles
from stream_app.settings import Settings, with_settings
from stream_app.terminal import announce_compiling, print_json, print_table, progress_bars


@click.command("users")
@user_file_options
@click.option(
    "--test", multiple=True, metavar="FILE", help="Labels to measure against, instead of draws from --labels."
)
@click.option(
    "--known",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.1,
    metavar="SHARE",
    help="The share of --labels that the model is shown.",
)
@click.option(
    "--draws", type=click.IntRange(1), default=5, metavar="N", help="How many such draws to average."
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The seed of the first draw.")
@click.option("--subject", metavar="NAME", help="Only this subject.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each subject.")
@model_option
@with_settings(*MODEL_SETTINGS)
def command(
    posts: tuple[str, ...],
    links: tuple[str, ...],
    labels: tuple[str, ...],
    reading: FileOptions,
    test: tuple[str, ...],
    known: float,
    draws: int,
    seed: int,
    subject: str | None,
    as_json: bool,
    model: str | None,
    settings: Settings,
) -> None:
    """Measure users' results against labels that the model is not shown, beside the paper's baselines.

    A probability over 0.5 counts as positive. "unknown" is the share of users left without a verdict.
    """
    if test:
        refuse_flags("does nothing with --test, since no labels are drawn", "--known", "--draws", "--seed")
    announce_compiling()
    with progress_bars() as progress:
        files = UserFiles(settings, reading, progress, model)
        graph, truth = files.graph(posts, links, labels), None
        if test:
            files.add_labels(test, truth := LinkTable())
        evaluations = graph.evaluate(
            truth, subject=subject, known=known, draws=draws, seed=seed, progress=progress
        )
    for evaluation in evaluations:
        (print_json if as_json else _print_table)(evaluation)
    files.finish()


def _print_table(evaluation: UserEvaluation) -> None:
    draws = f", mean of {evaluation.draws} draws" if evaluation.draws > 1 else ""
    methods = {"Moodwire": evaluation, **evaluation.baselines}
    print_table(
        f"{evaluation.subject}: {evaluation.known:,} labels known, {evaluation.tested:,} tested{draws}",
        ("method", "accuracy", "macro-F1", "unknown", "calibration error", "worst draw"),
        (
            (name, *msgspec.structs.astuple(each)[: len(UserMeasures.__struct_fields__)])
            for name, each in methods.items()
        ),
    )
