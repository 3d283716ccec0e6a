"""Reading links a column at a time. Reading them one by one is the judge."""

import json
import random

import pytest

from moodwire.ingest.reading import Reader
from moodwire.messages.batch import Batch
from moodwire.messages.links import LINK_TYPES, Link
from moodwire.users.table import links
from moodwire.users.table.events import link_events
from moodwire.users.table.names import user_names

MISSING = object()
NAMES = ["ada", "bob", "cy@example.org", "Zo\u00e9"]
ODD_NAMES = [
    "@ada",
    " bob\n",
    "Zoe\u0308",
    "\u0301a",
    "@",
    " ",
    "a\0@b",
    7,
    -7,
    2**64,
    "",
    "x" * 1025,
    None,
    MISSING,
]
ODD_VALUES = {
    "id": ["", 0, 5, -5, 2**63, 2**64, "x" * 1025, 1.5, None],
    "source": ODD_NAMES,
    "target": ODD_NAMES,
    "type": ["Follow", "retweet", "poke", None, MISSING],
    "time": [5, 1.7e12, 4e9, "2023-01-02T09:00:00+01:00", "1700000000", "noon", -1e300, None],
    "updated": [6, 4e9, "noon", None],
    "deleted": [True, False, None],
    "user": ["ada", 2**64, None],
    "unknown": [[1], "x" * 2**20],
}
ODD_MESSAGES = [None, b"", b"{", b"[" * 5000, b"\xff", b'{"user": "ada", "deleted": true}']


def message(rng, number, has_id):
    if rng.random() < 0.02:
        return rng.choice(ODD_MESSAGES)
    link = {"source": rng.choice(NAMES), "target": rng.choice(NAMES), "type": rng.choice(LINK_TYPES)}
    link["id"] = f"id{number}" if has_id else MISSING
    link |= {field: rng.choice(values) for field, values in ODD_VALUES.items() if rng.random() < 0.03}
    return json.dumps({field: value for field, value in link.items() if value is not MISSING}).encode()


def rows_of(parts, tiebreaks):
    return sorted(
        (key, time, part.names[source], part.names[target], part.hashes[source], tiebreak * tiebreaks, *rest)
        for part in parts
        for key, time, source, target, tiebreak, *rest in part.rows.tolist()
    )


@pytest.mark.parametrize("has_id", [True, False])
def test_gives_what_reading_one_by_one_gives(monkeypatch, has_id):
    monkeypatch.setattr(links, "_LINKS_AT_A_TIME", 20)
    rng, count = random.Random(0), 4000
    values = [message(rng, number, has_id) for number in range(count)]
    batch = Batch(values, [b"key"] * count, [1.75e9 + number for number in range(count)])
    entries, refusals = Reader(Link)(batch)
    found = links.read_links(batch)
    assert rows_of(found.events, has_id) == rows_of([link_events(entries)], has_id)
    assert found.refusals == refusals
    assert [each.id for each in found.others if each.deleted] == [each.id for each in entries if each.deleted]
    assert 100 < len(refusals) < len(found.others) < count / 4


def test_a_name_is_put_right_wherever_it_stands():
    for name, right in {"@a": "a", "a\x1f": "a", "e\u0301": "\u00e9"}.items():
        assert user_names([name, "b"]) == user_names(["b", name])[::-1] == [right, "b"]
