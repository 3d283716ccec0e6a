"""Matrices as small integers, with a scale for each row. A weight is its integer over its row's scale."""

import numpy as np
from numpy.typing import NDArray

from moodwire.numerics.kernels import Bytes, Floats

SignedBytes = NDArray[np.int8]

# Four bits hold the odd numbers from -15 to 15. The largest stands for this many standard deviations, which
# gives the least squared error on normal values (Max 1960).
_FOUR_BIT_RANGE = 2.51
_TINY = 1e-12
_PAIRS = np.array([(2 * (byte & 15) - 15, 2 * (byte >> 4) - 15) for byte in range(256)], np.int8)


def to_bytes(matrix: Floats, largest: int = 127) -> tuple[SignedBytes, Floats]:
    scales = largest / np.maximum(np.abs(matrix).max(axis=1), _TINY)
    return np.rint(matrix * scales[:, None]).astype(np.int8), scales.astype(np.float32)


def to_four_bits(matrix: Floats) -> tuple[Bytes, Floats]:
    """Two weights in each byte. Each row is clipped where that loses least."""
    deviations = np.maximum(np.sqrt(np.mean(matrix**2, axis=1, keepdims=True)), _TINY)

    def levels(scales: Floats) -> Floats:
        return np.asarray(np.clip(np.rint((matrix * scales + 15) / 2), 0, 15))

    candidates = [15 / (_FOUR_BIT_RANGE * stretch * deviations) for stretch in (0.9, 1, 1.15, 1.3, 1.6, 2, 3)]
    errors = [(((2 * levels(scales) - 15) / scales - matrix) ** 2).sum(axis=1) for scales in candidates]
    best = np.stack(candidates)[np.argmin(errors, axis=0), np.arange(len(matrix))]
    codes = levels(best).astype(np.uint8)
    return (codes[:, ::2] | codes[:, 1::2] << 4).astype(np.uint8), best[:, 0].astype(np.float32)


def unpacked(four_bits: Bytes) -> SignedBytes:
    """The integers of `to_four_bits`, a byte each.

    >>> unpacked(np.array([[0xF0, 0x78]], np.uint8)).tolist()
    [[-15, 15, 1, -1]]
    """
    return _PAIRS.view(np.int16).ravel()[four_bits].view(np.int8)
