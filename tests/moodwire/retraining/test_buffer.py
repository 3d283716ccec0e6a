import json
from random import Random

import msgspec
import pytest

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Reader, from_python
from moodwire.ingest.versions import latest
from moodwire.messages.batch import Batch
from moodwire.messages.labels import Label, PostLabel
from moodwire.messages.links import Link
from moodwire.messages.posts import Post
from moodwire.posts.examples import current_labels
from moodwire.retraining import buffer as limits
from moodwire.retraining.buffer import Buffer, LoggedRow
from moodwire.retraining.rows import (
    NO_TIEBREAK,
    Row,
    erasure_rows,
    label_entries,
    label_rows,
    pack,
    sample_rows,
    unpack,
)


def rows_of(*labels, at=1.0):
    entries, refusals = Reader(Label)(
        Batch([json.dumps(each).encode() for each in labels], [None] * len(labels), [at] * len(labels))
    )
    assert not refusals
    return [row for entry in entries for row in label_rows(entry, at)]


def erasure(user, at):
    [entry] = from_python(Link, [{"user": user, "deleted": True, "time": at}])
    return erasure_rows(entry)


def filled(rows, most=100, written=1e10):
    buffer = Buffer(most, most)
    for offset, row in enumerate(rows):
        buffer.add([LoggedRow(pack(row), offset, written, unpack(pack(row)))])
    return buffer


def said(buffer):
    return sorted(
        (entry.record.text, entry.record.sentiment)
        for entry in label_entries(buffer.rows("posts"), PostLabel)
    )


def label(id, sentiment="positive", **more):
    return {"id": id, "text": id, "sentiment": sentiment, **more}


def test_a_repeat_counts_once_and_is_no_news_but_a_correction_is():
    rows = rows_of(label("a"), label("b")) + rows_of(label("a"), label("b", "negative"), at=2.0)
    buffer = filled(rows)
    assert said(buffer) == [("a", "positive"), ("b", "negative")]
    assert (buffer.changes("posts", 0), buffer.changes("posts", 2)) == (2, 1)
    assert buffer.stale == set(map(pack, rows[:2]))


def test_a_deleted_label_post_or_user_is_gone_whichever_comes_first():
    html = {"text": "<b>d</b>", "format": "html"}
    rows = rows_of(label("a"), label("b"), label("c", user=7), html | {"sentiment": "neutral"}, label("kept"))
    rows += rows_of(
        {"id": "q", "answer": "Yes", "sentiment": "neutral", "user": "7"},
        {"user": "7", "sentiment": "positive"},
    )
    posts = from_python(
        Post, [{"id": "b", "text": "b", "time": 1}, {"text": "e", "user": 7, "time": 1}, html]
    )
    rows += sample_rows(posts[:2])
    gone = [*rows_of({"id": "a", "deleted": True}, at=2.0), *erasure("7", 2.0)]
    gone += [
        Row.of("deleted posts", each)
        for each in from_python(Post, [{"id": post.id, "deleted": True} for post in posts[::2]])
    ]
    assert dict(filled(rows).sizes) == {"posts": 5, "qa": 1, "sample": 2}
    for buffer in (filled(rows + gone), filled(gone + rows)):
        assert (said(buffer), buffer.rows("qa"), buffer.rows("sample")) == ([("kept", "positive")], [], [])
    assert filled(rows + gone).changes("posts", len(rows)) == 4


@pytest.mark.parametrize("seed", range(20))
def test_in_any_order_it_holds_what_a_file_of_the_same_labels_would(seed):
    draw = Random(seed)
    labels = [
        label(
            draw.choice("abc"),
            draw.choice(["positive", "negative"]),
            annotator=draw.choice([None, "x", "y"]),
            time=time,
            deleted=draw.random() < 0.25,
        )
        for time in range(1, 25)
    ]
    from_file = current_labels(from_python(Label, labels))
    expected = sorted((each.text, each.sentiment) for ours in from_file.values() for each in ours)
    rows = rows_of(*labels, at=100.0) * 2
    draw.shuffle(rows)
    buffer = filled(rows)
    assert said(buffer) == expected
    assert said(filled(row for row in rows if pack(row) not in buffer.stale)) == expected


def test_the_oldest_go_past_either_limit(monkeypatch):
    rows = rows_of(*map(label, "abcde"))
    buffer = filled(rows, most=3)
    assert ([text for text, _ in said(buffer)], buffer.evicted["posts"]) == (["c", "d", "e"], 2)
    assert buffer.stale == set(map(pack, rows[:2]))
    monkeypatch.setattr(limits, "MOST_BYTES", 2 * len(rows[0].content))
    assert len(said(filled(rows))) == 2


def test_a_row_of_a_later_format_is_refused_and_junk_is_told_from_it():
    with pytest.raises(MoodwireError, match="newer Moodwire"):
        unpack(msgspec.msgpack.encode([2, {"laid out": "otherwise"}]))
    for junk in (b"{}", b"\x90", b"\x91\x01", b""):
        with pytest.raises(msgspec.DecodeError):
            unpack(junk)


def test_of_two_labels_with_one_time_the_buffer_and_a_file_pick_the_same():
    for text in "abcdefgh":
        rivals = [label(text, sentiment, time=1) for sentiment in ("positive", "negative")]
        [winner] = latest(from_python(PostLabel, rivals))
        for order in (rivals, rivals[::-1]):
            assert said(filled(rows_of(*order))) == [(text, winner.record.sentiment)]


@pytest.mark.parametrize("written", [10.0, 1e10], ids=["at once", "from a backlog"])
def test_a_row_that_an_older_release_stored_with_a_fast_clock_can_be_deleted_and_erased(written):
    [new] = rows_of(label("a", user="ada"), at=3600.0)
    old = msgspec.structs.replace(new, tiebreak=NO_TIEBREAK)
    sampled = msgspec.structs.replace(old, section="sample", content=b"a")
    deletion = rows_of({"id": "a", "deleted": True}, at=5.0)
    for gone in (deletion, erasure("@ada", 5.0)):
        buffer = filled([old, sampled, *gone], written=written)
        assert (buffer.rows("posts"), buffer.rows("sample")) == ([], [])
    assert filled([*erasure("ada", 5.0), old], written=written).rows("posts") == []
    # A post may be labelled anew after its label was deleted, and a user may come back after an erasure.
    assert filled([*deletion, old], written=written).rows("posts") == [old]
    assert filled([*erasure("ada", 5.0), new]).rows("posts") == [new]


def test_one_user_cannot_push_the_others_out_of_the_sample():
    users = [f"u{row}" for row in range(40)] + ["bot"] * 500
    posts = from_python(
        Post, [{"id": row, "user": user, "text": f"{user} {row}"} for row, user in enumerate(users)]
    )
    texts = [row.content.decode() for row in filled(sample_rows(posts), most=100).rows("sample")]
    assert texts == [f"{users[row]} {row}" for row in [*range(40), *range(490, 540)]]


def test_every_erasure_is_noticed_also_a_second_one_of_the_same_user():
    rows = [*erasure("ada", 1.0), *rows_of(label("a", user="ada"), at=2.0)]
    assert (filled(rows).last_erasure, said(filled(rows))) == (1, [("a", "positive")])
    buffer = filled(rows + erasure("ada", 3.0))
    assert (buffer.last_erasure, said(buffer)) == (4, [])
