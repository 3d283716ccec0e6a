import random

import numpy as np
import pytest

from moodwire.ingest.reading import from_python
from moodwire.ingest.version_table import VersionTable, entry_rows, id_keys
from moodwire.ingest.versions import latest, precedence
from moodwire.messages.posts import Post

NOW, WINDOW = 1.7e9, 30 * 86_400


def history(seed):
    """Versions of a few ids, with ties, deletions and repeats, in any order."""
    draw = random.Random(seed)
    records = [
        {"id": f"p{draw.randrange(12)}", "time": 1e9 + draw.randrange(4), "text": draw.choice("abc")}
        | ({"deleted": True} if draw.random() < 0.15 else {})
        for _ in range(80)
    ]
    return from_python(Post, records)


def rows_of(*records):
    return entry_rows(from_python(Post, records), NOW, WINDOW)


@pytest.mark.parametrize("seed", range(20))
def test_the_last_version_to_pass_is_the_one_that_the_rule_picks(seed):
    entries = history(seed)
    older = VersionTable(64, 1e6, WINDOW).add(entry_rows(entries, NOW, WINDOW), NOW)
    last = {entry.id: entry for entry, lost in zip(entries, older, strict=True) if not lost}
    assert older.any()
    assert {id: precedence(entry) for id, entry in last.items() if not entry.deleted} == {
        entry.id: precedence(entry) for entry in latest(entries)
    }


@pytest.mark.parametrize("seed", range(20))
def test_an_id_is_stale_when_its_last_result_is_older_whatever_order_the_log_has(seed):
    entries = history(seed)
    rows = entry_rows(entries, NOW, WINDOW)
    rows["position"] = np.arange(len(rows))
    table = VersionTable(64, 1e6, WINDOW)
    table.add(np.random.default_rng(seed).permutation(rows), NOW)
    last = {entry.id: entry for entry in entries}
    newest = {entry.id: entry for entry in sorted(entries, key=precedence)}
    wrong = [id for id in last if last[id].tiebreak != newest[id].tiebreak]
    assert wrong
    assert set(table.stale(id_keys(list(last)))["key"]) == set(id_keys(wrong))


def test_edits_and_deletions_outlast_any_number_of_other_posts():
    table = VersionTable(64, 1e6, WINDOW)
    original = {"text": "first", "time": 1e9}
    table.add(rows_of(*({"id": number, "deleted": True} for number in range(500))), NOW)
    table.add(rows_of({"id": "said", "text": "second", "time": 1e9, "updated": 1e9 + 600}), NOW)
    table.add(rows_of(original | {"id": "seen"}, {"id": "seen", "text": "second", "time": 1e9 + 1}), NOW)
    table.add(rows_of(*(original | {"id": f"other {number}"} for number in range(30_000))), NOW)
    assert table.add(rows_of(*(original | {"id": id} for id in ["said", "seen", *range(500)])), NOW).all()
    assert table.forgotten == 0


def test_what_does_not_fit_is_counted_unless_it_has_expired():
    table = VersionTable(64, 64 * 40, WINDOW)
    deletions = rows_of(*({"id": number, "deleted": True} for number in range(1000)))
    table.add(deletions[:500].copy(), NOW)
    assert table.forgotten == 500 - np.count_nonzero(table.get(deletions["key"])["key"]) > 0
    table.forgotten = 0
    table.add(deletions[500:].copy(), NOW + WINDOW)
    assert table.forgotten == 0
