"""More posts, or a larger share of negative ones, than the subject's own past week predicts.

Both tests allow for chance, and for how far the subject has strayed from its predictions before. So a
quiet subject needs a large rise to pass chance, and a busy one needs a rise beyond its usual bursts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moodwire.messages.trends import AlertKind
from moodwire.numerics.kernels import Doubles, Longs
from moodwire.numerics.record_index import Records
from moodwire.trends.counts import SlotCounts
from moodwire.trends.events import NEGATIVE, UNRATED
from moodwire.trends.phrases import FEWEST_AUTHORS, HISTORY_DAYS, LENGTHS, evidence_of
from moodwire.trends.sample import SLOTS_OF_AN_HOUR
from moodwire.trends.terms import PostTerms

SLOTS_OF_A_DAY = 24 * SLOTS_OF_AN_HOUR
HISTORY_SLOTS = (HISTORY_DAYS + 1) * SLOTS_OF_A_DAY

_VOLUME_EVIDENCE, _NEGATIVE_EVIDENCE = 10.0, 9.0
_FEWEST_EARLIER_POSTS = 20
# The least variance of a period's rate over its square, and the least correlation among its sentiments.
_LEAST_BURSTINESS, _LEAST_CORRELATION = 0.03, 0.004
_MOST_COUNTED_BURST = 3
_MARGIN_SLOTS = 6


class Surge(NamedTuple):
    """A period of `length` slots that ends with `slot`.

    `usual` is the independent posts that a slot should have had, or the share that should have been negative.
    `allowance` is the burstiness or the correlation, and `earlier` the posts behind a usual share.
    """

    kind: AlertKind
    slot: int
    length: int
    evidence: float
    usual: float
    allowance: float
    earlier: float = 0


def summarise(slots: SlotCounts, subject: int, hour: int, texts: PostTerms) -> None:
    """Note in an hour's slots what their samples show, unless a fuller sample has been seen."""
    places = slots.places(subject, hour * SLOTS_OF_AN_HOUR, (hour + 1) * SLOTS_OF_AN_HOUR)
    columns, independent = texts.slots - hour * SLOTS_OF_AN_HOUR, texts.counted
    cells, models = slots.cells.records[places], np.zeros(SLOTS_OF_AN_HOUR, np.int64)
    models[columns] = texts.models
    rated = independent & (texts.sentiments != UNRATED) & (texts.models == models[columns])
    before = np.minimum(cells["sampled"], cells["posts"])
    counted = {"independent": independent, "rated": rated, "negative": rated & (texts.sentiments == NEGATIVE)}
    for name, chosen in {"sampled": slice(None), **counted}.items():
        cells[name] = np.bincount(columns[chosen], minlength=SLOTS_OF_AN_HOUR)
    cells["model"] = models
    fresh = (places != 0) & (cells["sampled"] >= before)
    slots.cells.records[places[fresh]] = cells[fresh]


def surges_in(slots: SlotCounts, subject: int, first: int, end: int) -> Iterator[Surge]:
    """The periods that end in a run of slots and look unusual. `confirmed` has the last word on each."""
    cells = slots.between(subject, first - HISTORY_SLOTS, end)
    tested = HISTORY_SLOTS + np.flatnonzero(cells["independent"][HISTORY_SLOTS:])
    if len(tested):
        for surge in (*_volume_surges(cells, tested), *_negative_surges(cells, tested)):
            yield surge._replace(slot=surge.slot + first - HISTORY_SLOTS)


def confirmed(surge: Surge, cells: Records, texts: PostTerms, places: Longs) -> tuple[Longs, float] | None:
    """Test a period again, with each author and each text counted once in all of it.

    If it stands, give the sampled posts that make it, and how many of them would have been usual.
    """
    independent = texts.independent(places)
    if surge.kind == "volume":
        # One author's flood crowds the others out of a slot's sample, and so lowers what is expected in it.
        sampled = np.bincount(texts.slots[places] - (surge.slot + 1 - surge.length), minlength=surge.length)
        expected = (
            surge.usual * np.where(cells["posts"] > 0, sampled / np.maximum(cells["posts"], 1), 1).sum()
        )
        chosen, stands = independent, _excess(len(independent), expected, surge.allowance) >= _VOLUME_EVIDENCE
    else:
        rated = (texts.sentiments[independent] != UNRATED) & (texts.models[independent] == cells["model"][-1])
        chosen, tries = independent[rated & (texts.sentiments[independent] == NEGATIVE)], int(rated.sum())
        evidence = _worsening(len(chosen), tries, surge.usual, surge.earlier, surge.allowance)
        expected, stands = surge.usual * tries, evidence >= _NEGATIVE_EVIDENCE
    return (chosen, float(expected)) if stands and len(chosen) >= FEWEST_AUTHORS else None


def _volume_surges(cells: Records, tested: Longs) -> Iterator[Surge]:
    scale = cells["posts"] / np.maximum(cells["sampled"], 1)
    totals = _Totals(np.where(cells["sampled"] > 0, cells["independent"] * scale, cells["posts"]))
    ends = np.arange(1, len(cells) + 1)
    # A few stray posts from before a feed began do not show that it was quiet then.
    begun = int(cells["posts"].cumsum().searchsorted(_FEWEST_EARLIER_POSTS // 2))
    busiest_hour = np.maximum.accumulate(totals.between(ends - SLOTS_OF_AN_HOUR, ends))
    # A day with no posts at all is more likely a gap in the feed than a quiet day.
    fed = totals.between(ends - SLOTS_OF_A_DAY // 2, ends + SLOTS_OF_A_DAY // 2) > 0
    for length in LENGTHS:
        starts, lead = ends - length, max(length, SLOTS_OF_AN_HOUR)
        span = length + 2 * _MARGIN_SLOTS
        around = totals.between(starts - _MARGIN_SLOTS, ends + _MARGIN_SLOTS)
        usable = fed & (starts - _MARGIN_SLOTS >= begun)
        earlier_days = _on_earlier_days(around * usable)
        days = _on_earlier_days(usable).sum(axis=0)
        daily = np.maximum((earlier_days.sum(axis=0) + 1) / np.maximum(days, 1), earlier_days[-1]) / span
        # Until a day has passed, nothing says what this hour should be like.
        daily = np.where(days > 0, daily, busiest_hour[np.maximum(starts - 1, 0)] / SLOTS_OF_AN_HOUR)
        usual = np.maximum(daily, totals.between(starts - lead, starts) / lead)
        observed, expected = totals.between(starts, ends), usual * length
        known = (starts - lead >= begun) & (totals.between(0, starts) >= _FEWEST_EARLIER_POSTS)

        rise = np.clip(observed - expected, 0, _MOST_COUNTED_BURST * expected + FEWEST_AUTHORS)
        beyond_chance, size = _Totals(known * (2 * rise**2 - expected)), _Totals(known * expected**2)
        burstiness = beyond_chance.between(0, starts) / np.maximum(size.between(0, starts), 1)
        unsure = 1 / np.maximum(usual * np.maximum(days * span, lead), 1)
        allowance = np.maximum(burstiness, _LEAST_BURSTINESS) + unsure
        evidence = _excess(observed[tested], expected[tested], allowance[tested]) * known[tested]
        for at, strength in zip(
            tested[evidence >= _VOLUME_EVIDENCE], evidence[evidence >= _VOLUME_EVIDENCE], strict=True
        ):
            yield Surge("volume", int(at), length, strength, usual[at], allowance[at])


def _negative_surges(cells: Records, tested: Longs) -> Iterator[Surge]:
    """A model is compared only with its own earlier verdicts, so a new model cannot look like a new mood."""
    ends = np.arange(1, len(cells) + 1)
    for model in np.unique(cells["model"][tested]):
        own = cells["model"] == model
        rated, negative, its_slots = (
            _Totals(cells["rated"] * own),
            _Totals(cells["negative"] * own),
            tested[own[tested]],
        )
        for length in LENGTHS:
            starts = ends - length
            hits, tries = negative.between(starts, ends), rated.between(starts, ends)
            earlier = rated.between(0, starts)
            overall = negative.between(0, starts) / np.maximum(earlier, 1)
            at_this_hour = [
                _on_earlier_days(each.between(starts - _MARGIN_SLOTS, ends + _MARGIN_SLOTS)).sum(axis=0)
                for each in (negative, rated)
            ]
            daily = (at_this_hour[0] + 100 * overall) / (at_this_hour[1] + 100)
            usual, known = np.maximum(overall, daily), earlier >= _FEWEST_EARLIER_POSTS

            variance = tries * usual * (1 - usual)
            rise = np.clip(hits - usual * tries, 0, 0.25 * tries + 3 * np.sqrt(variance))
            beyond_chance, size = _Totals(known * (2 * rise**2 - variance)), _Totals(known * variance * tries)
            correlation = beyond_chance.between(0, starts) / np.maximum(size.between(0, starts), 1)
            allowance = np.maximum(correlation, _LEAST_CORRELATION)
            columns = hits, tries, usual, earlier, allowance
            evidence = _worsening(*(each[its_slots] for each in columns)) * known[its_slots]
            strong = evidence >= _NEGATIVE_EVIDENCE
            for at, strength in zip(its_slots[strong], evidence[strong], strict=True):
                yield Surge("negative", int(at), length, strength, usual[at], allowance[at], earlier[at])


def _excess(observed: ArrayLike, expected: ArrayLike, burstiness: ArrayLike) -> Doubles:
    """The log of the likelihood ratio for a count above its mean, in a negative binomial distribution."""
    mean, shape = np.maximum(expected, 1e-6), np.divide(1, burstiness)
    count = np.maximum(observed, mean)
    return np.asarray(
        count * np.log(count / mean) - (count + shape) * np.log((count + shape) / (mean + shape))
    )


def _worsening(
    hits: ArrayLike, tries: ArrayLike, usual: ArrayLike, earlier: ArrayLike, correlation: ArrayLike
) -> Doubles:
    """Correlated posts say less than independent ones, by Kish's design effect."""
    effect = 1 + np.multiply(correlation, tries)
    return np.asarray(evidence_of(hits, tries, np.multiply(usual, earlier), earlier) / effect)


def _on_earlier_days(values: ArrayLike) -> Doubles:
    """A row for each of the earlier days, the nearest first: each slot's value at that time of that day."""
    padded = np.concatenate([np.zeros(HISTORY_DAYS * SLOTS_OF_A_DAY), values])
    size = len(padded) - HISTORY_DAYS * SLOTS_OF_A_DAY
    return np.stack([padded[day * SLOTS_OF_A_DAY :][:size] for day in reversed(range(HISTORY_DAYS))])


class _Totals:
    """Sums over any runs of slots."""

    def __init__(self, values: ArrayLike) -> None:
        self._before = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])

    def between(self, starts: Longs | int, ends: Longs) -> Doubles:
        return np.asarray(self._before.take(ends, mode="clip") - self._before.take(starts, mode="clip"))
