"""The files of posts, links and labels that `users` and `evaluate users` both take."""

from collections.abc import Sequence
from dataclasses import dataclass

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.definition import InputKind
from moodwire.ingest.labels import read_user_labels
from moodwire.messages.batch import Batch, Refusal
from moodwire.progress import Progress
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.model import UserGraph
from moodwire.users.table.events import Events, label_events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.links import read_links
from moodwire.users.table.posts import Quotes, quotes_in, scored_events
from stream_app.files.inputs import FileOptions, Inputs
from stream_app.settings import Settings
from stream_app.settings.cores import CORES
from stream_app.settings.posts import post_pipeline
from stream_app.settings.subjects import SKIP_WITHOUT_SUBJECT, SUBJECTS
from stream_app.settings.users import OVERALL_SUBJECT, USERS_ESTIMATOR, USERS_MAX_SUBJECTS
from stream_app.terminal import say

MODEL_SETTINGS = SUBJECTS, SKIP_WITHOUT_SUBJECT, OVERALL_SUBJECT, USERS_ESTIMATOR, USERS_MAX_SUBJECTS, CORES


def new_graph(settings: Settings, table: LinkTable | None = None) -> UserGraph:
    return UserGraph(
        rules=settings[SUBJECTS],
        overall=settings[OVERALL_SUBJECT],
        max_subjects=settings[USERS_MAX_SUBJECTS],
        options=UserOptions(estimator=settings[USERS_ESTIMATOR]),
        table=table,
        warn=say,
    )


@dataclass
class UserFiles:
    settings: Settings
    options: FileOptions
    progress: Progress
    model: str | None
    refused: int = 0

    def graph(
        self, posts: Sequence[str], links: Sequence[str], labels: Sequence[str], quoted: str | None = None
    ) -> UserGraph:
        """Links are read last, so that an erasure without a time covers the other files."""
        files = [*posts, *links, *labels]
        if not files or files.count("-") > 1:
            raise UsageError("give at least one of --posts, --links and --labels, and - for one at most")
        Inputs(files, self.options)  # A missing file is better found before the others are read.
        graph = new_graph(self.settings)
        of_posts = Inputs(posts, self.options, self.progress, mixed=True, again=True)
        if posts:
            self._add_posts(of_posts, graph, quoted)
            if not (len(graph.table) or of_posts.refused):
                say("No post counts toward any user. If they have authors, name those with --user-column.")
        if labels:
            self.add_labels(labels, graph.table)
        if posts and "links" in of_posts.options.beside_posts:
            self._add(of_posts, "links", graph.table, of="posts")
            links = [file for file in links if file not in posts]
        if links:
            self._add_files(links, "links", graph.table)
        self.refused += of_posts.refused
        return graph

    def add_labels(self, files: Sequence[str], table: LinkTable) -> None:
        self._add_files(files, "labels", table)

    def finish(self) -> None:
        if self.refused:
            raise MoodwireError(f"{self.refused:,} of the records or files could not be used")

    def _add_posts(self, inputs: Inputs, graph: UserGraph, quoted: str | None) -> None:
        pipeline = post_pipeline(self.settings, self.model)
        overall, read = self.settings[OVERALL_SUBJECT], 0

        def work(batch: Batch) -> tuple[Sequence[Refusal], tuple[Events, Quotes]]:
            scored = pipeline(batch)
            return scored.refusals, (
                scored_events(scored, overall),
                quotes_in(scored, lambda user: user == quoted),
            )

        def add(scored: tuple[Events, Quotes]) -> None:
            nonlocal read
            read += len(scored[0])
            graph.add_scored(*scored)

        inputs.process(inputs.batches("posts", originals=False), work, add)
        if repeats := read - len(graph.table):
            say(f"Posts and deletions that repeat an id: {repeats:,}. Only each id's latest version counts.")

    def _add_files(self, files: Sequence[str], kind: InputKind, table: LinkTable) -> None:
        inputs = Inputs(files, self.options, self.progress, mixed=True)
        self._add(inputs, kind, table)
        self.refused += inputs.refused

    def _add(self, inputs: Inputs, kind: InputKind, table: LinkTable, of: InputKind | None = None) -> None:
        def work(batch: Batch) -> tuple[Sequence[Refusal], list[Events]]:
            if kind == "links":
                links = read_links(batch)
                return links.refusals, links.events
            labels, refusals = read_user_labels(batch)
            return refusals, [label_events(labels)]

        def add(parts: list[Events]) -> None:
            for events in parts:
                table.add(events)

        inputs.process(inputs.batches(kind, of, originals=False), work, add)
