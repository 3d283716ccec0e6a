"""The partition of each key, as Java's clients choose it (MurmurHash2), for a batch at a time."""

from collections.abc import Sequence

import numpy as np

from moodwire.numerics.kernels import Bytes, Longs, kernel

_SEED = 0x9747B28C
_MIX = 0x5BD1E995
_WORD = 0xFFFFFFFF


def lengths_of(column: Sequence[bytes | None]) -> Longs:
    """The length of each item, and 0 for None."""
    return np.fromiter([len(item) if item else 0 for item in column], np.int64, len(column))


def partitions_for(keys: Sequence[bytes | None], lengths: Longs, partitions: int, keyless: int) -> Longs:
    """Each key's partition. Messages with no key go to the partition `keyless`."""
    joined = np.frombuffer(b"".join(filter(None, keys)), np.uint8)
    chosen = (_murmur2(joined, lengths) & 0x7FFFFFFF) % partitions
    if not lengths.all():
        chosen[[key is None for key in keys]] = keyless
    return chosen


@kernel
def _murmur2(joined: Bytes, lengths: Longs) -> Longs:
    hashes = np.empty(len(lengths), np.int64)
    start = 0
    for place, length in enumerate(lengths):
        state = _SEED ^ length
        for at in range(start, start + length, 4):
            width = min(4, start + length - at)
            word = 0
            for byte in range(width):
                word |= int(joined[at + byte]) << (8 * byte)
            if width == 4:
                word = word * _MIX & _WORD
                word = (word ^ word >> 24) * _MIX & _WORD
                state = (state * _MIX & _WORD) ^ word
            else:
                state = (state ^ word) * _MIX & _WORD
        state = (state ^ state >> 13) * _MIX & _WORD
        hashes[place] = state ^ state >> 15
        start += length
    return hashes
