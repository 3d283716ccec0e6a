"""`make chaos`."""

import sys
from typing import Any

import click

from benchmarks.chaos.run import Plan, run
from moodwire.errors import MoodwireError
from stream_app.terminal import say


@click.command(context_settings={"show_default": True})
@click.option("--faults", default=Plan.faults)
@click.option("--minutes", default=Plan.minutes, help="Begin no fault after this long.")
@click.option("--messages", default=Plan.messages, help="The least to send.")
@click.option("--rate", default=Plan.rate, help="Messages a second.")
@click.option("--session-timeout-ms", default=Plan.session_timeout_ms)
@click.option("--request-timeout-ms", default=Plan.request_timeout_ms)
@click.option("--model", default=Plan.model, help="For posts and for Q&A.")
@click.option("--seed", default=Plan.seed, help="Of the traffic, the order of the faults and their victims.")
def main(**plan: Any) -> None:
    """Inject faults into a local cluster and its workers, and exit with 1 if anything is lost or wrong."""
    missed = False
    try:
        for figure in run(Plan(**plan), say):
            print(figure, flush=True)
            missed |= figure.missed
    except MoodwireError as error:
        sys.exit(str(error))
    sys.exit(missed)


if __name__ == "__main__":
    main()
