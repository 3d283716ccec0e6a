"""The texts that phrases and alerts are found in: all of a quiet slot's posts, and a sample of a busy one's.

The sample is the posts whose ids have the lowest hashes, so it does not depend on the order of arrival.
"""

from collections.abc import Iterable

import numpy as np

from moodwire.trends.events import SLOT_SECONDS
from moodwire.trends.terms import PostTerms, SampledPost

HOUR = 3600
SLOTS_OF_AN_HOUR = HOUR // SLOT_SECONDS
USED_OF_A_SLOT = 250
KEPT_OF_A_SLOT = 320
"""The posts to spare take the places of those that are deleted."""
_KEPT_OF_AN_OLD_SLOT = 25

SubjectHour = tuple[int, int]
"""A subject's hash, and an hour counted from 1970."""


class TextSample:
    def __init__(self) -> None:
        self.changed: set[SubjectHour] = set()
        """The hours whose posts have changed. Whoever has acted on that clears it."""
        self._size = 0
        self._posts: dict[int, SampledPost] = {}
        self._subjects: dict[int, tuple[int, ...]] = {}
        # For each subject and slot, its posts' keys with their sentiments toward that subject.
        self._slots: dict[tuple[int, int], dict[int, int]] = {}
        self._hours: dict[int, dict[int, PostTerms | None]] = {}

    def __len__(self) -> int:
        """A post counts once for each of its subjects."""
        return self._size

    def add(self, post: SampledPost, subject: int, sentiment: int) -> None:
        slot = int(post.time // SLOT_SECONDS)
        members = self._slots.setdefault((subject, slot), {})
        if post.key not in members:
            members[post.key], self._posts[post.key] = sentiment, post
            self._subjects[post.key] = (*self._subjects.get(post.key, ()), subject)
            self._note(subject, slot, 1)
            if len(members) > KEPT_OF_A_SLOT * 5 // 4:
                self._thin(subject, slot, KEPT_OF_A_SLOT)

    def remove(self, keys: Iterable[int]) -> None:
        for key in self._posts.keys() & keys:
            slot = int(self._posts.pop(key).time // SLOT_SECONDS)
            for subject in self._subjects.pop(key):
                del self._slots[subject, slot][key]
                self._note(subject, slot, -1)

    def drop(self, subjects: set[int]) -> None:
        for subject, slot in [each for each in self._slots if each[0] in subjects]:
            self._thin(subject, slot, 0)
            del self._slots[subject, slot]
        self._hours = {subject: hours for subject, hours in self._hours.items() if subject not in subjects}
        self.changed = {each for each in self.changed if each[0] not in subjects}

    def written_by(self, authors: set[int]) -> list[SampledPost]:
        return [post for post in self._posts.values() if post.author in authors]

    def hours(self, subject: int, first: int, end: int) -> list[PostTerms]:
        """Those of a run of hours that have posts."""
        held = self._hours.get(subject, {})
        return [held[hour] or self._read(subject, hour) for hour in range(first, end) if hour in held]

    def holds(self, subject: int, hour: int) -> bool:
        return hour in self._hours.get(subject, ())

    def shrink(self, most: int) -> int:
        """Come down to `most` posts, and say how many went.

        Busy slots in the older half are thinned first, since it takes few posts to show what is usual.
        Then the oldest slots go.
        """
        before, changed = len(self), set(self.changed)
        oldest_first = sorted(self._slots, key=lambda each: each[1])
        newer = np.cumsum([len(self._slots[each]) for each in reversed(oldest_first)])[::-1]
        older_half = oldest_first[: np.count_nonzero(newer > newer[0] // 2)]
        for slots, kept in ((older_half, _KEPT_OF_AN_OLD_SLOT), (oldest_first, 0)):
            for subject, slot in slots:
                if len(self) > most:
                    self._thin(subject, slot, kept)
        self._slots = {key: members for key, members in self._slots.items() if members}
        held = {(subject, slot // SLOTS_OF_AN_HOUR) for subject, slot in self._slots}
        hours, self._hours, self.changed = self._hours, {}, changed
        for subject, hour in held:
            self._hours.setdefault(subject, {})[hour] = hours[subject][hour]
        return before - len(self)

    def _thin(self, subject: int, slot: int, kept: int) -> None:
        members = self._slots[subject, slot]
        for key in sorted(members)[kept:]:
            del members[key]
            self._subjects[key] = tuple(each for each in self._subjects[key] if each != subject)
            if not self._subjects[key]:
                del self._subjects[key], self._posts[key]
            self._note(subject, slot, -1)

    def _note(self, subject: int, slot: int, change: int) -> None:
        self._size += change
        self._hours.setdefault(subject, {})[slot // SLOTS_OF_AN_HOUR] = None
        self.changed.add((subject, slot // SLOTS_OF_AN_HOUR))

    def _read(self, subject: int, hour: int) -> PostTerms:
        pairs = []
        for slot in range(hour * SLOTS_OF_AN_HOUR, (hour + 1) * SLOTS_OF_AN_HOUR):
            if members := self._slots.get((subject, slot)):
                pairs += sorted((self._posts[key], members[key]) for key in sorted(members)[:USED_OF_A_SLOT])
        terms = PostTerms.of([post for post, _ in pairs], [sentiment for _, sentiment in pairs])
        self._hours[subject][hour] = terms
        return terms
