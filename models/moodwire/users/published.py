"""What has been published of each user, and so what is left to publish."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache

import msgspec
import numpy as np

from moodwire.messages.users import result_key
from moodwire.numerics.kernels import Floats, Ints
from moodwire.users.inference.calibration import verdicts
from moodwire.users.inference.community import Community
from moodwire.users.inference.subject_model import values_at
from moodwire.users.table.names import NOBODY, in_chunks

# A result is published again when its probability, or its influence, has moved by more than this.
_PROBABILITY_STEP = 0.01
_INFLUENCE_STEP, _INFLUENCE_SHARE = 0.5, 0.1
_RESULTS_AT_A_TIME = 2048

KeysAndValues = tuple[list[bytes], Sequence[bytes | None]]
"""A value of None is a tombstone."""


class _PublishedValue(msgspec.Struct, gc=False):
    positive: float
    influence: float = 0


_NO_RESULT = _PublishedValue(0.5)

_decode_key = msgspec.json.Decoder(tuple[str, str]).decode
_decode_value = msgspec.json.Decoder(_PublishedValue).decode
_encode = msgspec.json.Encoder().encode


class _PublishedSubject:
    """What was last published of some users on one subject."""

    def __init__(self) -> None:
        self._users: Ints = np.zeros(0, np.int32)
        self.margins: Floats = np.zeros(0, np.float32)
        """The probability less 0.5. Unknown is never published, so 0 stands for no result."""
        self.influences: Floats = np.zeros(0, np.float32)
        self._recalled: list[tuple[Ints, Floats, Floats]] = []
        self._recalled_count = 0

    def recall(self, users: Ints, margins: Floats, influences: Floats) -> None:
        self._recalled.append((users, margins, influences))
        self._recalled_count += len(users)
        if self._recalled_count > len(self._users):
            self._take_in_recalled()

    def align(self, users: Ints) -> Ints:
        """Make the arrays run beside these users, who are in order. Return the published ones left out."""
        self._take_in_recalled()
        if users is self._users:
            return users[:0]
        published = self._users[self.margins != 0]
        self.margins = values_at(self._users, self.margins, users, 0)
        self.influences, self._users = values_at(self._users, self.influences, users, 0), users
        return np.compress(values_at(users, self.margins, published, 0) == 0, published)

    def _take_in_recalled(self) -> None:
        if self._recalled:
            parts = zip((self._users, self.margins, self.influences), *self._recalled, strict=True)
            users, margins, influences = (np.concatenate(columns)[::-1] for columns in parts)
            self._users, latest = np.unique(users, return_index=True)
            self.margins, self.influences = margins[latest], influences[latest]
            self._recalled, self._recalled_count = [], 0


class PublishedResults:
    def __init__(self, community: Community) -> None:
        self.behind = False
        """Whether the last `changes` left some for the next."""
        self._community = community
        self._by_subject: defaultdict[str, _PublishedSubject] = defaultdict(_PublishedSubject)
        # The keys of published results whose users the table does not have.
        self._orphans: set[bytes] = set()

    def recall(self, keys: Sequence[bytes | None], values: Sequence[bytes | None]) -> None:
        """Take note of results, in order, that anyone has published. What is no result is passed over."""
        found: defaultdict[str, dict[str, _PublishedValue]] = defaultdict(dict)
        is_ours = cache(self._community.table.share.has_subject)
        for key, value in zip(keys, values, strict=True):
            try:
                subject, user = _decode_key(key or b"")
                if is_ours(subject):
                    found[subject][user] = _decode_value(value) if value else _NO_RESULT
            except (ValueError, RecursionError):
                continue
        for subject in found:
            names, latest = list(found[subject]), found[subject].values()
            margins = np.array([each.positive - 0.5 for each in latest], np.float32)
            influences = np.array([each.influence for each in latest], np.float32)
            users = self._community.table.names.find(names)
            known = users != NOBODY
            self._by_subject[subject].recall(users[known], margins[known], influences[known])
            for place in np.flatnonzero(~known).tolist():
                note = self._orphans.add if margins[place] else self._orphans.discard
                note(result_key(subject, names[place]))

    def changes(self, most: int) -> Iterator[KeysAndValues]:
        """After an update: every tombstone, and the `most` results that have moved furthest."""
        models, self.behind = self._community.subjects, False
        while self._orphans:
            keys = [self._orphans.pop() for _ in range(min(len(self._orphans), _RESULTS_AT_A_TIME))]
            yield keys, [None] * len(keys)
        for name in self._by_subject.keys() - models.keys():
            yield from self._tombstones(name, self._by_subject.pop(name).align(np.zeros(0, np.int32)))
        total = max(sum(len(model.users) for model in models.values()), 1)
        for name, model in models.items():
            published = self._by_subject[name]
            yield from self._tombstones(name, published.align(model.users))
            old, new = published.margins, (model.positive - 0.5) * np.abs(verdicts(model.positive))
            yield from self._tombstones(name, model.users[(new == 0) & (old != 0)])
            old[new == 0] = 0
            moved = np.abs(new - old)
            relabelled = (np.abs(new) == 0.5) != (np.abs(old) == 0.5)
            influences = self._community.influences(model.users)
            reranked = (
                np.abs(influences - published.influences) > _INFLUENCE_STEP + _INFLUENCE_SHARE * influences
            )
            places = np.flatnonzero((moved > _PROBABILITY_STEP) | relabelled | (reranked & (new != 0)))
            if len(places) > (share := max(most * len(model.users) // total, most // len(models), 1)):
                places, self.behind = places[np.argpartition(-moved[places], share)[:share]], True
            for chunk in in_chunks(places, _RESULTS_AT_A_TIME):
                results = self._community.results(name, model.users[chunk], datetime.now(UTC))
                old[chunk], published.influences[chunk] = new[chunk], influences[chunk]
                yield [result_key(name, result.user) for result in results], list(map(_encode, results))

    def _tombstones(self, name: str, users: Ints) -> Iterator[KeysAndValues]:
        for chunk in in_chunks(users, _RESULTS_AT_A_TIME):
            keys = [result_key(name, user) for user in self._community.table.names.texts_of(chunk)]
            yield keys, [None] * len(keys)
