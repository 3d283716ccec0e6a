"""`moodwire users`."""

from pathlib import Path

import click

from moodwire.errors import UsageError
from moodwire.messages.users import VERDICTS, UserResult, select
from moodwire.users.inference.explanation import Explanation
from moodwire.users.model import UserGraph
from stream_app.cli.file_options import output_option, refuse_reading_options, user_file_options
from stream_app.cli.options import model_option, refuse_flags
from stream_app.files.inputs import FileOptions
from stream_app.files.output import write_results
from stream_app.files.users import MODEL_SETTINGS, UserFiles, new_graph
from stream_app.printable import printable
from stream_app.settings import Settings, with_settings
from stream_app.settings.kafka import BOOTSTRAP_SERVERS, PREFIX
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS
from stream_app.settings.users import OVERALL_SUBJECT, USERS_ESTIMATOR, USERS_MAX_SUBJECTS
from stream_app.terminal import announce_compiling, print_json, print_table, progress_bars, say

_QUOTED_CHARACTERS = 200


@click.command("users")
@user_file_options
@click.option("--live", is_flag=True, help="Read the workers' results from Kafka, instead of files.")
@click.option(
    "--subject",
    "chosen",
    multiple=True,
    metavar="NAME[=TERMS]",
    help="Only this subject, found in the posts by these terms. May be repeated.",
)
@click.option("--sentiment", type=click.Choice(VERDICTS), help="Only the users with this verdict.")
@click.option(
    "--top", type=click.IntRange(0), metavar="N", help="Only the N results with the most influence."
)
@click.option(
    "--explain", "user", metavar="USER", help="Show the posts and neighbours behind a user's verdicts."
)
@click.option("--json", "as_json", is_flag=True, help="With --explain: JSON Lines, as results always are.")
@output_option
@model_option
@with_settings(*MODEL_SETTINGS, BOOTSTRAP_SERVERS, PREFIX, own_flags=("--subject",))
def command(
    posts: tuple[str, ...],
    links: tuple[str, ...],
    labels: tuple[str, ...],
    reading: FileOptions,
    live: bool,
    chosen: tuple[str, ...],
    sentiment: str | None,
    top: int | None,
    user: str | None,
    as_json: bool,
    output: Path | None,
    model: str | None,
    settings: Settings,
) -> None:
    """Print how each user feels about each subject, as JSON Lines.

    \b
    The 20 most influential users who are unhappy with Acme:
      moodwire users --posts posts.jsonl --links links.jsonl --subject acme --sentiment negative --top 20
    """
    if live and (posts or links or labels):
        raise UsageError("--live reads from Kafka, and takes no files")
    _refuse_idle_flags(live, explains=user is not None)
    named = SUBJECTS.check(tuple(each for each in chosen if "=" in each), "--subject")
    settings = settings.replace({SUBJECTS: settings[SUBJECTS] | named})
    subjects: list[str | None] = [*(each for each in chosen if "=" not in each), *named] or [None]
    if live and user is None:
        found = [result for subject in subjects for result in _live_results(settings, subject)]
        write_results(select(found, sentiment, top), output, ())
        return
    announce_compiling()
    with progress_bars() as progress:
        files = UserFiles(settings, reading, progress, model)
        graph = _live_graph(settings) if live else files.graph(posts, links, labels, quoted=user)
    if user is None:
        found = [result for subject in subjects for result in graph.results(subject)]
        write_results(select(found, sentiment, top), output, (*posts, *links, *labels))
    else:
        for subject in subjects:
            for explanation in graph.explain(user, subject, most=10 if top is None else top):
                (print_json if as_json else _print_explanation)(explanation)
    if graph.subjects_left_out:
        say(f"{graph.subjects_left_out:,} subjects have no user graph, because of {USERS_MAX_SUBJECTS.flag}")
    files.finish()


def _refuse_idle_flags(live: bool, explains: bool) -> None:
    if explains:
        refuse_flags(
            "does nothing with --explain, which prints one user's reasons", "--output", "--sentiment"
        )
    if not live:
        refuse_flags("does nothing without --live", BOOTSTRAP_SERVERS.flag, PREFIX.flag)
        return
    reason = "does nothing with --live, which reads what the workers have worked out"
    refuse_reading_options(reason)
    refuse_flags(reason, "--model", OVERALL_SUBJECT.flag, SKIP_WITHOUT_SUBJECT.flag)
    if not explains:
        refuse_flags(reason, USERS_ESTIMATOR.flag, USERS_MAX_SUBJECTS.flag)


# Kafka's clients are imported only for --live, since they take longer to load than small files to read.


def _live_results(settings: Settings, subject: str | None) -> list[UserResult]:
    import asyncio

    from stream_app.roles.users.live import live_results

    return asyncio.run(live_results(settings, subject))


def _live_graph(settings: Settings) -> UserGraph:
    import asyncio

    from stream_app.roles.users.live import live_table

    return new_graph(settings, asyncio.run(live_table(settings)))


def _print_explanation(explanation: Explanation) -> None:
    result = explanation.result
    figures = f"positive {result.positive:.2f}, basis {result.basis}, influence {result.influence:.1f}"
    click.echo(printable(f"{result.user} on {result.subject}: {result.sentiment} ({figures})"))
    click.echo(
        f"{'The label decides. Without it, log' if result.basis == 'label' else 'Log'}-odds: "
        f"posts {explanation.posts_log_odds:+.2f}, links {explanation.links_log_odds:+.2f}, "
        f"base rate {explanation.base_rate_log_odds:+.2f}\n"
    )
    if explanation.posts:
        print_table(
            f"Posts that weigh most (posts in all: {result.posts:,})",
            ("log-odds", "score", "time", "id", "text"),
            (
                (
                    post.log_odds,
                    post.score,
                    f"{post.time:%Y-%m-%d %H:%M}",
                    post.id,
                    post.text and post.text[:_QUOTED_CHARACTERS],
                )
                for post in explanation.posts
            ),
        )
    if explanation.neighbours:
        print_table(
            f"Neighbours that weigh most (links in all: {result.links:,})",
            ("log-odds", "neighbour", "positive", "labelled", "links to them", "links from them"),
            (
                (
                    each.log_odds,
                    each.user,
                    each.positive,
                    "yes" if each.labelled else "",
                    ", ".join(each.outgoing),
                    ", ".join(each.incoming),
                )
                for each in explanation.neighbours
            ),
        )
