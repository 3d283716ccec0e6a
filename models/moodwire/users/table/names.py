"""Numbers for names, so that everything else can be an array indexed by user."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from moodwire.messages.fields import user_name
from moodwire.numerics.kernels import Hashes, Ints, Longs
from moodwire.numerics.record_index import RecordIndex, grown

NOBODY = 0
"""The number and the hash of the empty name, which stands where a row names no one."""

_HASH_OF_NOTHING = np.uint64(xxh3_64_intdigest(b""))
_NAMES_AT_A_TIME = 100_000


def hashes_of(texts: Sequence[str]) -> Hashes:
    """Hashes that are the same in every process. Stored tables depend on them."""
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
    return hashes ^ _HASH_OF_NOTHING


def user_names(given: list[str]) -> list[str]:
    """The `user_name` of each. Where that plainly changes none, as is usual, it is the same list."""
    joined = "\0" + "\0".join(given)
    if (
        "\0@" not in joined
        and unicodedata.is_normalized("NFC", joined)
        and list(map(str.strip, given)) == given
    ):
        return given
    return list(map(user_name, given))


def in_chunks(numbers: NDArray[Any], size: int = _NAMES_AT_A_TIME) -> list[NDArray[Any]]:
    """Slices of an array, for work that makes a Python object of each item."""
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


class NameIndex:
    """Numbers follow arrival, so no result may depend on them; `hashes` gives an order that does not."""

    def __init__(self) -> None:
        self.texts = [""]
        self.hashes: Hashes = np.zeros(1, np.uint64)
        self.sizes: Ints = np.zeros(1, np.int32)
        """The bytes of memory that each text takes."""
        self.total_size = 0
        self._index = RecordIndex(np.dtype([("key", np.uint64)]))

    def __len__(self) -> int:
        return self._index.count

    @property
    def capacity(self) -> int:
        """The length of an array that is indexed by these numbers. It grows in steps."""
        return len(self.hashes)

    def texts_of(self, numbers: Ints | Longs) -> list[str]:
        return list(map(self.texts.__getitem__, numbers.tolist()))

    def find(self, texts: Sequence[str]) -> Ints:
        """The number of each name, or `NOBODY`."""
        return self._index.find(hashes_of(texts))

    def intern(self, texts: Sequence[str], hashes: Hashes) -> tuple[Ints, Ints]:
        """The number of each name, and the numbers that are new. Only the new names' texts are read."""
        numbers, places = self._index.place(hashes)
        self.texts += [""] * (len(self._index.records) - len(self.texts))
        if len(self.texts) > self.capacity:
            self.hashes = grown(self.hashes, len(self.texts) * 9 // 8)
            self.sizes = grown(self.sizes, self.capacity)
        new, new_texts = numbers[places], list(map(texts.__getitem__, places.tolist()))
        for number, text in zip(new.tolist(), new_texts, strict=True):
            self.texts[number] = text
        self.hashes[new], self.sizes[new] = hashes[places], list(map(str.__sizeof__, new_texts))
        self.total_size += int(self.sizes[new].sum())
        return numbers, new

    def release(self, numbers: Ints) -> None:
        """Forget these names, and let later ones have their numbers."""
        self._index.remove(numbers)
        self.total_size -= int(self.sizes[numbers].sum())
        self.hashes[numbers], self.sizes[numbers] = NOBODY, 0
        for number in numbers.tolist():
            self.texts[number] = ""

    def differing_in_case(self, numbers: Longs) -> list[tuple[str, str]]:
        """The pairs among these names that differ only in letter case."""
        hashes = np.concatenate([self.hashes[:0], *map(self._folded_hashes, in_chunks(numbers))])
        order = np.argsort(hashes)
        repeats = np.flatnonzero(np.diff(hashes[order]) == 0)
        firsts, seconds = (self.texts_of(numbers[order[repeats + step]]) for step in (0, 1))
        return sorted((min(pair), max(pair)) for pair in zip(firsts, seconds, strict=True))

    def _folded_hashes(self, numbers: Longs) -> Hashes:
        joined = "".join(texts := self.texts_of(numbers))
        return (
            self.hashes[numbers] if joined == joined.casefold() else hashes_of(list(map(str.casefold, texts)))
        )
