"""The users role's metrics. The gauges add up rightly over workers, but for the share of memory."""

import time
from collections import Counter as Tally
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
from prometheus_client import Counter, Gauge, Histogram

from moodwire.messages.users import VERDICTS
from moodwire.users.inference.calibration import verdicts
from moodwire.users.inference.community import Community
from moodwire.users.inference.summary import PartitionSummary
from stream_app.printable import printable
from stream_app.roles.users.memory import MB
from stream_app.roles.users.store import TABLE_PARTITION
from stream_app.settings.users import USERS_MAX_EVENTS, USERS_MAX_SUBJECTS, USERS_MEMORY_MB, USERS_WINDOW_DAYS
from stream_app.throttled_log import ThrottledLog

USERS = Gauge("moodwire_users", "Users in the user-link table.")
LINKS = Gauge("moodwire_user_links", "Distinct links between them, by source, target and type.")
EVENTS = Gauge("moodwire_user_table_events", "Posts, links, labels and deletions in the user-link table.")
MEMORY_USED = Gauge(
    "moodwire_user_table_memory_ratio", "The share of its memory that this worker's table uses."
)
SUBJECTS_LEFT_OUT = Gauge(
    "moodwire_user_subjects_left_out", "Subjects that are past the limit on their number."
)
DELAY = Gauge(
    "moodwire_user_table_delay_seconds", "Since the moment up to which the table has read all.", ["partition"]
)
DROPPED = Counter(
    "moodwire_user_table_dropped_events",
    "Events that the window, the cap, a lack of memory or an erasure took.",
    ["cause"],
)
BY_SENTIMENT = Gauge(
    "moodwire_users_by_sentiment", "Users with each verdict on a subject.", ["subject", "sentiment"]
)
BP_SECONDS = Histogram(
    "moodwire_bp_seconds",
    "The time of one rerun, over all the subjects of a worker.",
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)
BP_RESIDUAL = Gauge("moodwire_bp_residual", "The largest change in the last sweep of a rerun.", ["subject"])
BP_EDGE_UPDATES = Counter("moodwire_bp_edge_updates", "Messages that belief propagation has computed.")
BP_FAILURES = Counter("moodwire_bp_convergence_failures", "Reruns of a subject that stopped unconverged.")

# Comparing all names takes a while, so it gets this share of the time at most.
_TIME_SHARE_FOR_CASE_CHECKS = 0.001


class TableMetrics(AbstractContextManager["TableMetrics"]):
    """Reports on a community. What all owners hold is counted by the first partition's."""

    def __init__(self, community: Community) -> None:
        self.read_up_to = time.time()
        """The group's lag says nothing of an owner, which reads apart from the group."""
        self._community = community
        self._partitions = community.table.share.partitions
        self._subjects: set[str] = set()
        self._dropped: Tally[str] = Tally()
        self._next_case_check = 0.0
        self._log = ThrottledLog(3600)
        for cause in ("window", "cap", "memory", "erasure"):
            DROPPED.labels(cause)
        for number in self._partitions:
            DELAY.labels(number).set_function(lambda: time.time() - self.read_up_to)

    def update_community(self, elsewhere: Sequence[PartitionSummary]) -> None:
        community, memory = self._community, self._community.table.memory
        with BP_SECONDS.time():
            rerun = community.update(elsewhere)
        self._set_subjects(set(community.subjects))
        users = community.user_count
        for name, model in community.subjects.items():
            signs = verdicts(model.positive)
            negative, positive = np.count_nonzero(signs < 0), np.count_nonzero(signs > 0)
            for verdict, count in zip(
                VERDICTS, (negative, users - negative - positive, positive), strict=True
            ):
                BY_SENTIMENT.labels(printable(name), verdict).set(float(count))
            if name in rerun:
                BP_RESIDUAL.labels(printable(name)).set(model.stats.residual)
                BP_EDGE_UPDATES.inc(model.stats.edge_updates)
                BP_FAILURES.inc(not model.stats.converged)
        MEMORY_USED.set(min(community.table.size / memory.for_table, 1))
        self._report_dropped()
        events = sum(community.ranking.stored_posts(community.table).values())
        if TABLE_PARTITION in self._partitions:
            events += len(community.table) - int(community.table.post_rows.sum())
            self._report_table(users)
        EVENTS.set(events)
        self._check_case()

    def __exit__(self, *error: object) -> None:
        self._set_subjects(set())
        for number in self._partitions:
            DELAY.remove(number)
        for gauge in (USERS, LINKS, EVENTS, SUBJECTS_LEFT_OUT, MEMORY_USED):
            gauge.set(0)

    def _report_dropped(self) -> None:
        """The bounds hold for each worker, so each counts what its own table has dropped."""
        table = self._community.table
        megabytes = max(table.memory.limit, table.memory.inherited) / MB
        reasons = {
            "window": USERS_WINDOW_DAYS.variable,
            "cap": USERS_MAX_EVENTS.variable,
            "memory": f"its {megabytes:,.0f} MB of memory, which {USERS_MEMORY_MB.variable} can change",
        }
        for cause, count in (table.dropped - self._dropped).items():
            DROPPED.labels(cause).inc(count)
            if cause in reasons:
                message = "The user-link table has dropped its oldest events, %s so far, because of %s"
                self._log.warning(message, f"{table.dropped[cause]:,}", reasons[cause], key=cause)
        self._dropped = table.dropped.copy()

    def _report_table(self, users: int) -> None:
        community, left_out = self._community, self._community.ranking.left_out
        USERS.set(users)
        LINKS.set(int(community.graph.link_counts.sum()) // 2)
        SUBJECTS_LEFT_OUT.set(left_out)
        if left_out:
            self._log.warning(
                "%d subjects have no user graph, because of %s", left_out, USERS_MAX_SUBJECTS.variable
            )

    def _check_case(self) -> None:
        if time.monotonic() >= self._next_case_check:
            community, started = self._community, time.thread_time()
            # The names stay out of the log, where no erasure would reach them.
            if pairs := community.table.names.differing_in_case(np.flatnonzero(community.is_user)):
                self._log.warning(
                    "Names that differ only in case count as different users (pairs: %d)", len(pairs)
                )
            self._next_case_check = (
                time.monotonic() + (time.thread_time() - started) / _TIME_SHARE_FOR_CASE_CHECKS
            )

    def _set_subjects(self, subjects: set[str]) -> None:
        for name in set(map(printable, self._subjects - subjects)):
            BP_RESIDUAL.remove(name)
            for verdict in VERDICTS:
                BY_SENTIMENT.remove(name, verdict)
        self._subjects = subjects
