"""From events to windows and alerts. The library, `moodwire trends` and the worker all run this."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from datetime import datetime

import msgspec
import numpy as np

from moodwire.ingest.versions import DELETION
from moodwire.messages.trends import Alert, Trend
from moodwire.messages.users import OVERALL
from moodwire.trends.counts import Arrays, SlotCounts, WindowCounts, restore_index
from moodwire.trends.episodes import Episodes, moment_of
from moodwire.trends.events import SLOT_SECONDS, Rows, TrendEvents, cell_keys, name_hashes
from moodwire.trends.findings import findings_in
from moodwire.trends.phrases import FEWEST_AUTHORS, typical_phrases
from moodwire.trends.sample import HOUR, SubjectHour, TextSample
from moodwire.trends.surges import HISTORY_SLOTS, summarise
from moodwire.trends.table import PostTable
from moodwire.trends.terms import PostTerms, SampledPost

_FORGOTTEN_AT_ONCE = 0.2
# For each post that may be held, there may be so many authors, windows and slots, and sets of subjects.
_AUTHORS_OF_A_POST, _CELLS_OF_A_POST, _SETS_OF_A_POST = 2, 0.5, 0.02
_FEWEST_ALLOWED = 10_000


class TrendTracker:
    """`window` is in seconds. Only the subjects that `wanted` accepts are tracked."""

    def __init__(self, window: int = HOUR, wanted: Callable[[str], bool] = bool) -> None:
        self.table, self.sample = PostTable(self._admit), TextSample()
        self.windows, self.slots = WindowCounts(window), SlotCounts()
        self.episodes = Episodes()
        self.subjects: dict[str, int] = {}
        self._wanted = wanted
        self._names: dict[int, str] = {}

    def add(self, events: TrendEvents, now: float) -> Rows:
        """Take in posts, deletions and erasures, and give the rows that have begun to count."""
        gained, lost = self.table.add(events)
        self._count(gained, 1)
        replaced = lost["subjects"] != 0
        self._count(lost[replaced], -1)
        # A text may outlast its row, so whatever is not plainly a new post takes it back.
        revised = replaced | (gained["tiebreak"] == DELETION) | (gained["version"] > gained["time"])
        self.sample.remove(gained["key"][revised].tolist())
        self.add_texts(events)
        if len(events.erasures):
            self._erase(events.erasures, now)
        return gained

    def add_texts(self, events: TrendEvents) -> None:
        """Take in the texts alone, of those posts that count. A checkpoint holds none."""
        if not events.excerpts:
            return
        given = events.rows[[place for place, _, _ in events.excerpts]]
        standing, rows = self.table.standing(given)
        excerpts = [events.excerpts[at] for at in np.flatnonzero(standing).tolist()]
        sets = [events.subject_sets[number] for number in given["subjects"][standing].tolist()]
        columns = rows[["time", "key", "author", "model"]].tolist()
        posts = [
            SampledPost(time, key, author or key, model, id, text, names)
            for (time, key, author, model), (_, id, text), names in zip(columns, excerpts, sets, strict=True)
        ]
        owners, mentions = self.table.mentions(rows)
        pairs = zip(owners.tolist(), mentions.subjects.tolist(), mentions.sentiments.tolist(), strict=True)
        for owner, subject, sentiment in pairs:
            self.sample.add(posts[owner], subject, sentiment)

    def settle(self) -> set[SubjectHour]:
        """Bring the slots up to date with the sample, and give the hours that had changed."""
        changed, self.sample.changed = self.sample.changed, set()
        for subject, hour in changed:
            summarise(self.slots, subject, hour, *self.sample.hours(subject, hour, hour + 1))
        return changed

    def all_windows(self) -> Iterator[Trend]:
        """The windows that have posts, by subject and then by time."""
        cells = self.windows.cells.records
        for name in sorted(self.subjects):
            places = np.flatnonzero(cells["subject"] == np.uint64(self.subjects[name]))
            for place in places[np.argsort(cells["number"][places])].tolist():
                if (trend := self._trend(place)).posts:
                    yield trend

    def changed_windows(self, hours: set[SubjectHour]) -> Iterator[Trend]:
        """The windows whose counts have changed, or whose phrases rest on those hours. Some may be empty."""
        cells = self.windows.cells.records
        later = {(subject, hour + step) for subject, hour in hours for step in range(25)}
        if held := [(subject, hour * HOUR) for subject, hour in later if self.sample.holds(subject, hour)]:
            subjects, starts = zip(*held, strict=True)
            keys = cell_keys(np.array(subjects, np.uint64), np.array(starts) // self.windows.seconds)
            cells["changed"][self.windows.cells.find(keys)] = 1
            cells["changed"][0] = 0
        for place in np.flatnonzero(cells["changed"]).tolist():
            cells["changed"][place] = 0
            yield self._trend(place)

    def counted(self, subject: str, start: datetime) -> Trend | None:
        """A window's counts, with no phrases, if the window is known."""
        place = self._place_of(subject, start)
        return self._trend(place, with_phrases=False) if place else None

    def mark_changed(self, subject: str, start: datetime) -> None:
        if place := self._place_of(subject, start):
            self.windows.cells.records["changed"][place] = 1

    def all_alerts(self) -> list[Alert]:
        """The alerts that would have been raised had every post come in at its own time, in that order."""
        self.settle()
        cells, self.episodes = self.slots.cells.records, Episodes()
        hours = zip(cells["subject"].tolist(), (cells["number"] * SLOT_SECONDS // HOUR).tolist(), strict=True)
        return sorted(self.new_alerts(set(hours), -math.inf), key=lambda alert: (alert.end, alert.subject))

    def new_alerts(self, hours: set[SubjectHour], since: float) -> Iterator[Alert]:
        """Test these hours, once they are settled. A finding that ends before `since` opens no episode."""
        by_subject: defaultdict[int, list[int]] = defaultdict(list)
        for subject, hour in sorted(hours):
            if self.sample.holds(subject, hour):
                by_subject[subject].append(hour)
        for subject, its_hours in by_subject.items():
            for finding in findings_in(self.sample, self.slots, subject, its_hours):
                if self._names[subject] == OVERALL and finding.belongs_to_subjects():
                    continue
                if alert := self.episodes.add(self._names[subject], finding, finding.end >= since):
                    yield alert

    def shrink(self, most_posts: int, most_texts: int, now: float) -> Counter[str]:
        """Forget the oldest posts and texts past these limits, and say how many of each."""
        forgotten: Counter[str] = Counter()
        if len(self.sample) > most_texts:
            forgotten["texts"] = self.sample.shrink(int(most_texts * (1 - _FORGOTTEN_AT_ONCE)))
        if self.is_over(most_posts):
            forgotten["posts"] = self.table.forget(_FORGOTTEN_AT_ONCE, now)
            oldest = self.table.horizon - HISTORY_SLOTS * SLOT_SECONDS
            self.windows.forget(self.table.horizon, oldest)
            self.slots.forget(oldest)
            self._drop_unused_subjects()
        return forgotten

    def drop_small_subjects(self, spared: Container[str]) -> None:
        """Stop tracking the subjects with too few posts for an alert, so that stray names take no room."""
        totals = self.windows.totals(-math.inf, math.inf)
        small = [each for each, counts in totals.items() if counts.sum() < FEWEST_AUTHORS]
        dropped = np.array([each for each in small if self._names[each] not in spared], np.uint64)
        self.windows.drop(dropped)
        self.slots.drop(dropped)
        self.sample.drop(set(dropped.tolist()))
        self._drop_unused_subjects()

    def is_over(self, most_posts: int) -> bool:
        """Whether the posts, or what is kept about them, take more room than `most_posts` ordinary ones."""
        others = max(
            self.windows.authors.count / _AUTHORS_OF_A_POST,
            (self.windows.cells.count + self.slots.cells.count) / _CELLS_OF_A_POST,
            len(self.table.sets) / _SETS_OF_A_POST,
        )
        held = self.table.posts.count + self.table.erasures.count
        # Forgetting posts frees the rest only by and by, so a part of the posts is always kept.
        return held > most_posts or (others > max(most_posts, _FEWEST_ALLOWED) and held > most_posts // 10)

    def arrays(self) -> Arrays:
        """A checkpoint: all but the texts and the episodes. The arrays are the tracker's own, not copies."""
        subjects = np.frombuffer(msgspec.msgpack.encode(list(self.subjects)), np.uint8)
        return (
            self.table.arrays()
            | self.windows.arrays()
            | {"slots": self.slots.cells.records, "subjects": subjects}
        )

    def restore(self, arrays: Arrays) -> None:
        """Fill a new tracker from the bytes of a checkpoint's arrays."""
        for name in msgspec.msgpack.decode(arrays["subjects"].data, type=list[str]):
            self._track(name)
        self.table.restore(arrays)
        self.windows.restore(arrays)
        restore_index(self.slots.cells, arrays["slots"])

    def _admit(self, name: str) -> bool:
        if name not in self.subjects and self._wanted(name):
            self._track(name)
        return name in self.subjects

    def _track(self, name: str) -> None:
        [self.subjects[name]] = name_hashes([name]).tolist()
        self._names[self.subjects[name]] = name

    def _drop_unused_subjects(self) -> None:
        used = set(np.unique(self.windows.cells.records["subject"]).tolist())
        self.subjects = {name: subject for name, subject in self.subjects.items() if subject in used}
        self._names = {subject: name for name, subject in self.subjects.items()}
        self.table.renumber_sets(self.subjects)

    def _count(self, rows: Rows, change: int) -> None:
        _, mentions = self.table.mentions(rows)
        if len(mentions.subjects):
            self.windows.count(mentions, change)
            self.slots.count(mentions, change)

    def _erase(self, erasures: Rows, now: float) -> None:
        self._count(self.table.erase(erasures, now), -1)
        keys = np.array(
            [post.key for post in self.sample.written_by(set(erasures["key"].tolist()))], np.uint64
        )
        standing = self.table.posts.records["subjects"][self.table.posts.find(keys)] != 0
        self.sample.remove(keys[~standing].tolist())

    def _place_of(self, subject: str, start: datetime) -> int:
        number = np.array([start.timestamp() // self.windows.seconds], np.int64)
        return int(self.windows.cells.find(cell_keys(name_hashes([subject]), number))[0])

    def _trend(self, place: int, with_phrases: bool = True) -> Trend:
        cell, seconds = self.windows.cells.records[place], self.windows.seconds
        subject, start = int(cell["subject"]), int(cell["number"]) * seconds
        sentiments, by_emotion, users = self.windows.tally(place)
        posts, (_, negative, neutral, positive) = sum(sentiments), sentiments
        emotions = sorted(
            zip(self.table.emotions, by_emotion, strict=False), key=lambda each: (-each[1], each[0])
        )
        return Trend(
            subject=self._names[subject],
            start=moment_of(start),
            end=moment_of(start + seconds),
            posts=posts,
            users=min(users, posts),
            negative=negative,
            neutral=neutral,
            positive=positive,
            net=round((positive - negative) / max(posts, 1), 4),
            emotions={name: count for name, count in emotions if count},
            phrases=self.phrases(subject, start, start + seconds)
            if with_phrases and posts >= FEWEST_AUTHORS
            else [],
        )

    def phrases(self, subject: int, start: float, end: float) -> list[str]:
        """What sets a subject's posts in that time apart from those of the day before."""
        texts = PostTerms.joined(self.sample.hours(subject, int(start // HOUR), math.ceil(end / HOUR)))
        return [each.text for each in typical_phrases(self.sample, subject, texts, texts.between(start, end))]
