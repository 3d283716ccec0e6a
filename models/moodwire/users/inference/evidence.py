"""What users themselves say on one subject: their posts and labels, summed up for each user."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Bools, Doubles, Floats, Hashes, Ints, Longs, kernel
from moodwire.users.inference import calibration
from moodwire.users.table.events import FULL_SCORE, EventKind, Rows

# A label is all but sure. That little doubt keeps a single wrong one from wrecking a fit.
_LABEL_EVIDENCE = np.float32(0.98)
_SAMPLE = 8_000
_FEW_USERS = 1_000
_POST = int(EventKind.POST)
_LOG_ODDS_OF_SCORE = calibration.post_log_odds(np.arange(-FULL_SCORE, FULL_SCORE + 1) / FULL_SCORE)

Signs = NDArray[np.int8]
Scores = NDArray[np.int16]


class EvidenceRows(NamedTuple):
    """The posts and labels on one subject, as places among the table's rows, and their scores on it."""

    rows: Rows
    places: Ints
    scores: Scores


class SubgraphEvidence(NamedTuple):
    """A subject's evidence, with one number for each user of a subgraph."""

    label: Signs
    post_sign: Signs
    from_posts: Floats
    """The log-odds by the user's posts alone."""
    opinions: Floats
    """The paper's user-post factors, from -1 to 1. A label outweighs any posts."""
    sample: Longs
    """The seed users to estimate from: all, or if they are many, those with the lowest hashes."""


class Evidence:
    """The arrays run beside `users`, who are those with a post or a label on the subject, in order."""

    def __init__(self) -> None:
        self.users, self.post_count = np.zeros((2, 0), np.int32)
        self.label: Signs = np.zeros(0, np.int8)
        """1, -1, or 0 for none."""
        self.post_weight = 1.0
        """How far the posts of labelled users bear out their labels."""
        self.sample: Longs = np.zeros(0, np.int64)
        self._post_sign: Signs = np.zeros(0, np.int8)
        self._post_log_odds: Floats = np.zeros(0, np.float32)

    @property
    def size(self) -> int:
        """The bytes that this takes."""
        return 14 * len(self.users)

    def fingerprint(self) -> bytes | None:
        """Equal for subjects with the same evidence, as those of one post have. None if there is much."""
        columns = self.users, self.label, self._post_sign, self._post_log_odds
        return b"".join(each.tobytes() for each in columns) if len(self.users) <= _FEW_USERS else None

    def seed_users(self) -> Ints:
        """Those with a label, or with posts that are not neutral."""
        return np.compress((self.label != 0) | (self._post_log_odds != 0), self.users)

    def update(self, authors: Bools, found: EvidenceRows, name_hashes: Hashes) -> bool:
        """Replace all that is known of the `authors` by these rows. Return whether anything may differ."""
        kept = ~authors[self.users]
        if kept.all() and not len(found.places):
            return False
        users, slots = _distinct_authors(found, len(authors))
        counts, log_odds = np.zeros((len(users), 3), np.int32), np.zeros(len(users))
        label_rows = found.rows[_add_up(found, slots, _LOG_ODDS_OF_SCORE, counts, log_odds)]
        negative, _, positive = counts.T
        latest_first = label_rows[np.lexsort((label_rows["key"], label_rows["time"]))[::-1]]
        labelled, first = np.unique(latest_first["source"], return_index=True)
        label = np.zeros(len(users), np.int8)
        label[slots[labelled]] = np.sign(latest_first["score"][first])
        columns = {
            "users": users,
            "label": label,
            "post_count": counts.sum(axis=1),
            "_post_sign": np.sign(positive) - np.sign(negative),
            # Rounding clears what is left, in an order that depends on arrival, when posts cancel out.
            "_post_log_odds": log_odds.round(6) * calibration.post_discount(negative + positive),
        }
        places = self.users[kept].searchsorted(users)
        for name, column in columns.items():
            setattr(self, name, np.insert(getattr(self, name)[kept], places, column))
        self._weigh_posts(name_hashes)
        return True

    def placed(self, places: Ints | Longs, length: int) -> SubgraphEvidence:
        """The evidence in arrays of that length, with each of `users` at its place."""
        label, post_sign = np.zeros((2, length), np.int8)
        from_posts = np.zeros(length, np.float32)
        label[places], post_sign[places] = self.label, self._post_sign
        from_posts[places] = self.post_weight * self._post_log_odds
        opinions = _LABEL_EVIDENCE * np.where(label, label, np.tanh(from_posts / 2))
        return SubgraphEvidence(label, post_sign, from_posts, opinions, places[self.sample].astype(np.int64))

    def _weigh_posts(self, name_hashes: Hashes) -> None:
        def sampled(candidates: Bools) -> Longs:
            places = np.flatnonzero(candidates)
            if len(places) <= _SAMPLE:
                return places
            return places[name_hashes[self.users[places]] < 2**64 * _SAMPLE // len(places)]

        labelled = sampled(self.label != 0)
        self.sample = np.concatenate([labelled, sampled((self._post_log_odds != 0) & (self.label == 0))])
        posted, truth = self._post_log_odds[labelled], self.label[labelled] * _LABEL_EVIDENCE
        _, self.post_weight = calibration.fit(posted, np.zeros_like(posted), truth, calibration.POSTS)


@kernel
def _distinct_authors(found: EvidenceRows, name_count: int) -> tuple[Ints, Ints]:
    """The users of these rows in order, and for each name's number its place among them."""
    slots = np.zeros(name_count, np.int32)
    for place in found.places:
        slots[found.rows[place].source] = 1
    users = np.flatnonzero(slots).astype(np.int32)
    for slot, user in enumerate(users):
        slots[user] = slot
    return users, slots


@kernel
def _add_up(
    found: EvidenceRows, slots: Ints, log_odds_of_score: Doubles, counts: Ints, log_odds: Doubles
) -> Ints:
    """Count each user's negative, neutral and positive posts, and sum them. Return the labels' places."""
    labels, label_count = np.empty(len(found.places), np.int32), 0
    for index, place in enumerate(found.places):
        row, score = found.rows[place], min(max(found.scores[index], -FULL_SCORE), FULL_SCORE)
        if row.kind == _POST:
            counts[slots[row.source], 1 + (score > 0) - (score < 0)] += 1
            log_odds[slots[row.source]] += log_odds_of_score[FULL_SCORE + score]
        else:
            labels[label_count], label_count = place, label_count + 1
    return labels[:label_count]
