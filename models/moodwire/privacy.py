"""Keeping one person's words out of what a model shows and stores.

A surname or a diagnosis that one user writes a hundred times is as common as a real topic. So words are
counted by their distinct authors, and those with too few are blanked out before anything is learned.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from moodwire.ingest.reading import Entry
from moodwire.messages.posts import Post
from moodwire.numerics.kernels import Bools, Longs
from moodwire.text.fingerprints import fingerprints
from moodwire.text.tokens import Tokens, tokenize

FEWEST_AUTHORS = 5

_NOBODY = ""


def shared_words_of_posts(texts: Sequence[str], users: Sequence[str | None]) -> list[str]:
    """The posts, with spaces in place of every word that has fewer than five authors.

    Posts that name no user may all be one person's, so together they count as one author. If most of the
    posts name none, there are no authors to count, and each distinct text counts as one.

    >>> texts = [f"flight {number} is late" for number in range(5)] + ["Okafor is late"] * 5
    >>> shared_words_of_posts(texts, [*"abcde", *"aaaaa"])[::5]
    ['flight   is late', '       is late']
    """
    if 2 * sum(map(bool, users)) > len(users):
        users = [user or _NOBODY for user in users]
    return _blanked(texts, _author_numbers(texts, users), None)


def learnable_texts(posts: Sequence[Entry[Post]]) -> list[str]:
    """The texts of a file's posts. If any names its user, they keep only the words of five authors."""
    texts, users = [(post.record and post.record.text) or "" for post in posts], [post.user for post in posts]
    return shared_words_of_posts(texts, users) if any(users) else texts


def shared_words_of_labels(
    texts: Sequence[str], users: Sequence[str | None], is_public: Callable[[Tokens], Bools] | None = None
) -> list[str]:
    """The same for labelled texts, where the words that `is_public` picks always stay.

    A team often writes labelled texts itself, so each distinct text that names no user counts as an author.
    """
    return _blanked(texts, _author_numbers(texts, users), is_public)


def _author_numbers(texts: Sequence[str], users: Sequence[str | None]) -> Longs:
    anonymous = iter(fingerprints(text for text, user in zip(texts, users, strict=True) if user is None))
    numbers: dict[object, int] = {}
    authors = (next(anonymous) if user is None else user for user in users)
    return np.array([numbers.setdefault(author, len(numbers)) for author in authors], np.int64)


def _blanked(texts: Sequence[str], authors: Longs, is_public: Callable[[Tokens], Bools] | None) -> list[str]:
    """Lengths do not change, so spans into the texts stay valid."""
    tokens = tokenize(texts)
    text_of = tokens.texts()
    words, word_of = np.unique(tokens.hashes, return_inverse=True)
    word_author_pairs = np.unique(word_of.astype(np.int64) * len(texts) + authors[text_of])
    author_counts = np.bincount(word_author_pairs // max(len(texts), 1), minlength=len(words))
    rare = author_counts[word_of] < FEWEST_AUTHORS
    if is_public:
        rare &= ~is_public(tokens)
    blanked = list(texts)
    spans = zip(*(column[rare].tolist() for column in (text_of, tokens.starts, tokens.ends)), strict=True)
    for row, in_text in groupby(spans, key=itemgetter(0)):
        characters = list(texts[row])
        for _, start, end in in_text:
            characters[start:end] = " " * (end - start)
        blanked[row] = "".join(characters)
    return blanked
