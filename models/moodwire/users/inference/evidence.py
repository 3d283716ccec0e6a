"""What users say for themselves on one subject: their posts and labels, summed up."""

from typing import NamedTuple

import numpy as np

from moodwire.numerics.kernels import Bools, Doubles, Floats, Hashes, Ints, Longs, kernel
from moodwire.numerics.record_index import grown
from moodwire.users.inference import calibration
from moodwire.users.table.events import FULL_SCORE, Kind, Rows

# A label is all but sure. That little doubt keeps a single wrong one from wrecking a fit.
_LABEL_EVIDENCE = np.float32(0.98)
_SAMPLE = 8_000
_POST = int(Kind.POST)
_LOG_ODDS_OF_SCORE = calibration.post_log_odds(np.arange(-FULL_SCORE, FULL_SCORE + 1) / FULL_SCORE)


class Statements(NamedTuple):
    """Posts and labels, as places among the table's rows. Those count whose target is `about` the subject."""

    rows: Rows
    places: Ints
    about: Bools


class Evidence:
    def __init__(self) -> None:
        self.label = np.zeros(0, np.int8)
        """1, -1, or 0 for none."""
        self.post_count = np.zeros(0, np.int32)
        self._post_log_odds: Floats = np.zeros(0, np.float32)
        self.post_weight = 1.0
        """How far the posts of labelled users bear out their labels."""
        self.sample: Longs = np.zeros(0, np.int64)
        """The anchors to estimate from: all, or if they are many, those with the lowest hashes."""

    def update(self, speakers: Bools, said: Statements, name_hashes: Hashes) -> bool:
        """Replace all that is known of the speakers by these posts and labels. Say if that may be news."""
        size, places = len(speakers), np.flatnonzero(speakers)
        # Zeros cost nothing until they are written.
        counts, log_odds = np.zeros((size, 2), np.int32), np.zeros(size)
        posts, labels = _add_up(said, _LOG_ODDS_OF_SCORE, counts, log_odds)
        news = posts > 0 or len(labels) > 0 or len(self.label) < size
        for name in ("label", "post_count", "_post_log_odds"):
            array = grown(getattr(self, name), size)
            news = news or bool(array[places].any())
            array[places] = 0
            setattr(self, name, array)
        if news:
            self.post_count[places], opinionated = counts[places].T
            # Rounding clears what is left, in an order that depends on arrival, when posts cancel out.
            self._post_log_odds[places] = log_odds[places].round(6) * calibration.post_discount(opinionated)
            self._enter_labels(said.rows[labels])
            self._weigh_posts(name_hashes)
        return news

    def _enter_labels(self, labels: Rows) -> None:
        latest_first = labels[np.lexsort((labels["key"], labels["time"]))[::-1]]
        users, first = np.unique(latest_first["source"], return_index=True)
        self.label[users] = np.sign(latest_first["score"][first])

    def _weigh_posts(self, name_hashes: Hashes) -> None:
        labelled = _sampled(self.label != 0, name_hashes)
        unlabelled = _sampled((self._post_log_odds != 0) & (self.label == 0), name_hashes)
        self.sample = np.concatenate([labelled, unlabelled])
        posted = self._post_log_odds[labelled]
        truth = self.label[labelled] * _LABEL_EVIDENCE
        _, self.post_weight = calibration.fit(posted, np.zeros_like(posted), truth, calibration.POSTS)

    def from_posts(self) -> Floats:
        """Each user's log-odds by its posts alone."""
        return self.post_weight * self._post_log_odds

    def opinions(self) -> Floats:
        """The paper's user-post factors, as opinions from -1 to 1. A label outweighs any posts."""
        return np.where(
            self.label, self.label * _LABEL_EVIDENCE, _LABEL_EVIDENCE * np.tanh(self.from_posts() / 2)
        )


@kernel
def _add_up(
    said: Statements, log_odds_of_score: Doubles, counts: Ints, log_odds: Doubles
) -> tuple[int, Ints]:
    """Count each user's posts, and those with an opinion. Give their total, and the labels' places."""
    labels, found, posts = np.empty(len(said.places), np.int32), 0, 0
    for place in said.places:
        row = said.rows[place]
        if not said.about[row.target]:
            continue
        if row.kind == _POST:
            counts[row.source, 0] += 1
            counts[row.source, 1] += row.score != 0
            log_odds[row.source] += log_odds_of_score[
                FULL_SCORE + min(max(row.score, -FULL_SCORE), FULL_SCORE)
            ]
            posts += 1
        else:
            labels[found], found = place, found + 1
    return posts, labels[:found]


def _sampled(anchors: Bools, name_hashes: Hashes) -> Longs:
    users = np.flatnonzero(anchors)
    return users if len(users) <= _SAMPLE else users[name_hashes[users] < 2**64 * _SAMPLE // len(users)]
