"""The scored posts that a report is made from, whether they came from files or from Kafka."""

import time
from collections.abc import Iterable, Sequence

import msgspec

from moodwire.ingest.reading import Entry
from moodwire.ingest.versions import precedence
from moodwire.messages.links import Link
from moodwire.messages.posts import Sentiment
from moodwire.messages.users import OVERALL
from moodwire.users.inference.community import Community
from moodwire.users.table.events import link_events
from moodwire.users.table.link_table import LinkTable

TEXT_LENGTH = 1000
"""Only so much of a text is kept."""


class _Target(msgspec.Struct, frozen=True, gc=False):
    subject: str
    sentiment: Sentiment | None = None


class Outcome(msgspec.Struct, frozen=True, gc=False):
    """The fields of a post's result that the report counts. Many posts have the same."""

    model: str
    subjects: tuple[str, ...] = ()
    sentiment: Sentiment | None = None
    emotion: str | None = None
    category: str | None = None
    targets: tuple[_Target, ...] | None = None

    def toward(self) -> dict[str, Sentiment | None]:
        """The sentiment toward each subject, with the whole post's under `overall`."""
        own = {target.subject: target.sentiment for target in self.targets or ()}
        return {name: own.get(name) or self.sentiment for name in self.subjects} | {OVERALL: self.sentiment}


class ReportPost(msgspec.Struct, array_like=True, gc=False):
    """One version of a post. A deletion has no `outcome`, and a post that gave no time has no `time`."""

    id: str
    version: float
    tiebreak: int
    user: str | None = None
    time: float | None = None
    text: str = ""
    outcome: Outcome | None = None


class PostCollection:
    """The newest version of each post, the users who were erased, and the links between the others."""

    def __init__(self) -> None:
        self.newest: dict[str, ReportPost] = {}
        self.notes: list[str] = []
        """What a reader should know about the input."""
        self._outcomes: dict[Outcome | None, Outcome | None] = {}
        self._erased: dict[str | None, float] = {}
        self._links: Community | None = None
        self._has_links = False

    def add(self, posts: Iterable[ReportPost]) -> None:
        """Of two copies of one version the later stays, since a newer model may have scored it."""
        for post in posts:
            rival = self.newest.get(post.id)
            if rival is None or precedence(post) >= precedence(rival):
                post.outcome = self._outcomes.setdefault(post.outcome, post.outcome)
                self.newest[post.id] = post

    def add_links(self, links: Sequence[Entry[Link]]) -> None:
        for link in links:
            if link.deleted and link.record and link.record.erases_user:
                self._erased[link.user] = max(link.version, self._erased.get(link.user, link.version))
        self._links = self._links or Community(LinkTable())
        self._links.table.add(link_events(links))
        self._has_links = self._has_links or not all(link.deleted for link in links)

    def standing(self) -> list[ReportPost]:
        """The posts that count. An erasure takes a user's earlier posts, and any that are dated ahead."""
        erased, now = self._erased, time.time()
        return [
            post
            for post in self.newest.values()
            if post.outcome and (post.user not in erased or erased[post.user] < post.version <= now)
        ]

    def influences(self, users: Sequence[str]) -> list[float] | None:
        """Each user's PageRank, with an average of 1, or 0 without links. None if nobody has any."""
        if not (self._links and self._has_links):
            return None
        self._links.update()
        numbers = self._links.table.names.find(users)
        return list((self._links.influences(numbers) * self._links.is_user[numbers]).tolist())
