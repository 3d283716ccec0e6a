"""Bringing rows of format 1, which Moodwire 0.2 stored, up to date.

Format 1 allowed times in the future, and kept each user's name exactly as it was given. Times are corrected
as a segment is read. Names are corrected later, in the table, because the deletions and erasures of format 1
match only the old spelling and must be applied first.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from moodwire.ingest.reading import TICK
from moodwire.ingest.versions import DELETION
from moodwire.messages.fields import hashed_id
from moodwire.messages.links import LINK_TYPES
from moodwire.numerics.kernels import Hashes, Ints
from moodwire.users.table.events import (
    CLOCK_TOLERANCE,
    FAST_CLOCK,
    LABEL_KEYS,
    LINK_KEYS,
    OLD_ERASURE,
    ROW,
    EventKind,
    Rows,
    subjects_in,
)
from moodwire.users.table.names import hashes_of

FIRST_ROW = np.dtype(
    [
        ("key", "<u8"),
        ("time", "<f8"),
        ("source", "<i4"),
        ("target", "<i4"),
        ("model_time", "<u4"),
        ("score", "<i2"),
        ("kind", "u1"),
        ("tiebreak", "u1"),
    ]
)


def upgraded_rows(old: Rows, written_at: float) -> Rows:
    """Rows of format 1 as rows of today. Times after the segment was written move back, in their order."""
    rows = np.zeros(len(old), ROW)
    for field in FIRST_ROW.names or ():
        rows[field] = old[field]
    rows["tiebreak"][rows["kind"] > EventKind.LABEL] = DELETION
    rows["flags"] = FAST_CLOCK * (rows["time"] > written_at + CLOCK_TOLERANCE)
    rows["flags"][rows["kind"] == EventKind.ERASURE] = OLD_ERASURE
    ahead = rows["time"] > written_at
    _, steps_back = np.unique(-rows["time"][ahead], return_inverse=True)
    rows["time"][ahead] = written_at - TICK * steps_back
    return rows


def old_spellings(names: Sequence[str]) -> list[Hashes]:
    """The hashes under which format 1 is likely to have recorded an erasure of each of these users."""
    decomposed = [unicodedata.normalize("NFD", name) for name in names]
    return [hashes_of([mark + name for name in form]) for mark in ("", "@") for form in (names, decomposed)]


def renamed_rows(old: Rows, new_numbers: Ints, texts: Sequence[str]) -> Rows:
    """Posts, links and labels with their users renamed. A link that now leads to its source is left out.

    A link or label with no id is identified by its names, so its key changes with them.
    """
    rows, is_link = old.copy(), old["kind"] <= EventKind.MENTION
    rows["source"] = new_numbers[old["source"]]
    rows["target"][is_link] = new_numbers[old["target"][is_link]]
    others = np.flatnonzero(old["kind"] != EventKind.POST)
    without_id = others[old["key"][others] == _keys_without_id(old[others], texts)]
    rows["key"][without_id] = _keys_without_id(rows[without_id], texts)
    return rows.compress(~is_link | (rows["source"] != rows["target"]))


def _keys_without_id(rows: Rows, texts: Sequence[str]) -> Hashes:
    ids = [
        hashed_id((texts[source], *subjects_in(texts[target])))
        if kind == EventKind.LABEL
        else hashed_id((texts[source], texts[target], LINK_TYPES[kind - EventKind.FOLLOW]))
        for source, target, kind in rows[["source", "target", "kind"]].tolist()
    ]
    return np.asarray(hashes_of(ids) ^ np.where(rows["kind"] == EventKind.LABEL, LABEL_KEYS, LINK_KEYS))
