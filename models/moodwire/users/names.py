"""Numbers for names, so that everything else can be an array indexed by user."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from moodwire.kernels import Hashes, Ints, Longs

NOBODY = 0
"""The number of the empty name, which stands where a row names no one."""


def hashes_of(texts: Sequence[str]) -> Hashes:
    """Hashes that are the same in every process. Stored tables depend on them."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array, with zeros added if it is shorter than `length`."""
    if len(array) >= length:
        return array
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Names:
    """Numbers follow arrival, so no result may depend on them; `hashes` gives an order that does not."""

    def __init__(self) -> None:
        self.texts = [""]
        self.numbers = {"": NOBODY}
        self.hashes: Hashes = np.zeros(1, np.uint64)
        self._released: list[int] = []

    @property
    def capacity(self) -> int:
        """The length of an array that is indexed by these numbers. It grows in steps."""
        return len(self.hashes)

    def intern(self, texts: Sequence[str]) -> Ints:
        """The number of each of these distinct names, new or known."""
        numbers = np.fromiter(map(self.numbers.get, texts, repeat(-1)), np.int32, len(texts))
        places = np.flatnonzero(numbers < 0)
        new = [texts[place] for place in places.tolist()]
        numbers[places] = [self._enter(text) for text in new]
        if len(self.texts) > self.capacity:
            self.hashes = grown(self.hashes, len(self.texts) * 9 // 8)
        self.hashes[numbers[places]] = hashes_of(new)
        return numbers

    def release(self, numbers: Longs) -> None:
        """Forget these names, and let later ones have their numbers."""
        for number in numbers.tolist():
            del self.numbers[self.texts[number]]
            self.texts[number] = ""
            self._released.append(number)
        self.hashes[numbers] = 0

    def _enter(self, text: str) -> int:
        if self._released:
            number = self._released.pop()
            self.texts[number] = text
        else:
            number = len(self.texts)
            self.texts.append(text)
        self.numbers[text] = number
        return number
