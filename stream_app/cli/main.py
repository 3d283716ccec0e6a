"""The entry point. A subcommand's module is imported only when it runs, so `score` never loads Faust."""

import gc
import importlib
import os
import sys
from collections.abc import Mapping
from typing import Any

import click

from moodwire.errors import MoodwireError, UsageError
from stream_app.terminal import say


class LazyGroup(click.Group):
    """A group whose commands are given as summaries, and found in the modules named after them."""

    def __init__(
        self, *arguments: Any, summaries: Mapping[str, str], prefix: str = "", **options: Any
    ) -> None:
        super().__init__(*arguments, **options)
        self._summaries = summaries
        self._prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries:
            return None
        module = f"stream_app.cli.{self._prefix}{cmd_name.replace('-', '_')}"
        return self.commands.get(cmd_name) or importlib.import_module(module).command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries.items()))


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
    summaries={
        "demo": "Run a local Kafka, a worker and sample traffic, and watch the results.",
        "score": "Score the posts in files.",
        "users": "Work out each user's sentiment from posts, links and labels.",
        "qa": "Label the Q&A pairs in files.",
        "trends": "Count each subject's posts over time, or find the alerts in them.",
        "report": "Write a page that says how each subject is doing, what changed, and why.",
        "topics": "List a model's topics.",
        "train": "Train a model from labels.",
        "evaluate": "Measure a model against labels.",
        "suggest": "Pick the posts that are most worth labelling.",
        "worker": "Serve from Kafka to Kafka.",
        "send": "Produce a file's records to one of the worker's inputs.",
        "tail": "Print the worker's results.",
        "models": "List, retrain, publish, pin and roll back the models that workers serve.",
        "dead-letters": "List the messages that workers refused, or send them through again.",
        "broker": "Run a local Kafka.",
    },
)
@click.version_option(package_name="moodwire")
def moodwire() -> None:
    """Real-time sentiment for posts, users and Q&A."""


@moodwire.group(
    cls=LazyGroup,
    prefix="train_",
    summaries={"posts": "Topics, sentiment and emotions.", "qa": "The Q&A CRF."},
)
def train() -> None:
    """Train a model from labels."""


@moodwire.group(
    cls=LazyGroup,
    prefix="evaluate_",
    summaries={
        "posts": "Sentiment and emotions.",
        "users": "Users' sentiment.",
        "qa": "Answers and sentences.",
    },
)
def evaluate() -> None:
    """Measure a model against labels."""


def main() -> None:
    """Run a command, and turn an expected error into one line and an exit status."""
    # BLAS threads spin while they wait, which costs more CPU than our thin matrices could save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba, and then each batch, makes many objects and few cycles to collect.
    gc.set_threshold(100_000)
    try:
        moodwire(prog_name="moodwire")
    except (MoodwireError, OSError) as error:
        say(f"moodwire: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # Spares the interpreter a last collection on its way out.
