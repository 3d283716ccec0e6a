"""`moodwire evaluate posts`."""

from collections import defaultdict
from typing import Any

import click
import msgspec
import numpy as np

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.kept import FieldCopier
from moodwire.ingest.reading import Entry
from moodwire.messages.labels import PostLabel
from moodwire.posts.evaluation import HeadEvaluation, PostEvaluation
from moodwire.posts.examples import HEADS, TARGETS, Examples
from moodwire.posts.model import PostModel
from stream_app.cli.adapting import against_option, folds_option, print_comparison, report_trained_on
from stream_app.cli.file_options import files_argument
from stream_app.cli.options import json_option, model_option
from stream_app.files.inputs import FileBatch, FileOptions, Inputs
from stream_app.settings import Settings, with_settings
from stream_app.settings.cores import CORES
from stream_app.settings.posts import POSTS_MODEL
from stream_app.terminal import announce_compiling, print_json, print_table, progress_bars, say

_MEASURES = {
    "posts": "posts",
    "unread": "unread",
    "accuracy": "accuracy (Acc@1)",
    "macro_f1": "macro-F1",
    "map": "MAP",
    "pearson": "Pearson",
    "calibration_error": "calibration error",
}


@click.command("posts")
@files_argument(PostLabel)
@model_option
@against_option
@folds_option
@click.option("--by", metavar="FIELD", help="Also give the figures for each value of this field.")
@json_option
@with_settings(CORES)
def command(
    files: tuple[str, ...],
    reading: FileOptions,
    model: str | None,
    against: str | None,
    folds: int | None,
    by: str | None,
    as_json: bool,
    settings: Settings,
) -> None:
    """Measure a model against the post labels in FILEs. A post that it cannot read counts as a miss."""
    if by and (against or folds):
        raise UsageError("--by cannot be used with --against or --folds")
    announce_compiling()
    chosen = PostModel.named(model or settings[POSTS_MODEL])
    with progress_bars() as progress:
        inputs = Inputs(files, reading, progress)
        labels, group_of = _read(inputs, by)
    examples = Examples.from_entries(labels)
    other = PostModel.named(against) if against else chosen
    for each in {model.version: model for model in (chosen, other)}.values():
        for head, noun in ("emotions", "emotion"), ("categories", "category"):
            known = each.classes[head]
            if known and (lacking := sorted({*examples.votes(head).names} - {*known})):
                say(
                    f"{each.version} has no {noun} named {', '.join(lacking)}, "
                    "so such labels are misses for it."
                )
    if against or folds:
        print_comparison(examples, chosen, other, folds, as_json)
    else:
        report_trained_on(examples, chosen)
        _print_evaluation(examples, chosen, by, group_of, as_json)
    inputs.finish()


def _print_evaluation(
    examples: Examples, chosen: PostModel, by: str | None, group_of: dict[str, str], as_json: bool
) -> None:
    whole = chosen.evaluate(examples)
    if not (heads := [head for head in (*HEADS, TARGETS) if getattr(whole, head)]):
        raise MoodwireError(
            "the model gives none of what the labels have: sentiment, emotions, categories or targets"
        )
    members = defaultdict(list)
    for row, id in enumerate(examples.ids if by else []):
        members[group_of[id]].append(row)
    groups = {
        group: chosen.evaluate(examples.take(np.array(rows))) for group, rows in sorted(members.items())
    }
    if as_json:
        print_json(
            {"model": chosen.version, **msgspec.structs.asdict(whole), **({"by": groups} if by else {})}
        )
    else:
        for head in heads:
            _print_head(f"{head}, by {chosen.version}", head, whole, by or "", groups)


def _read(inputs: Inputs, by: str | None) -> tuple[list[Entry[PostLabel]], dict[str, str]]:
    """The labels, and each id's value of the field."""
    group_of, keep = {}, FieldCopier([by] if by else [])

    def note_group(batch: FileBatch, entry: Entry[PostLabel]) -> None:
        if by:
            value: Any = msgspec.json.decode(keep(batch.values[entry.source] or b"")).get(by, "(none)")
            group_of[entry.id] = value if isinstance(value, str) else msgspec.json.encode(value).decode()

    return inputs.entries(PostLabel, note_group), group_of


def _print_head(
    title: str, head: str, whole: PostEvaluation, by: str, groups: dict[str, PostEvaluation]
) -> None:
    parts = [(name, getattr(part, head)) for name, part in [("all", whole), *groups.items()]]
    rows = [[name, *(getattr(part, field) for field in _MEASURES)] for name, part in parts if part]
    print_table(title, [by, *_MEASURES.values()], rows)
    figures: HeadEvaluation = getattr(whole, head)
    answers = [*figures.classes, "unread"]
    rows = [
        [
            name,
            scores.precision,
            scores.recall,
            scores.f1,
            *(figures.confusion[name][answer] for answer in answers),
        ]
        for name, scores in figures.classes.items()
    ]
    print_table("", ["label", "precision", "recall", "F1", *(f"→ {answer}" for answer in answers)], rows)
