"""What workers that share the subjects must know of the posts that only the others hold.

Two things depend on all posts: which subjects are within the limit on their number, and how many users
there are.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Hashes

STANDING = np.dtype([("hash", "<u8"), ("authors", "<i4"), ("posts", "<i4"), ("labelled", "?")])
"""What a subject is ranked by."""
Standings = NDArray[Any]

SAMPLE_SIZE = 4096
_SAMPLE = np.dtype("<u4")


class PartitionSummary(msgspec.Struct, frozen=True):
    subject_count: int
    """The partition's subjects, without those that the settings name."""
    standings: bytes
    """Those of its highest subjects."""
    unlinked_users: bytes
    """A `sample_of` the users without links that its owner knows."""
    stored_posts: int

    def __post_init__(self) -> None:
        if len(self.standings) % STANDING.itemsize or len(self.unlinked_users) % _SAMPLE.itemsize:
            raise ValueError("the summary is damaged")


def sample_of(hashes: Hashes) -> bytes:
    """The first 32 bits of the lowest hashes. Samples of overlapping sets give that of their union."""
    lowest = np.partition(hashes, SAMPLE_SIZE)[:SAMPLE_SIZE] if len(hashes) > SAMPLE_SIZE else hashes
    return np.sort(lowest >> 32).astype(_SAMPLE).tobytes()


def distinct_count(samples: Sequence[bytes]) -> int:
    """How many distinct hashes the sampled sets have, however those were divided among the sets.

    This is exact below `SAMPLE_SIZE`. Beyond that it is the estimate from the k minimum values (Beyer,
    Haas, Reinwald, Sismanis and Gemulla 2007), whose standard error is 1.6%.
    """
    sets = [np.frombuffer(sample, _SAMPLE) for sample in samples]
    # Two users in one set may have the same 32 bits, so a repeat is told apart by its place in its run.
    repeats = [np.arange(len(each)) - each.searchsorted(each) for each in sets]
    union = np.unique(np.concatenate(sets).astype(np.int64) * SAMPLE_SIZE + np.concatenate(repeats))
    if len(union) < SAMPLE_SIZE:
        return len(union)
    return round((SAMPLE_SIZE - 1) * 2**32 / (int(union[SAMPLE_SIZE - 1]) // SAMPLE_SIZE + 1))
