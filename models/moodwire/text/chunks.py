"""Cutting a batch of texts into runs that are quick to read at once."""

from collections.abc import Iterator, Sequence

import numpy as np

# The working arrays of this much text stay in the processor's cache, and bound the memory of any batch.
_CHUNK_CHARACTERS = 150_000
_CHARACTERS_PER_RESULT = 20


def chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """The texts in runs that are quick to read at once. There is always at least one run."""
    if sum(map(len, texts)) + _CHARACTERS_PER_RESULT * len(texts) <= _CHUNK_CHARACTERS:
        yield texts
        return
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + _CHARACTERS_PER_RESULT
    cuts = np.flatnonzero(np.diff(sizes.cumsum() // _CHUNK_CHARACTERS)) + 1
    for start, end in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        yield texts[start:end]
