"""What a field sees: hashed features, in bags whose weights add up by row."""

from itertools import count
from typing import NamedTuple

import numpy as np

from moodwire.numerics.hash_table import first_places
from moodwire.numerics.kernels import Bools, Bytes, Doubles, Floats, Hashes, Ints, Longs, inline, kernel
from moodwire.qa.chain import Codes
from moodwire.text.tokens import Spellings, grams, hash_of, spelled_hashes

# An odd multiplier, which carries small keys into the upper bits that a Table tells keys apart by.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_numbers = count()


class Template(NamedTuple):
    """A kind of feature. Its `scale` sets how freely its weights move under the one prior."""

    number: int
    salt: np.uint64
    scale: float


def template(name: str, scale: float = 1.0) -> Template:
    """Keys are mixed with the name, so stored models depend on it."""
    return Template(next(_numbers), hash_of(name), scale)


class Entries(NamedTuple):
    """Each occurrence of a feature. The first `filled[0]` places are in use."""

    templates: Bytes
    rows: Ints
    keys: Hashes
    values: Floats
    filled: Longs


class Bag(NamedTuple):
    """Features in `size` rows, of which each of the `positions` takes that amount of its source.

    So a question's features, or a word's letters, are added up once however many positions see them.
    """

    entries: Entries
    size: int
    positions: Ints
    sources: Ints
    amounts: Floats


class Observations(NamedTuple):
    links: Codes
    bags: tuple[Bag, Bag, Bag]


_LETTERS = template("letters")


@kernel
def room_for(most: int) -> Entries:
    rows, keys, values = np.empty(most, np.int32), np.empty(most, np.uint64), np.empty(most, np.float32)
    return Entries(np.empty(most, np.uint8), rows, keys, values, np.zeros(1, np.int64))


@inline
def put(entries: Entries, kind: Template, row: int, key: np.uint64 | float, amount: float) -> None:
    at = np.uint64(entries.filled[0])
    entries.templates[at], entries.rows[at], entries.values[at] = kind.number, row, kind.scale * amount
    entries.keys[at] = (np.uint64(key) ^ kind.salt) * _SCATTER
    entries.filled[0] += 1


@kernel
def shared_bag(entries: Entries, size: int, sources: Ints) -> Bag:
    """Every position takes the whole of its source's row."""
    positions, amounts = np.empty(len(sources), np.int32), np.empty(len(sources), np.float32)
    for position in range(len(sources)):
        positions[position], amounts[position] = position, 1
    return Bag(entries, size, positions, sources, amounts)


@kernel
def own_bag(entries: Entries, size: int) -> Bag:
    """The rows are the positions themselves."""
    return shared_bag(entries, size, np.arange(size).astype(np.int32))


@kernel
def letter_bag(spellings: Spellings, chosen: Bools, position_of: Ints, amount_of: Doubles) -> Bag:
    """The character n-grams of the chosen tokens, with a row for each distinct word.

    Words go by their spelling, since a stretched one has been given the hash of its plain form.
    """
    size = len(chosen)
    firsts, row_of = first_places(spelled_hashes(spellings)), np.full(size, -1, np.int32)
    positions, sources, amounts = (
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    examples, uses, rows = np.empty(size, np.int32), 0, 0
    for token, first in enumerate(firsts):
        if chosen[token]:
            if row_of[first] < 0:
                row_of[first], examples[rows], rows = rows, token, rows + 1
            positions[uses], sources[uses] = position_of[token], row_of[first]
            amounts[uses], uses = amount_of[position_of[token]], uses + 1
    bounds, keys = grams(spellings, examples[:rows])
    entries = room_for(len(keys))
    for row in range(rows):
        for gram in range(bounds[row], bounds[row + 1]):
            put(entries, _LETTERS, row, keys[gram], 1.0)
    return Bag(entries, rows, positions[:uses], sources[:uses], amounts[:uses])


def filled(entries: Entries) -> tuple[Bytes, Ints, Hashes, Floats]:
    """The columns, without the room that is left."""
    templates, rows, keys, values, [size] = entries
    return templates[:size], rows[:size], keys[:size], values[:size]
