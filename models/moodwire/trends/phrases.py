"""Phrases that more authors use than the subject's own past predicts.

The test is Dunning's (1993) likelihood ratio, on counts of authors, with copied texts passed over.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moodwire.numerics.kernels import Bools, Doubles, Hashes, Longs
from moodwire.trends.events import SLOT_SECONDS, spread
from moodwire.trends.sample import HOUR, SLOTS_OF_AN_HOUR, TextSample
from moodwire.trends.terms import PLACE_MASK, PostTerms, content_words

FEWEST_AUTHORS = 5
LENGTHS = (1, 3, 12, 36)
"""The lengths, in slots, of the periods that are tested."""
RECENT_HOURS = LENGTHS[-1] // SLOTS_OF_AN_HOUR
HISTORY_DAYS = 7

# The more posts an hour, the more words are tested, so their log is added to the evidence needed.
_ALERT_EVIDENCE, _ALERT_RISE, _ALERT_SHARE = 7.0, 4, 0.01
# People word one event in many ways. What other rising words show beyond chance counts toward a phrase.
_MOST_SUPPORT, _SUPPORT_BY_CHANCE, _FEWEST_SUPPORTERS = 4.0, 3.0, 3
_LISTED_EVIDENCE, _LISTED_RISE = 5.0, 2
# With no past to compare with, a phrase is listed as if so many earlier posts had lacked it.
_IMAGINED_POSTS = 30
_MOST_LISTED, _MOST_TRIED = 5, 25
_ENOUGH_TO_PRUNE = 1000


class Phrase(NamedTuple):
    """`places` are its independent posts. `usual` is the share of earlier posts that had it."""

    text: str
    words: set[int]
    places: Longs
    usual: float
    evidence: float


class RisingPhrases(NamedTuple):
    """The phrases of the period of `length` slots that ends with `slot`."""

    slot: int
    length: int
    phrases: list[Phrase]


def evidence_of(
    hits: ArrayLike, tries: ArrayLike, earlier_hits: ArrayLike, earlier_tries: ArrayLike
) -> Doubles:
    """The log of the likelihood ratio for a share that has risen. It is 0 for one that has not.

    >>> evidence_of(6, 20, [1, 300], 1000).round(1).tolist()
    [21.7, 0.0]
    """
    hits, tries, before, then = (
        np.asarray(each, np.float64) for each in (hits, tries, earlier_hits, earlier_tries)
    )
    gain = _likelihood(hits, tries) + _likelihood(before, then) - _likelihood(hits + before, tries + then)
    return np.where(hits * then > before * tries, gain, 0)


def typical_phrases(sample: TextSample, subject: int, texts: PostTerms, places: Longs) -> list[Phrase]:
    """What sets some of `texts` apart from the subject's posts of the day before them."""
    chosen = np.zeros(len(texts.posts), np.bool_)
    chosen[places] = True
    terms, hits = _common_terms(texts, chosen, FEWEST_AUTHORS)
    if not len(terms):
        return []
    hour, tries = (
        int(texts.times[places[0]] // HOUR),
        max(np.count_nonzero(texts.counted[places]), hits.max()),
    )
    before, then = _earlier(sample.hours(subject, hour - 24, hour), terms, hits / tries)
    then = max(then, _IMAGINED_POSTS)
    risen = hits * then >= _LISTED_RISE * before * tries
    evidence = evidence_of(hits, tries, before, then) * risen
    found = _confirmed(texts, chosen, terms, evidence, before, then, _LISTED_EVIDENCE)
    return _distinct(found)


def rising_phrases(sample: TextSample, subject: int, hour: int, texts: PostTerms) -> Iterator[RisingPhrases]:
    """The phrases that deserve an alert in each slot of an hour. `texts` has it and the hours just before."""
    [own] = sample.hours(subject, hour, hour + 1)
    terms = own.postings & ~PLACE_MASK
    terms = terms[np.diff(terms, prepend=~terms[:1]) != 0]  # They are sorted, which np.unique cannot know.
    terms = terms[texts.counts(terms) >= FEWEST_AUTHORS]
    if not len(terms):
        return
    first_slot = (hour - RECENT_HOURS) * SLOTS_OF_AN_HOUR
    term_totals, post_totals = _running_totals(texts, terms, first_slot)
    ends = np.arange(len(post_totals) - SLOTS_OF_AN_HOUR, len(post_totals))[:, None]
    starts = ends - np.array(LENGTHS)
    # These have an axis for the terms, one for the hour's slots, and one for the lengths.
    hits, tries = term_totals[:, ends] - term_totals[:, starts], post_totals[ends] - post_totals[starts]
    in_slot = hits[:, :, :1] > 0
    hits = hits * (in_slot & (hits >= np.maximum(FEWEST_AUTHORS, _ALERT_SHARE * tries)))
    shares = (hits / np.maximum(tries, 1)).max(axis=(1, 2))
    if not shares.any():
        return
    past = sample.hours(subject, hour - 24 * HISTORY_DAYS, hour - RECENT_HOURS)
    in_past, past_posts = _earlier(past, terms, shares)
    before, then = in_past[:, None, None] + term_totals[:, starts], past_posts + post_totals[starts]
    tested = np.nonzero((hits > 0) & (hits * then >= _ALERT_RISE * before * tries))
    evidence = np.zeros(hits.shape)
    evidence[tested] = evidence_of(hits[tested], tries[tested[1:]], before[tested], then[tested[1:]])
    crowding = np.log(np.maximum(tries, tries[:, -1:] / RECENT_HOURS) + 1)
    weakest = _ALERT_EVIDENCE + crowding - _MOST_SUPPORT
    if not (evidence >= weakest).any():
        return
    # What people say at this hour of every day is no news.
    days = range(hour - 24 * HISTORY_DAYS, hour, 24)
    at_this_hour = [each for day in days for each in sample.hours(subject, day - 1, day + 2)]
    daily, daily_posts = _earlier(at_this_hour, terms, shares)
    evidence *= hits * daily_posts >= _LISTED_RISE * daily[:, None, None] * tries

    margins = evidence.max(axis=0) - weakest
    for at in np.flatnonzero(margins.max(axis=1) >= 0).tolist():
        slot = hour * SLOTS_OF_AN_HOUR + at
        for which in np.argsort(-margins[at], kind="stable")[: np.count_nonzero(margins[at] >= 0)].tolist():
            start, end = (slot + 1 - LENGTHS[which]) * SLOT_SECONDS, (slot + 1) * SLOT_SECONDS
            chosen, least = (texts.times >= start) & (texts.times < end), weakest[at, which]
            earlier = before[:, at, which], int(then[at, which])
            found = _distinct(_confirmed(texts, chosen, terms, evidence[:, at, which], *earlier, least))
            if found and (lack := least + _MOST_SUPPORT - found[0].evidence) > 0:
                chance = _SUPPORT_BY_CHANCE + crowding[at, which]
                found = found if _support(texts, chosen, past, found[0], chance) >= lack else []
            if found:
                yield RisingPhrases(slot, LENGTHS[which], found)
                break


def _support(
    texts: PostTerms, chosen: Bools, past: Sequence[PostTerms], phrase: Phrase, chance: float
) -> float:
    """The evidence beyond chance of the other words that have risen among the chosen posts."""
    terms, hits = _common_terms(texts, chosen, _FEWEST_SUPPORTERS)
    tries, earlier = np.count_nonzero(texts.counted & chosen), texts.times < texts.times[chosen][0]
    before, then = _earlier(past, terms, hits / tries)
    then += int(np.count_nonzero(texts.counted & earlier))
    recent = texts.postings[earlier[texts.postings & PLACE_MASK]]
    before += recent.searchsorted(terms | PLACE_MASK) - recent.searchsorted(terms)
    evidence = evidence_of(hits, tries, before, then)
    others = _confirmed(texts, chosen, terms, evidence, before, then, chance, _FEWEST_SUPPORTERS)
    return sum(
        each.evidence - chance
        for each in _distinct([each for each in others if not phrase.words & each.words])
    )


def _common_terms(texts: PostTerms, chosen: Bools, fewest: int) -> tuple[Hashes, Longs]:
    """The terms that so many of the chosen posts have, and how many do."""
    postings = texts.postings[chosen[texts.postings & PLACE_MASK]]
    terms, hits = np.unique(postings & ~PLACE_MASK, return_counts=True)
    return terms[hits >= fewest], hits[hits >= fewest]


def _likelihood(hits: Doubles, tries: Doubles) -> Doubles:
    """The log likelihood of a binomial count, at its own share."""
    hits, tiny = np.minimum(hits, tries), 1e-12
    share = hits / (tries + tiny)
    return np.asarray(hits * np.log(share + tiny) + (tries - hits) * np.log(1 - share + tiny))


def _running_totals(texts: PostTerms, terms: Hashes, first_slot: int) -> tuple[Longs, Longs]:
    """Each term's postings, and the counted posts, before each slot from `first_slot` on."""
    width, columns = (RECENT_HOURS + 1) * SLOTS_OF_AN_HOUR + 1, texts.slots - first_slot + 1
    owners, positions = spread(texts.counts(terms))
    places = texts.postings[texts.postings.searchsorted(terms)[owners] + positions] & PLACE_MASK
    counts = np.bincount(owners * width + columns[places], minlength=len(terms) * width).reshape(-1, width)
    return counts.cumsum(axis=1), np.bincount(columns[texts.counted], minlength=width).cumsum()


def _earlier(hours: Sequence[PostTerms], terms: Hashes, shares: Doubles) -> tuple[Longs, int]:
    """Each term's postings in these hours, and their counted posts.

    A term that the latest hours show to be nearly as common as its share now is looked up no further. It is
    given as being in every post.
    """
    counts, posts, open_terms = np.zeros(len(terms), np.int64), 0, np.flatnonzero(shares)
    wanted, prune_at = terms[open_terms], _ENOUGH_TO_PRUNE
    for hour in reversed(hours):
        counts[open_terms] += hour.counts(wanted)
        posts += int(np.count_nonzero(hour.counted))
        if posts >= prune_at:
            open_terms = open_terms[_LISTED_RISE * counts[open_terms] <= shares[open_terms] * posts]
            wanted, prune_at = terms[open_terms], 2 * posts
    full = np.full(len(terms), posts)
    full[open_terms] = counts[open_terms]
    return full, posts


def _confirmed(
    texts: PostTerms,
    chosen: Bools,
    terms: Hashes,
    evidence: Doubles,
    before: Longs,
    then: int,
    least: float,
    fewest: int = FEWEST_AUTHORS,
) -> list[Phrase]:
    """The strongest terms that still have `least` evidence when each author and text counts once in all."""
    found, tries = [], np.count_nonzero(texts.counted & chosen)
    for at in np.argsort(-evidence, kind="stable")[:_MOST_TRIED].tolist():
        if evidence[at] < least:
            break
        having = texts.having(terms[at])
        having = having[chosen[having]]
        places = texts.independent(having)
        strength = float(evidence_of(len(places), tries - len(having) + len(places), before[at], then))
        if len(places) >= fewest and strength >= least:
            text = texts.spelling(terms[at], places)
            found.append(Phrase(text, content_words([text]), places, before[at] / then, strength))
    return found


def _distinct(found: list[Phrase]) -> list[Phrase]:
    """The strongest phrases that share no word. A pair stands for its word if most authors use it."""
    listed: list[Phrase] = []
    taken: set[int] = set()
    for phrase in sorted(found, key=lambda each: (-each.evidence, each.text)):
        if phrase.words & taken:
            continue
        fuller = [
            other
            for other in found
            if other.words >= phrase.words
            and not other.words & taken
            and 3 * len(other.places) >= 2 * len(phrase.places)
        ]
        best = max(fuller, key=lambda each: (len(each.words), " " in each.text, each.evidence))
        listed.append(best._replace(evidence=phrase.evidence))
        taken |= best.words
    return listed[:_MOST_LISTED]
