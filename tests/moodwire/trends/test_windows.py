import json
import time
from collections import Counter, defaultdict

import numpy as np
import pytest

from moodwire import MoodwireError, Trends
from moodwire.ingest.versions import latest
from moodwire.trends import counts, scored
from moodwire.trends.events import NEGATIVE, POSITIVE, TrendEvents
from moodwire.trends.scored import EventMaker
from moodwire.trends.tracker import TrendTracker


def tracked(batches, tracker=None, **options):
    tracker, make_events = tracker or TrendTracker(**options), EventMaker()
    for batch in batches:
        for message in make_events([batch]).packed(20_000):
            assert len(message) <= 20_000
            tracker.add(TrendEvents.unpacked(message), time.time())
    return tracker


def with_revisions(stream):
    rng, posts = stream.rng, stream.steady(6, 200)
    for post in posts:
        post |= {
            "id": rng.randrange(800),
            "user": rng.choice([None, *range(100)]),
            "time": post["time"] // 60 * 60,
        }
        post |= {
            "subjects": rng.sample(["acme", "bolt", "overall"], rng.randrange(3)),
            "deleted": rng.random() < 0.1,
        }
    return posts


@pytest.mark.parametrize("window", [60, 900, 3600, 86_400])
def test_windows_equal_a_plain_count_of_the_newest_versions_in_any_order(stream, score, window):
    posts = with_revisions(stream)
    whole, cells = score(posts), defaultdict(list)
    for entry in latest(whole.entries):
        for subject in {*entry.record.subjects, "overall"}:
            cells[subject, entry.time // window * window].append(json.loads(whole.values[entry.source]))
    shuffled = stream.rng.sample(posts * 2, 2 * len(posts))
    windows = list(
        tracked([score(shuffled[at : at + 100]) for at in range(0, 2400, 100)], window=window).all_windows()
    )
    assert [(each.subject, each.start.timestamp()) for each in windows] == sorted(cells)
    for each in windows:
        results = cells[each.subject, each.start.timestamp()]
        sentiments = Counter(result["sentiment"] for result in results)
        assert (each.posts, each.users) == (
            len(results),
            len({result["user"] for result in results} - {None}),
        )
        assert [each.negative, each.neutral, each.positive] == [
            sentiments[name] for name in ("negative", "neutral", "positive")
        ]
        assert each.net == pytest.approx((each.positive - each.negative) / each.posts, abs=1e-4)
        assert each.emotions == Counter(result["emotion"] for result in results if result["emotion"])
    assert windows == list(tracked([whole], window=window).all_windows())


def test_each_subject_counts_the_sentiment_toward_it(stream, score, monkeypatch):
    monkeypatch.setattr(
        scored, "_sentiments", lambda _: (np.array([POSITIVE]), np.array([NEGATIVE, POSITIVE]))
    )
    windows = tracked([score([stream.post(stream.start, subjects=["acme", "bolt"])])]).all_windows()
    assert [(each.subject, each.net) for each in windows] == [("acme", -1), ("bolt", 1), ("overall", 1)]


def test_a_busy_slots_sample_and_phrases_do_not_depend_on_order_or_on_deleted_posts(stream, score):
    posts = stream.steady(1, 100) + stream.steady(1 / 12, 36_000, after=1)
    for post in posts[100::8]:
        post["text"] = post["text"].replace(" by ", ", login error, ")
    deletions = [{"id": post["id"], "deleted": True} for post in posts[100::17]]
    standing = [post for post in posts if post not in posts[100::17]]
    shuffled = stream.rng.sample(posts, len(posts))
    tracker = tracked(
        [*(score(shuffled[at : at + 200]) for at in range(0, len(posts), 200)), score(deletions)]
    )
    windows = list(tracker.all_windows())
    assert windows == list(tracked([score(standing)]).all_windows())
    assert windows[1].phrases == ["login error"]
    assert len(tracker.sample) < 2 * (100 + 400)


def test_an_erasure_takes_back_earlier_posts_and_a_phrase_that_falls_below_five_authors(stream, fast):
    texts = "refund", "a refund now", "where is my refund", "no refund yet", "refund it please"
    posts = stream.steady(3, 30) + [
        stream.post(stream.start + 3 * 3600 + at, text) for at, text in enumerate(texts)
    ]
    erasure = {"user": posts[-1]["user"], "time": posts[-1]["time"] + 1, "deleted": True}
    later = stream.post(erasure["time"] + 1, user=erasure["user"])
    trends = Trends([*posts, later], model=fast)
    assert (trends.windows("acme")[-1].posts, trends.windows("acme")[-1].phrases) == (6, ["refund"])
    trends.add(links=[erasure])
    trends.add(posts)
    assert (trends.windows("acme")[-1].posts, trends.windows("acme")[-1].phrases) == (5, [])
    erased_first = Trends(links=[erasure], model=fast)
    erased_first.add([*posts, later])
    assert erased_first.windows() == trends.windows()


def test_authors_are_estimated_past_a_limit(stream, score, monkeypatch):
    monkeypatch.setattr(counts, "MOST_EXACT_USERS", 1000)
    tracker = tracked([score([post | {"user": at % 5000} for at, post in enumerate(stream.steady(1, 8000))])])
    assert [each.users for each in tracker.all_windows()] == pytest.approx([5000, 5000], rel=0.1)
    assert tracker.windows.authors.count <= 2000


def test_past_its_limits_it_keeps_the_counts_and_a_replay_changes_none(stream, score):
    posts, tracker = stream.steady(24, 100), TrendTracker()
    ahead = stream.post(time.time() + 80_000)
    batches = [score([ahead]), *(score(posts[at : at + 50]) for at in range(0, len(posts), 50))]
    for batch in batches * 2:
        tracked([batch], tracker).settle()
        tracker.shrink(500, 600, time.time())
        assert tracker.table.posts.count <= 500
        assert len(tracker.sample) <= 600
    assert tracker.table.late > 1800
    counted = [
        [(each.posts, each.users, each.net) for each in one.all_windows()]
        for one in (tracker, tracked(batches))
    ]
    assert counted[0] == counted[1]


def test_a_checkpoint_goes_on_as_the_tracker_would(stream, score):
    posts = with_revisions(stream)
    before, after = score(posts[::2]), score(posts[1::2])
    tracker, restored = tracked([before]), TrendTracker()
    restored.restore(
        {name: np.frombuffer(array.tobytes(), np.uint8) for name, array in tracker.arrays().items()}
    )
    restored.add_texts(EventMaker()([before]))
    assert list(tracked([after], restored).all_windows()) == list(tracked([after], tracker).all_windows())


def test_odd_posts_are_counted_and_bad_ones_are_named(fast):
    posts = [
        {"text": "", "time": "0001-01-01"},
        {"text": "x" * 100_000, "subjects": list(map(str, range(300)))},
    ]
    trends = Trends(posts, window="1w", model=fast)
    assert [each.posts for each in trends.windows("overall")] == [1, 1]
    assert trends.alerts() == Trends(model=fast).alerts() == Trends(model=fast).windows() == []
    with pytest.raises(MoodwireError, match="post 1: text is missing"):
        trends.add([{"text": "fine"}, {}])
    with pytest.raises(MoodwireError, match="whole minutes"):
        Trends(window="90s")


def test_a_damaged_message_is_refused_with_a_value_error(stream, score):
    [message] = EventMaker()([score(stream.steady(1, 3))]).packed(10_000)
    for cut in stream.rng.sample(range(len(message)), 50):
        with pytest.raises(ValueError, match=r"."):
            TrendEvents.unpacked(message[:cut])


def test_small_subjects_can_be_dropped_and_their_posts_still_deleted(stream, score):
    junk = stream.post(stream.start, subjects=["acme", "named", *map(str, range(90))])
    posts = stream.steady(1, 10)
    tracker = tracked([score([junk, *posts])])
    tracker.drop_small_subjects({"named"})
    assert set(tracker.subjects) == {"acme", "named", "overall"}
    later = stream.post(stream.start, subjects=["7"])
    tracked([score([later, {"id": junk["id"], "deleted": True}])], tracker)
    assert list(tracker.all_windows()) == list(tracked([score([*posts, later])]).all_windows())
