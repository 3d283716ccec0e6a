"""Numbers for names, so that everything else can be an array indexed by user."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from moodwire.numerics.kernels import Hashes, Ints
from moodwire.numerics.record_index import Index, grown

NOBODY = 0
"""The number and the hash of the empty name, which stands where a row names no one."""

_HASH_OF_NOTHING = np.uint64(xxh3_64_intdigest(b""))


def hashes_of(texts: Sequence[str]) -> Hashes:
    """Hashes that are the same in every process. Stored tables depend on them."""
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
    return hashes ^ _HASH_OF_NOTHING


class Names:
    """Numbers follow arrival, so no result may depend on them; `hashes` gives an order that does not."""

    def __init__(self) -> None:
        self.texts = [""]
        self.hashes: Hashes = np.zeros(1, np.uint64)
        self._index = Index(np.dtype([("key", np.uint64)]))

    @property
    def capacity(self) -> int:
        """The length of an array that is indexed by these numbers. It grows in steps."""
        return len(self.hashes)

    def find(self, texts: Sequence[str]) -> Ints:
        """The number of each name, or `NOBODY`."""
        return self._index.find(hashes_of(texts))

    def intern(self, texts: Sequence[str], hashes: Hashes | None = None) -> Ints:
        """The number of each name, new or known. Given their hashes, it looks only at the new ones."""
        hashes = hashes_of(texts) if hashes is None else hashes
        numbers, new = self._index.place(hashes)
        self.texts += [""] * (len(self._index.records) - len(self.texts))
        if len(self.texts) > self.capacity:
            self.hashes = grown(self.hashes, len(self.texts) * 9 // 8)
        self.hashes[numbers[new]] = hashes[new]
        for number, place in zip(numbers[new].tolist(), new.tolist(), strict=True):
            self.texts[number] = texts[place]
        return numbers

    def release(self, numbers: Ints) -> None:
        """Forget these names, and let later ones have their numbers."""
        self._index.remove(numbers)
        self.hashes[numbers] = NOBODY
        for number in numbers.tolist():
            self.texts[number] = ""
