"""Recognising a text without storing it: which texts a model was trained on, and which are held out."""

import re
from collections.abc import Iterable

import numpy as np
from xxhash import xxh3_64_intdigest

from moodwire.numerics.kernels import Bools, Hashes
from moodwire.storage import Stored

TRAINED_TEXTS = "trained.texts"
"""The array in which a stored model keeps the fingerprints of its labelled texts."""

_INCIDENTAL = re.compile(r"https?://\S*|@\w+:?|^rt ")
_ONE_IN = 5


def fingerprints(texts: Iterable[str]) -> Hashes:
    """Equal for texts that differ only in case, spaces, links and handles. Stored models depend on it.

    >>> len(set(fingerprints(["So good", "RT @ada: so  good https://example.com/a"])))
    1
    """
    plain = ("".join(_INCIDENTAL.sub("", text.casefold()).split()) for text in texts)
    return np.array([xxh3_64_intdigest(text.encode(errors="surrogatepass")) for text in plain], np.uint64)


def held_out(prints: Hashes) -> Bools:
    """The fifth of all texts that retraining never learns from."""
    return np.asarray(prints % np.uint64(_ONE_IN) == 0)


def trained_on(model: Stored, prints: Hashes) -> Bools:
    return np.isin(prints, model.arrays.get(TRAINED_TEXTS, np.zeros(0, np.uint64)))
