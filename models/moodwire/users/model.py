"""User sentiment from Python: give it posts, links and labels, and ask about anyone."""

import difflib
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import numpy as np

from moodwire.errors import MoodwireError, UsageError
from moodwire.ingest.labels import read_user_labels
from moodwire.ingest.reading import Stamper, raise_first
from moodwire.messages.fields import id_text, user_name
from moodwire.messages.subjects import SubjectRule
from moodwire.messages.users import UserResult, Verdict, select
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.progress import Progress, silent
from moodwire.users.evaluation import UserEvaluation, draws_of, evaluate, truth_in
from moodwire.users.inference.community import Community
from moodwire.users.inference.explanation import Explanation, explain
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.table.events import EventKind, Events, label_events
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.links import read_links
from moodwire.users.table.names import in_chunks
from moodwire.users.table.posts import Quotes, quotes_in, scored_events

Records = Iterable[Mapping[str, Any]]

_RESULTS_AT_A_TIME = 10_000


class UserGraph:
    """Records are the dictionaries that the worker takes as messages. Add more whenever they come.

    >>> graph = UserGraph(
    ...     links=[{"source": "bob", "target": "ada", "type": "follow"}],
    ...     labels=[{"user": "ada", "subject": "acme", "sentiment": "positive"}],
    ... )
    >>> [(result.user, result.sentiment, result.basis) for result in graph.score()]
    [('ada', 'positive', 'label'), ('bob', 'positive', 'links')]
    >>> [neighbour.user for neighbour in graph.explain("bob")[0].neighbours]
    ['ada']
    """

    def __init__(
        self,
        posts: Records = (),
        links: Records = (),
        labels: Records = (),
        *,
        model: PostModel | None = None,
        rules: Mapping[str, SubjectRule] | None = None,
        overall: bool = True,
        max_subjects: int = 100,
        options: UserOptions | None = None,
        table: LinkTable | None = None,
        warn: Callable[[str], object] = warnings.warn,
    ) -> None:
        """`model` scores the posts, and `rules` find subjects in their words, beside those that they name."""
        self.table = LinkTable() if table is None else table
        self._model, self._rules, self._overall = model, rules or {}, overall
        self._community = Community(self.table, options, list(self._rules), max_subjects)
        self._quotes: Quotes = {}
        self._stamp, self._erased = Stamper(), 0
        self._warn, self._case_checked = warn, False
        self.add(posts, links, labels)

    def add(self, posts: Records = (), links: Records = (), labels: Records = ()) -> None:
        """Take in records, new versions and deletions: all of them or, if one is bad, none."""
        # Links are stamped last, so that an erasure without a time covers the other two.
        post_batch, label_batch, link_batch = map(self._stamp.records, (posts, labels, links))
        label_entries, refusals = read_user_labels(label_batch)
        raise_first("label", refusals)
        link_events, refusals, _ = read_links(link_batch)
        raise_first("link", refusals)
        if post_batch.values:
            scored = PostPipeline(self._model or PostModel.starter(), subjects=self._rules)(post_batch)
            raise_first("post", scored.refusals)
            self.add_scored(scored_events(scored, self._overall), quotes_in(scored))
        self._case_checked = False
        self.table.add(label_events(label_entries))
        for events in link_events:
            self.table.add(events)

    def add_scored(self, posts: Events, quotes: Quotes) -> None:
        """Take in posts that have been scored, and those of their texts that `explain` may quote."""
        self.table.add(posts)
        self._quotes |= quotes

    def score(
        self, subject: str | None = None, sentiment: Verdict | None = None, top: int | None = None
    ) -> list[UserResult]:
        """Every user's result on every subject, or a selection. `top` takes the most influential."""
        return list(select(self.results(subject), sentiment, top))

    def results(self, subject: str | None = None) -> Iterator[UserResult]:
        """The results one at a time, by subject and then by user."""
        names, now = self._subjects(subject), datetime.now(UTC)
        users = np.flatnonzero(self._community.is_user).tolist()
        chunks = in_chunks(
            np.array(sorted(users, key=self.table.names.texts.__getitem__)), _RESULTS_AT_A_TIME
        )
        return chain.from_iterable(
            self._community.results(name, chunk, now) for name in names for chunk in chunks
        )

    def explain(self, user: str | int, subject: str | None = None, most: int = 10) -> list[Explanation]:
        """For each subject, the `most` posts and neighbours that weigh most in a user's result."""
        names, number = self._subjects(subject), int(self.table.names.find([user_name(id_text(user))])[0])
        if not self._community.is_user[number]:
            raise MoodwireError(f"no post, link or label names the user {user}")
        return [explain(self._community, name, number, self._quotes, most) for name in names]

    def evaluate(
        self,
        test: Records | LinkTable | None = None,
        *,
        subject: str | None = None,
        known: float = 0.1,
        draws: int = 5,
        seed: int = 0,
        progress: Progress = silent,
    ) -> list[UserEvaluation]:
        """Measure against `test` labels or, without any, by showing the model a `known` share of its own."""
        self.table.trim()
        if test is None:
            held_back = {
                name: draws_of(labels, known, draws, seed) for name, labels in truth_in(self.table).items()
            }
        else:
            test = test if isinstance(test, LinkTable) else UserGraph(labels=test).table
            held_back = {name: [labels] for name, labels in truth_in(test).items()}
        if held_back:
            check_subject(subject, held_back, "no label has the subject")
        chosen = {name: draws for name, draws in held_back.items() if subject in (None, name)}
        return evaluate(self.table, self._community.options, chosen, progress)

    @property
    def subjects_left_out(self) -> int:
        """How many subjects were past the limit on their number, when results were last asked for."""
        return self._community.ranking.left_out

    def _subjects(self, subject: str | None) -> Sequence[str]:
        self._community.update()
        self.table.release_names()
        if self.table.dropped["erasure"] > self._erased:
            self._erased = self.table.dropped["erasure"]
            standing = self.table.rows[self.table.rows["kind"] == EventKind.POST]
            self._quotes = {
                row: self._quotes[row] for row in standing[["key", "time"]].tolist() if row in self._quotes
            }
        names = list(self._community.subjects)
        if subject is not None and self.subjects_left_out:
            check_subject(subject, names, "there are too many subjects, and no user graph has the subject")
        check_subject(subject, names)
        self._check_case()
        return names if subject is None else [subject]

    def _check_case(self) -> None:
        if not self._case_checked:
            self._case_checked = True
            if pairs := self.table.names.differing_in_case(np.flatnonzero(self._community.is_user)):
                first, second = pairs[0]
                more = f" So do {len(pairs) - 1:,} more pairs." * (len(pairs) > 1)
                self._warn(f"{first} and {second} differ only in case, and count as two users.{more}")


def check_subject(
    subject: str | None, known: Collection[str], problem: str = "no user graph has the subject"
) -> None:
    """Refuse a subject that is not known, and name those that are most like it."""
    if subject is None or subject in known:
        return
    wanted = subject.casefold()
    near = sorted(
        sorted(known), key=lambda name: -difflib.SequenceMatcher(None, wanted, name.casefold()).ratio()
    )
    raise UsageError(f"{problem} {subject}. The nearest names are: {', '.join(near[:5])}")
