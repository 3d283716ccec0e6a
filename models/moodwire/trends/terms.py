"""The words and word pairs of some posts, and which of the posts copy others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from moodwire.numerics.hash_table import MISSING, Table, find_row, first_places
from moodwire.numerics.kernels import Bools, CodePoints, Doubles, Hashes, Ints, Longs, inline, kernel
from moodwire.text.scanner import CHARACTER, NUMBER, WORD
from moodwire.text.tokens import SEED, Spellings, Tokens, combine, hash_of, hashed, paired, tokenize
from moodwire.topics.stop_words import STOP_WORDS
from moodwire.trends.events import SLOT_SECONDS, SubjectSet, numbers_of, spread

# A stop word may be half of a phrase ("log in", "sold out"). These never are.
_JOINING_WORDS = """
a am an and are as at be been but by can did do does for from had has have he her him his i if im is it its
ive me my of or our rt she so that the their them there these they this to u ur us was we were what when will
with would you your
"""
_JOINING, _STOP, _CONTENT = range(3)
_WORDS_OF_OUTAGES = {"down", "wait"}
_SHORTEST_WORD = 3
_SPELLINGS_COMPARED = 20
_RETWEET = hash_of("rt")
_SHINGLE_WORDS = 4
_COPIED_SHARE = 0.6
# A posting is a term's upper bits and then a post's place, so that one sort orders both.
PLACE_MASK = np.uint64(2**24 - 1)


class SampledPost(NamedTuple):
    """A post that names no user counts as its own author."""

    time: float
    key: int
    author: int
    model: int
    id: str
    text: str
    subjects: SubjectSet


@dataclass(frozen=True)
class PostTerms:
    """Posts in the order of their times. The arrays up to `counted` run beside them.

    A post is `counted` unless it repeats a text or an author of its slot. `postings` lists the terms of all
    but the copies, each once for an author in a slot. Shingles are a post's runs of four words.
    """

    posts: Sequence[SampledPost]
    times: Doubles
    authors: Hashes
    sentiments: Longs
    models: Longs
    shingle_counts: Longs
    counted: Bools
    shingles: Hashes
    postings: Hashes

    @classmethod
    def of(cls, posts: Sequence[SampledPost], sentiments: Sequence[int]) -> "PostTerms":
        times = np.array([post.time for post in posts], np.float64)
        authors = np.array([post.author for post in posts], np.uint64)
        models = np.array([post.model for post in posts], np.int64)
        tokens, slots = (
            tokenize([post.text for post in posts]),
            numbers_of(times, SLOT_SECONDS).view(np.uint64),
        )
        counts, shingles = _shingles(tokens)
        original = _originals(counts, combine(shingles, np.repeat(slots, counts)))
        owners, terms, _, _ = _terms(tokens, *_stop_words())
        owners, terms = owners[original[owners]], terms[original[owners]]
        writers, counted = combine(authors, slots), original.copy()
        counted[original] = is_first(writers[original])
        once = is_first(combine(terms, writers[owners]))
        postings = np.sort(terms[once] | owners[once].astype(np.uint64))
        return cls(
            posts,
            times,
            authors,
            np.array(sentiments, np.int64),
            models,
            counts,
            counted,
            shingles,
            postings,
        )

    @classmethod
    def joined(cls, parts: Sequence["PostTerms"]) -> "PostTerms":
        if len(parts) < 2:
            return parts[0] if parts else cls.of([], [])
        firsts = np.cumsum([0, *(len(part.posts) for part in parts)], dtype=np.uint64)
        postings = np.concatenate([part.postings + first for part, first in zip(parts, firsts, strict=False)])
        names = "times", "authors", "sentiments", "models", "shingle_counts", "counted", "shingles"
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls([post for part in parts for post in part.posts], postings=np.sort(postings), **columns)

    @property
    def slots(self) -> Longs:
        return numbers_of(self.times, SLOT_SECONDS)

    def between(self, start: float, end: float) -> Longs:
        """The places of the posts from `start` up to `end`."""
        return np.arange(*self.times.searchsorted([start, end]))

    def independent(self, places: Longs) -> Longs:
        """Those of these posts that repeat neither a text nor an author of an earlier one among them."""
        owners, positions = spread(self.shingle_counts[places])
        firsts = (self.shingle_counts.cumsum() - self.shingle_counts)[places]
        places = places[_originals(self.shingle_counts[places], self.shingles[firsts[owners] + positions])]
        return places[is_first(self.authors[places])]

    def counts(self, terms: Hashes) -> Longs:
        """How many postings each term has."""
        return self.postings.searchsorted(terms | PLACE_MASK) - self.postings.searchsorted(terms)

    def having(self, term: np.uint64) -> Longs:
        """The places of the posts that have a term."""
        first, end = self.postings.searchsorted(np.array([term, term | PLACE_MASK]))
        return (self.postings[first:end] & PLACE_MASK).astype(np.int64)

    def spelling(self, term: np.uint64, places: Longs) -> str:
        """The shortest way in which the first few of these posts write a term, in lower case."""
        texts = [self.posts[place].text for place in places[:_SPELLINGS_COMPARED].tolist()]
        tokens = tokenize(texts)
        owners, terms, firsts, lasts = _terms(tokens, *_stop_words())
        spans = zip(
            *(each[terms == term] for each in (owners, tokens.starts[firsts], tokens.ends[lasts])),
            strict=True,
        )
        written = min((texts[owner][start:end].lower() for owner, start, end in spans), key=len)
        return "".join(filter(str.isprintable, " ".join(written.split())))


def content_words(phrases: Sequence[str]) -> set[int]:
    """The hashes of the phrases' content words. Phrases that share one say the same thing."""
    tokens = tokenize(phrases)
    _, terms, firsts, lasts = _terms(tokens, *_stop_words())
    return {*terms[firsts == lasts].tolist(), *tokens.hashes[tokens.kinds == CHARACTER].tolist()}


def is_first(keys: Hashes) -> Bools:
    return np.asarray(first_places(keys) == np.arange(len(keys)))


@cache
def _stop_words() -> tuple[Hashes, int]:
    """A table in which the joining words come first, and their number."""
    words = [*_JOINING_WORDS.split(), *sorted(STOP_WORDS - _WORDS_OF_OUTAGES)]
    return Table(Spellings.of(words).hashes()).slots, len(_JOINING_WORDS.split())


@inline
def _stem(word: CodePoints) -> np.uint64:
    """A hash that an English word shares with its regular forms: charge, charges, charged, charging."""
    end = len(word)
    if end > 6 and word[end - 3] == ord("i") and word[end - 2] == ord("n") and word[end - 1] == ord("g"):
        end -= 3
    elif end > 5 and word[end - 2] == ord("e") and word[end - 1] == ord("d"):
        end -= 2
    elif end > 3 and word[end - 2] != ord("s") and word[end - 1] == ord("s"):
        end -= 1
    if end > 5 and word[end - 1] == ord("e"):
        end -= 1
    state = SEED
    for at in range(end):
        state = hashed(state, word[at])
    return state


@kernel
def _terms(tokens: Tokens, stop_words: Hashes, joining: int) -> tuple[Ints, Hashes, Ints, Ints]:
    """Each term's text, hash, and first and last token. A term has at least one content word."""
    size = 2 * len(tokens.kinds)
    owners, terms = np.empty(size, np.int32), np.empty(size, np.uint64)
    firsts, lasts = np.empty(size, np.int32), np.empty(size, np.int32)
    count = 0
    for text in range(len(tokens.bounds) - 1):
        before, last_word = _JOINING, SEED
        for at in range(tokens.bounds[text], tokens.bounds[text + 1]):
            letters = tokens.spellings.letters[tokens.spellings.bounds[at] : tokens.spellings.bounds[at + 1]]
            kind, word, row = tokens.kinds[at], _stem(letters), find_row(stop_words, tokens.hashes[at])
            if (kind != WORD and kind != NUMBER and kind != CHARACTER) or 0 <= row < joining:
                role = _JOINING
            elif kind == CHARACTER or (row == MISSING and len(letters) >= _SHORTEST_WORD):
                role = _CONTENT
            else:
                role = _STOP
            if role == _CONTENT and kind != CHARACTER:
                owners[count], terms[count], firsts[count], lasts[count] = text, word & ~PLACE_MASK, at, at
                count += 1
            if min(before, role) > _JOINING and max(before, role) == _CONTENT:
                pair = paired(last_word, word) & ~PLACE_MASK
                owners[count], terms[count], firsts[count], lasts[count] = text, pair, at - 1, at
                count += 1
            before, last_word = role, word
    return owners[:count], terms[:count], firsts[:count], lasts[:count]


@kernel
def _shingles(tokens: Tokens) -> tuple[Longs, Hashes]:
    """Each text's number of shingles, and all of them. A short text is one. Only words count."""
    counts = np.zeros(len(tokens.bounds) - 1, np.int64)
    shingles, words = np.empty(len(tokens.kinds) + len(counts), np.uint64), np.empty_like(tokens.hashes)
    total = 0
    for text in range(len(counts)):
        length = 0
        for at in range(tokens.bounds[text], tokens.bounds[text + 1]):
            if tokens.kinds[at] <= CHARACTER and tokens.hashes[at] != _RETWEET:
                words[length] = tokens.hashes[at]
                length += 1
        counts[text] = max(1, length - _SHINGLE_WORDS + 1)
        for first in range(counts[text]):
            state = SEED
            for at in range(first, min(first + _SHINGLE_WORDS, length)):
                state = paired(state, words[at])
            shingles[total] = state
            total += 1
    return counts, shingles[:total]


@kernel
def _originals(counts: Longs, shingles: Hashes) -> Bools:
    """A text is a copy if most of its shingles are in earlier texts (after Broder 1997)."""
    firsts, original, start = first_places(shingles), np.empty(len(counts), np.bool_), 0
    for text, count in enumerate(counts):
        seen = 0
        for at in range(start, start + count):
            seen += firsts[at] < start
        original[text] = seen < _COPIED_SHARE * count
        start += count
    return original
