"""What has been published of each user, and so what is left to publish."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import msgspec
import numpy as np

from moodwire.messages.users import result_key
from moodwire.numerics.kernels import Floats, Longs
from moodwire.numerics.record_index import grown
from moodwire.users.inference.calibration import sides
from moodwire.users.inference.community import Community

WORTH_PUBLISHING = 0.01
_PIECE = 2048

Piece = tuple[list[bytes], Sequence[bytes | None]]
"""Keys and values. None is a tombstone."""


class _Probability(msgspec.Struct, gc=False):
    positive: float


_decode_key = msgspec.json.Decoder(tuple[str, str]).decode
_decode_value = msgspec.json.Decoder(_Probability).decode
_encode = msgspec.json.Encoder().encode


class Published:
    def __init__(self, community: Community) -> None:
        self._community = community
        # By subject, each user's published probability less 0.5. Unknown is never published, so 0 is none.
        self._leanings: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(0, np.float32))
        self.behind = False
        """Whether the last `changes` left some for the next."""

    def recall(self, keys: Sequence[bytes | None], values: Sequence[bytes | None]) -> None:
        """Take note of results, in order, that anyone has published. What is no result is passed over."""
        found: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for key, value in zip(keys, values, strict=True):
            try:
                subject, user = _decode_key(key or b"")
                found[subject][user] = _decode_value(value).positive - 0.5 if value else 0
            except (ValueError, RecursionError):
                continue
        for subject in filter(self._community.choice.wanted, found):
            users = self._community.table.intern(list(found[subject]))
            self._of(subject)[users] = list(found[subject].values())

    def changes(self, most: int) -> Iterator[Piece]:
        """After an update: every tombstone, and the `most` results that have moved furthest."""
        subjects, self.behind = self._community.subjects, False
        for name in self._leanings.keys() - subjects.keys():
            yield from self._tombstones(name, np.flatnonzero(self._leanings[name]))
            del self._leanings[name]
        for name, subject in subjects.items():
            old, side = self._of(name), sides(subject.positive)
            new = (subject.positive - 0.5) * np.abs(side)
            yield from self._tombstones(name, np.flatnonzero((side == 0) & (old != 0)))
            moved = np.abs(new - old)
            relabelled = (np.abs(new) == 0.5) != (np.abs(old) == 0.5)
            users = np.flatnonzero((moved > WORTH_PUBLISHING) | relabelled)
            if len(users) > (share := max(most // len(subjects), 1)):
                users, self.behind = users[np.argpartition(-moved[users], share)[:share]], True
            for piece in _pieces(users):
                results = self._community.results(name, piece, datetime.now(UTC))
                old[piece] = new[piece]
                yield [result_key(name, result.user) for result in results], list(map(_encode, results))

    def _tombstones(self, name: str, users: Longs) -> Iterator[Piece]:
        texts = self._community.table.names.texts
        for piece in _pieces(users):
            self._leanings[name][piece] = 0
            yield [result_key(name, texts[user]) for user in piece.tolist()], [None] * len(piece)

    def _of(self, subject: str) -> Floats:
        self._leanings[subject] = grown(self._leanings[subject], self._community.table.names.capacity)
        return self._leanings[subject]


def _pieces(users: Longs) -> Iterator[Longs]:
    return (users[start : start + _PIECE] for start in range(0, len(users), _PIECE))
