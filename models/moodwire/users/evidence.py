"""What users say for themselves on one subject: their posts and labels, summed up."""

import numpy as np

from moodwire.kernels import Bools, Floats, Hashes, Longs
from moodwire.users import calibration
from moodwire.users.events import FULL_SCORE, Kind, Rows
from moodwire.users.index import grown

# A label is all but sure. That little doubt keeps a single wrong one from wrecking a fit.
_LABEL_EVIDENCE = np.float32(0.98)
_SAMPLE = 8_000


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

    def update(self, speakers: Bools, statements: Rows, name_hashes: Hashes) -> bool:
        """Replace all that is known of the speakers by these posts and labels. Say if that may be news."""
        places = np.flatnonzero(speakers)
        news = len(statements) > 0 or len(self.label) < len(speakers)
        for name in ("label", "post_count", "_post_log_odds"):
            array = grown(getattr(self, name), len(speakers))
            news = news or bool(array[places].any())
            array[places] = 0
            setattr(self, name, array)
        if news:
            self._enter(statements)
            self._weigh_posts(name_hashes)
        return news

    def _enter(self, statements: Rows) -> None:
        posts = statements[statements["kind"] == Kind.POST]
        authors, places, counts = np.unique(posts["source"], return_inverse=True, return_counts=True)
        log_odds = np.bincount(places, calibration.post_log_odds(posts["score"] / FULL_SCORE))
        # Rounding clears what is left, in an order that depends on arrival, when posts cancel out.
        discounted = log_odds.round(6) * calibration.post_discount(np.bincount(places, posts["score"] != 0))
        self.post_count[authors], self._post_log_odds[authors] = counts, discounted

        labels = statements[statements["kind"] == Kind.LABEL]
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


def _sampled(anchors: Bools, name_hashes: Hashes) -> Longs:
    users = np.flatnonzero(anchors)
    return users if len(users) <= _SAMPLE else users[name_hashes[users] < 2**64 * _SAMPLE // len(users)]
