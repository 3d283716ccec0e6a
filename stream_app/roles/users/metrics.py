"""The users role's metrics. Each adds up rightly over workers, since only one reports it."""

import logging
import time
from collections import Counter as Tally
from contextlib import AbstractContextManager

import numpy as np
from prometheus_client import Counter, Gauge, Histogram

from moodwire.messages.users import VERDICTS
from moodwire.users.inference.calibration import sides
from moodwire.users.inference.community import Community
from stream_app.printable import printable
from stream_app.settings.users import USERS_MAX_EVENTS, USERS_MAX_SUBJECTS, USERS_WINDOW_DAYS

USERS = Gauge("moodwire_users", "Users in the user-link table.")
LINKS = Gauge("moodwire_user_links", "Distinct links between them, by source, target and type.")
EVENTS = Gauge("moodwire_user_table_events", "Posts, links, labels and deletions in the user-link table.")
SUBJECTS_LEFT_OUT = Gauge(
    "moodwire_user_subjects_left_out", "Subjects that are past the limit on their number."
)
DELAY = Gauge(
    "moodwire_user_table_delay_seconds", "Since the moment up to which the table has read all.", ["partition"]
)
DROPPED = Counter(
    "moodwire_user_table_dropped_events", "Events that the window, the cap or an erasure took.", ["cause"]
)
BY_SENTIMENT = Gauge(
    "moodwire_users_by_sentiment", "Users on each side of a subject.", ["subject", "sentiment"]
)
BP_SECONDS = Histogram(
    "moodwire_bp_seconds",
    "The time of one rerun, over all the subjects of a partition.",
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)
BP_RESIDUAL = Gauge("moodwire_bp_residual", "The largest change in the last sweep of a rerun.", ["subject"])
BP_EDGE_UPDATES = Counter("moodwire_bp_edge_updates", "Messages that belief propagation has computed.")
BP_FAILURES = Counter("moodwire_bp_convergence_failures", "Reruns of a subject that stopped unconverged.")

_LIMITS = {
    "window": USERS_WINDOW_DAYS.variable,
    "cap": USERS_MAX_EVENTS.variable,
    "subjects": USERS_MAX_SUBJECTS.variable,
}
_SECONDS_BETWEEN_WARNINGS = 3600

log = logging.getLogger("moodwire")


class Meter(AbstractContextManager["Meter"]):
    """Updates a community and reports on it. Every partition has the whole table, so only one counts it."""

    def __init__(self, community: Community, counts_table: bool) -> None:
        self._community, self._counts_table = community, counts_table
        self._shown: set[str] = set()
        self._dropped: Tally[str] = Tally()
        self._warned: dict[str, float] = {}
        for cause in ("window", "cap", "erasure"):
            DROPPED.labels(cause)

    def update(self) -> None:
        community = self._community
        with BP_SECONDS.time():
            rerun = community.update()
        self._hide(self._shown - community.subjects.keys())
        self._shown = set(community.subjects)
        users = int(np.count_nonzero(community.is_user))
        for name, subject in community.subjects.items():
            side = sides(subject.positive)
            negative, positive = np.count_nonzero(side < 0), np.count_nonzero(side > 0)
            for verdict, count in zip(
                VERDICTS, (negative, users - negative - positive, positive), strict=True
            ):
                BY_SENTIMENT.labels(printable(name), verdict).set(float(count))
            if name in rerun:
                BP_RESIDUAL.labels(printable(name)).set(subject.run.residual)
                BP_EDGE_UPDATES.inc(subject.run.edge_updates)
                BP_FAILURES.inc(not subject.run.converged)
        if self._counts_table:
            self._count_table(users)

    def __exit__(self, *error: object) -> None:
        self._hide(self._shown)
        if self._counts_table:
            for gauge in (USERS, LINKS, EVENTS, SUBJECTS_LEFT_OUT):
                gauge.set(0)

    def _count_table(self, users: int) -> None:
        community = self._community
        USERS.set(users)
        LINKS.set(int(community.graph.link_counts.sum()) // 2)
        EVENTS.set(len(community.table))
        SUBJECTS_LEFT_OUT.set(community.subjects_left_out)
        for cause, count in (community.table.dropped - self._dropped).items():
            DROPPED.labels(cause).inc(count)
            self._warn(cause, f"{count:,} events have left the user-link table")
        self._dropped = community.table.dropped.copy()
        if community.subjects_left_out:
            self._warn("subjects", f"{community.subjects_left_out:,} subjects have no user graph")

    def _warn(self, limit: str, what: str) -> None:
        if (
            limit in _LIMITS
            and time.monotonic() > self._warned.get(limit, -np.inf) + _SECONDS_BETWEEN_WARNINGS
        ):
            self._warned[limit] = time.monotonic()
            log.warning("%s, because of %s", what, _LIMITS[limit])

    @staticmethod
    def _hide(subjects: set[str]) -> None:
        for name in set(map(printable, subjects)):
            BP_RESIDUAL.remove(name)
            for verdict in VERDICTS:
                BY_SENTIMENT.remove(name, verdict)
