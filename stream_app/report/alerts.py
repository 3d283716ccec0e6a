"""The alerts and the new phrases in a report's posts, found just as `moodwire trends` finds them."""

import math
import time
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from moodwire.messages.trends import Alert
from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Longs
from moodwire.trends.events import OWN_SENTIMENTS, POST_ROW, SLOT_SECONDS, TrendEvents, name_hashes
from moodwire.trends.phrases import typical_phrases
from moodwire.trends.sample import HOUR
from moodwire.trends.surges import HISTORY_SLOTS
from moodwire.trends.terms import PostTerms
from moodwire.trends.tracker import TrendTracker
from stream_app.report.columns import CODES, PostColumns, grouped
from stream_app.report.periods import Periods

MOST_TEXTS = 150_000
"""Every post is counted, but the words of only so many, picked at random, are read."""
_ALERT_DAYS = 35
"""Each hour of each subject is tested by itself, which would take long for a year of them."""
_MOST_ALERTS = 200


class NewPhrase(NamedTuple):
    text: str
    authors: int
    ids: list[str]


class News(NamedTuple):
    """The latest alert comes first. `phrases` are by subject, and `notes` name the limits reached."""

    alerts: list[Alert]
    phrases: dict[str, list[NewPhrase]]
    notes: list[str]


def news_in(columns: PostColumns, subjects: Collection[str], periods: Periods | None) -> News:
    if not periods:
        return News([], {}, [])
    since = periods.end - _ALERT_DAYS * 24 * HOUR
    tracker = _tracker_of(columns, subjects, since)
    alerts = [alert for alert in reversed(tracker.all_alerts()) if alert.end.timestamp() >= since]
    phrases = {subject: _new_phrases(tracker, subject, periods.end) for subject in subjects}
    sampled = tracker.table.posts.count > MOST_TEXTS
    limits = {
        f"Alerts are shown only for the last {_ALERT_DAYS} days.": periods.first < since,
        f"Only the latest {_MOST_ALERTS} of {len(alerts):,} alerts are shown.": len(alerts) > _MOST_ALERTS,
        f"Alerts and rising words come from a sample of {MOST_TEXTS:,} posts.": sampled,
    }
    return News(alerts[:_MOST_ALERTS], phrases, [words for words, reached in limits.items() if reached])


def _tracker_of(columns: PostColumns, subjects: Collection[str], since: float) -> TrendTracker:
    """A tracker of those subjects, with all the posts that alerts from that time on depend on."""
    dated = np.flatnonzero(columns.times >= since - HISTORY_SLOTS * SLOT_SECONDS)
    outcomes, rows = columns.outcome_numbers[dated], np.zeros(len(dated), POST_ROW)
    rows["key"], rows["author"] = columns.keys[dated], columns.users[dated]
    rows["time"] = rows["version"] = columns.times[dated]
    rows["subjects"] = outcomes + 1
    rows["model"] = (name_hashes([each.model for each in columns.outcomes]) % 0xFFFF + 1)[outcomes]
    codes = [[CODES[sentiment] for sentiment in toward.values()] for toward in columns.toward]
    rows["sentiments"] = np.array(list(map(_packed, codes)), np.uint32)[outcomes]
    places = _sampled(columns.labels(lambda outcome: (*outcome.subjects, OVERALL)[0])[1][dated])
    posts = (columns.posts[row] for row in dated[places].tolist())
    excerpts = [
        (at, post.id, post.text) for at, post in zip(places.tolist(), posts, strict=True) if post.text
    ]
    tracker = TrendTracker(wanted=subjects.__contains__)
    tracker.add(TrendEvents(rows, [(), *map(tuple, columns.toward)], (), excerpts), time.time())
    return tracker


def _new_phrases(tracker: TrendTracker, subject: str, end: float) -> list[NewPhrase]:
    """The words that set a subject's last 24 hours apart from the 24 before, if it had posts in both."""
    key, start = tracker.subjects.get(subject, 0), end - 24 * HOUR
    first = int(start // HOUR)
    earlier = tracker.sample.hours(key, first - 24, first)
    texts = PostTerms.joined(tracker.sample.hours(key, first, math.ceil(end / HOUR)))
    if not any(hour.posts for hour in earlier):
        return []
    return [
        NewPhrase(each.text, len(each.places), [texts.posts[place].id for place in each.places.tolist()])
        for each in typical_phrases(tracker.sample, key, texts, texts.between(start, end))
    ]


def _sampled(subjects: Longs) -> Longs:
    """The places of the posts to read. Large subjects give way, so that a small one keeps all its posts."""
    groups = sorted((rows for _, rows in grouped(np.arange(len(subjects)), subjects)), key=len)
    chosen, room = [], MOST_TEXTS
    for done, rows in enumerate(groups):
        chosen.append(rows[: room // (len(groups) - done)])
        room -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def _packed(codes: list[int]) -> int:
    """Two bits for each subject. The last code is the whole post's, which further subjects share."""
    return sum(code << 2 * place for place, code in enumerate([*codes[:-1][:OWN_SENTIMENTS], codes[-1]]))
