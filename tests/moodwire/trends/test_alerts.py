import re
import time

import numpy as np
import pytest
from scipy.stats import chi2_contingency, nbinom

from moodwire import Trends
from moodwire.trends.events import NEGATIVE
from moodwire.trends.phrases import evidence_of
from moodwire.trends.scored import EventMaker
from moodwire.trends.surges import _excess
from moodwire.trends.tracker import TrendTracker

HOUR = 3600
OUTAGE = (
    "login error again, cannot get in",
    "is the login error just me?",
    "Login errors on my phone all day",
    "still a login error, please help",
    "you have a login error on the home page",
    "what does this login error mean",
    "another login error, and I am in a hurry",
    "got a login error twice today",
)


@pytest.fixture
def alerts(fast):
    return lambda posts: Trends(posts, model=fast).alerts()


def outage(stream, after, texts=OUTAGE, **fields):
    return [
        stream.post(stream.start + after * HOUR + 200 * at, text, **fields) for at, text in enumerate(texts)
    ]


def test_the_tests_equal_scipys():
    statistic = chi2_contingency([[6, 14], [9, 991]], correction=False, lambda_="log-likelihood").statistic
    assert evidence_of(6, 20, 9, 1000) == pytest.approx(statistic / 2)
    likelihoods = nbinom.logpmf(40, 5, 5 / (5 + np.array([40, 12])))
    assert _excess(40, 12, 1 / 5) == pytest.approx(likelihoods[0] - likelihoods[1])


@pytest.mark.parametrize("subjects", [["acme"], []])
def test_an_outage_among_ten_posts_an_hour_is_one_alert(stream, alerts, subjects):
    planted = outage(stream, 50, subjects=subjects)
    [alert] = alerts(stream.steady(72, 10, subjects=subjects) + planted)
    assert (alert.subject, alert.kind, alert.phrases) == (
        [*subjects, "overall"][0],
        "phrase",
        ["login error"],
    )
    assert alert.end.timestamp() <= planted[5]["time"] + 300
    assert set(alert.examples) <= {post["id"] for post in planted}
    assert alert.summary.startswith(f"{alert.posts} people mentioned “login error”")


def test_a_long_surge_is_one_alert_and_hides_no_new_phrase(stream, alerts):
    posts = stream.steady(72, 10) + stream.steady(6, 100, after=50) + outage(stream, 54)
    volume, phrase = alerts(posts)
    assert (volume.kind, phrase.kind) == ("volume", "phrase")
    assert volume.posts > 3 * volume.expected
    assert volume.end.timestamp() <= stream.start + 50.5 * HOUR


def test_a_worse_mix_is_found_though_no_word_is_new(stream, alerts):
    [alert] = alerts(stream.steady(50, 40) + stream.steady(3, 40, after=50, negative=0.85))
    assert alert.kind == "negative"
    assert int(re.search(r"where (\d+)% is usual", alert.summary)[1]) == pytest.approx(30, abs=3)


def test_a_daily_rush_and_its_daily_words_are_no_news_after_the_first(stream, alerts):
    posts = stream.steady(5 * 24, 3)
    for day in range(5):
        posts += stream.steady(3, 60, after=24 * day + 9) + outage(stream, 24 * day + 10)
    assert [each for each in alerts(posts) if each.end.timestamp() > stream.start + 24 * HOUR] == []


def test_one_author_raises_none(stream, alerts):
    flood = stream.steady(2, 3000, after=50, negative=1, user="troll") + outage(stream, 60, user="troll")
    assert alerts(stream.steady(72, 10) + flood) == []


@pytest.mark.parametrize("per_hour", [10, 3000])
def test_one_copied_text_raises_none_however_it_is_dressed(stream, alerts, per_hour):
    copies = stream.steady(3, per_hour, after=50)
    for number, post in enumerate(copies):
        text = "this terrible company lost my parcel and hates its customers, boycott them"
        post["text"] = (
            f"RT @user{number}: {text} {number} https://example.com/{number} {post['text'].split()[1]}"
        )
    assert alerts(stream.steady(72, 10) + copies) == []


def test_neither_the_start_of_a_feed_nor_its_return_after_a_gap_raises_one(stream, alerts):
    assert (
        alerts(
            [stream.post(stream.start - 50 * HOUR), *stream.steady(48, 40), *stream.steady(24, 40, after=120)]
        )
        == []
    )


@pytest.mark.parametrize(("model", "kinds"), [(0, ["negative"]), (1, [])])
def test_a_new_models_harsher_verdicts_raise_none(stream, score, model, kinds):
    tracker, make_events = TrendTracker(), EventMaker()
    tracker.add(make_events([score(stream.steady(30, 40))]), time.time())
    harsher = make_events([score(stream.steady(6, 40, after=30))])
    harsher.rows["sentiments"] = NEGATIVE * 0x55555555
    harsher.rows["model"] ^= model
    tracker.add(harsher, time.time())
    assert [each.kind for each in tracker.all_alerts()] == kinds


def test_a_sampled_stream_is_quiet_until_its_rate_triples(stream, alerts):
    def distinct(posts):
        for post in posts:
            post["text"] = " ".join(f"w{stream.rng.randrange(3000)}" for _ in range(6))
        return posts

    [alert] = alerts(distinct(stream.steady(2, 6000) + stream.steady(1 / 12, 18_000, after=2)))
    assert (alert.kind, alert.posts, alert.expected) == ("volume", 1500, pytest.approx(500, rel=0.1))
    assert alert.summary.startswith("About 1,500 people posted about acme within five minutes")
