"""From a batch of scored posts to events. Every post pays for this, so it goes by columns."""

from array import array
from collections.abc import Sequence
from itertools import chain

import numpy as np

from moodwire.messages.posts import SENTIMENTS
from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Floats, Hashes, Longs
from moodwire.posts.pipeline import ScoredPosts
from moodwire.trends.events import (
    NEGATIVE,
    OWN_SENTIMENTS,
    POST_ROW,
    SLOT_SECONDS,
    UNRATED,
    Excerpt,
    Rows,
    SubjectSet,
    TrendEvents,
    cell_keys,
    name_hashes,
    numbers_of,
    spread,
)
from moodwire.trends.sample import KEPT_OF_A_SLOT

_MOST_SUBJECTS = 100
_EXCERPT_LENGTH = 1000
_IN_EVERY_POSITION = 0x55555555
_FEWEST_WORTH_FILTERING = 8
_MOST_FILTERED_SLOTS = 4096


class EventMaker:
    """With `overall`, every post also counts toward that subject.

    A slot's sample is its posts with the lowest keys. This remembers the lowest keys that it has seen in
    busy slots, and leaves out the texts that can no longer be among them.
    """

    def __init__(self, overall: bool = True) -> None:
        self._overall = overall
        self._lowest: dict[int, Hashes] = {}

    def __call__(self, batches: Sequence[ScoredPosts]) -> TrendEvents:
        """The batches were scored by one model."""
        model = batches[0].model
        posts = list(chain.from_iterable(batch.posts for batch in batches))
        entries = posts + [entry for batch in batches for entry in (*batch.deletions, *batch.skipped)]
        rows = np.zeros(len(entries), POST_ROW)
        rows["key"] = name_hashes([entry.id for entry in entries])
        rows["time"] = array("d", [entry.time for entry in entries])
        rows["version"] = array("d", [entry.version for entry in entries])
        rows["tiebreak"] = array("I", [entry.tiebreak for entry in entries])

        counted = rows[: len(posts)]
        listed = list(chain.from_iterable(batch.subjects for batch in batches))
        places = {names: place for place, names in enumerate(dict.fromkeys(listed), 1)}
        counted["subjects"] = np.fromiter(map(places.__getitem__, listed), np.uint32, len(listed))
        counted["author"] = name_hashes([post.user or "" for post in posts])
        counted["model"] = name_hashes([model.version]) % 0xFFFF + 1

        sizes = np.array([0, *map(len, places)])[counted["subjects"]]
        whole, toward = map(np.concatenate, zip(*map(_sentiments, batches), strict=True))
        counted["sentiments"] = _packed(whole, toward, sizes)
        counted["emotion"] = np.concatenate([_strongest(batch, batch.scores.emotions) for batch in batches])

        sets: list[SubjectSet] = [(), *map(self._counted_toward, places)]
        excerpts: list[Excerpt] = [
            (place, posts[place].id, _excerpt(posts[place].record.text))
            for place in self._sampled(counted, sets).tolist()
        ]
        return TrendEvents(rows, sets, model.emotions, excerpts)

    def _counted_toward(self, names: SubjectSet) -> SubjectSet:
        names = names[:_MOST_SUBJECTS]
        return (*names, OVERALL) if self._overall and OVERALL not in names else names

    def _sampled(self, rows: Rows, sets: Sequence[SubjectSet]) -> Longs:
        """The places of the rows that may belong to the sample of one of their subjects."""
        sizes, sets_of_rows = np.array(list(map(len, sets))), rows["subjects"]
        owners, positions = spread(sizes[sets_of_rows])
        firsts = (sizes.cumsum() - sizes)[sets_of_rows]
        subjects = name_hashes(list(chain.from_iterable(sets)))[firsts[owners] + positions]
        cells = cell_keys(subjects, numbers_of(rows["time"], SLOT_SECONDS)[owners])
        # Sorting the cells with the places in their low bits is several times quicker than an argsort.
        low_bits = np.uint64(len(cells).bit_length())
        ordered = np.sort(cells >> low_bits << low_bits | np.arange(len(cells), dtype=np.uint64))
        order = (ordered - (ordered >> low_bits << low_bits)).astype(np.int64)
        bounds = np.flatnonzero(np.diff(ordered >> low_bits, prepend=~ordered[:1], append=~ordered[-1:]))
        owners, keys = owners[order], rows["key"][owners[order]]
        wanted = np.ones(len(keys), np.bool_)
        if len(self._lowest) > _MOST_FILTERED_SLOTS:
            self._lowest.clear()
        for group in np.flatnonzero(np.diff(bounds) >= _FEWEST_WORTH_FILTERING).tolist():
            span = slice(bounds[group], bounds[group + 1])
            wanted[span] = keys[span] <= self._highest_kept(int(cells[order[span.start]]), keys[span])
        return np.flatnonzero(np.bincount(owners[wanted]))

    def _highest_kept(self, cell: int, keys: Hashes) -> np.uint64:
        lowest = self._lowest.get(cell, keys[:0])
        if len(lowest) == KEPT_OF_A_SLOT:
            keys = keys[keys < lowest[-1]]
        if len(keys):
            lowest = self._lowest[cell] = np.union1d(lowest, keys)[:KEPT_OF_A_SLOT].copy()
        return np.uint64(lowest[-1])


def _sentiments(scored: ScoredPosts) -> tuple[Longs, Longs]:
    """Each post's whole sentiment, and its sentiment toward each of `scored.subjects`, end to end."""
    codes = np.array([UNRATED, *(NEGATIVE + SENTIMENTS.index(name) for name in scored.model.sentiments)])
    whole = codes[_strongest(scored, scored.scores.polarity)]
    toward = np.repeat(whole, np.fromiter(map(len, scored.subjects), np.int64, len(whole)))
    if scored.targets is not None:
        toward = np.where(toward == UNRATED, UNRATED, NEGATIVE + scored.targets.argmax(axis=1))
    return whole, toward


def _strongest(scored: ScoredPosts, chances: Floats) -> Longs:
    """Each post's likeliest class, counted from 1, or 0 if it has none."""
    if not chances.shape[1]:
        return np.zeros(len(chances), np.int64)
    return np.asarray((chances.argmax(axis=1) + 1) * scored.scores.ok)


def _packed(whole: Longs, toward: Longs, sizes: Longs) -> Longs:
    """Two bits for each position in a post's subjects. Those that no subject claims hold the whole's."""
    packed = whole * _IN_EVERY_POSITION
    owners, positions = spread(sizes)
    differences = toward ^ whole[owners]
    own = np.flatnonzero((differences != 0) & (positions < OWN_SENTIMENTS))
    np.bitwise_xor.at(packed, owners[own], differences[own] << 2 * positions[own])
    return packed


def _excerpt(text: str) -> str:
    """The start of a text, which ends with a whole word."""
    if len(text) <= _EXCERPT_LENGTH:
        return text
    return text[:_EXCERPT_LENGTH].rpartition(" ")[0] or text[:_EXCERPT_LENGTH]
