import json
from random import Random

import msgspec
import pytest

from moodwire.errors import MoodwireError
from moodwire.ingest.reading import Reader, from_python
from moodwire.messages.batch import Batch
from moodwire.messages.labels import Label, PostLabel
from moodwire.messages.posts import Post
from moodwire.posts.examples import current_labels
from moodwire.retraining import buffer as limits
from moodwire.retraining.buffer import Buffer
from moodwire.retraining.rows import Row, erasure_row, label_entries, label_rows, pack, sample_rows, unpack


def rows_of(*labels, at=1.0):
    entries, refusals = Reader(Label)(
        Batch([json.dumps(each).encode() for each in labels], [None] * len(labels), [at] * len(labels))
    )
    assert not refusals
    return [row for entry in entries for row in label_rows(entry, at)]


def filled(rows, most=100):
    buffer = Buffer(most, most)
    for offset, row in enumerate(rows):
        buffer.add([(pack(row), offset, unpack(pack(row)))])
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
    assert (buffer.news("posts", 0), buffer.news("posts", 2)) == (2, 1)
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
    gone = [*rows_of({"id": "a", "deleted": True}, at=2.0), erasure_row("7", 2.0)]
    gone += [
        Row.of("deleted posts", each)
        for each in from_python(Post, [{"id": post.id, "deleted": True} for post in posts[::2]])
    ]
    assert dict(filled(rows).sizes) == {"posts": 5, "qa": 1, "sample": 2}
    for buffer in (filled(rows + gone), filled(gone + rows)):
        assert (said(buffer), buffer.rows("qa"), buffer.rows("sample")) == ([("kept", "positive")], [], [])
    assert filled(rows + gone).news("posts", len(rows)) == 4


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
