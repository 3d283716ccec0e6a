"""The report's figures, against counts made by pandas and intervals made by SciPy."""

from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from stream_app.report import alerts, examples
from stream_app.report.columns import Share
from stream_app.report.page import page_of, report_of
from tests.stream_app.report.samples import DAY, END, HOUR, collection_of

SENTIMENTS = ["negative", "neutral", "positive"]


def post(user, time, sentiment, subject="a", text="words", **more):
    return user, time, text, {"sentiment": sentiment, "subjects": [subject]} | more


def answers(section):
    return " ".join(answer for _, answer in section.answers)


@pytest.fixture(scope="module")
def mixed():
    """A report on random posts about several subjects, and a row for each post and subject."""
    draw, posts, rows = Random(0), [], []
    for number in range(1500):
        user, time = f"u{draw.randrange(400)}", END - 1 - draw.randrange(3 * DAY) * bool(number)
        whole = draw.choice([*SENTIMENTS, *SENTIMENTS, None])
        toward = {name: whole and draw.choice(SENTIMENTS) for name in draw.sample("abc", draw.randrange(3))}
        labels = {"emotion": whole and draw.choice(["joy", "fear"]), "category": whole and draw.choice("xyz")}
        targets = [{"subject": name, "sentiment": each} for name, each in toward.items()]
        result = {"sentiment": whole, "subjects": list(toward), "targets": whole and targets} | labels
        posts.append((user, time, "", result))
        rows += [
            {"id": f"p{number}", "user": user, "time": time, "subject": name, "sentiment": each} | labels
            for name, each in (toward | {"All posts": whole}).items()
        ]
    return report_of(collection_of(posts)), pd.DataFrame(rows)


@pytest.fixture(params=["All posts", "a", "c"])
def subject(request, mixed):
    report, frame = mixed
    [section] = [each for each in report.sections if each.name == request.param]
    return report, section, frame[frame.subject == request.param]


def figures_of(share):
    return share.hits, share.posts, share.authors


def counted(rows):
    rated = rows[rows.sentiment.notna()]
    return (rated.sentiment == "negative").sum(), len(rated), rated.user.nunique()


def test_totals_and_periods(subject):
    _, section, rows = subject
    assert (section.posts, section.authors) == (len(rows), rows.user.nunique())
    assert section.mix.counts == [(rows.sentiment == name).sum() for name in SENTIMENTS]
    assert figures_of(section.mix.negative) == counted(rows)
    assert figures_of(section.periods.latest) == counted(rows[rows.time >= END - DAY])
    assert figures_of(section.periods.before) == counted(
        rows[rows.time.between(END - 2 * DAY, END - DAY - 1)]
    )


def test_each_bar_counts_and_shows_its_own_posts(subject):
    report, section, rows = subject
    for timeline in section.volume, section.shares:
        assert sum(sum(bar.counts) for bar in timeline.bars) == rows.sentiment.notna().sum()
        for place, bar in enumerate(timeline.bars):
            assert figures_of(bar.earlier) == counted(
                rows[(rows.time + DAY - timeline.start) // timeline.step == place]
            )
            own = rows[(rows.time - timeline.start) // timeline.step == place]
            for name, count, shown in zip(SENTIMENTS, bar.counts, bar.examples, strict=True):
                ids = set(own.id[own.sentiment == name])
                assert (count, len(shown)) == (len(ids), min(len(ids), 20))
                assert {report.posts[each][0] for each in shown} <= ids


def test_emotions_categories_and_unhappy_users(subject):
    _, section, rows = subject
    complaints = rows[rows.sentiment == "negative"]
    assert {each.name: each.posts for each in section.emotions} == rows.emotion.value_counts().to_dict()
    shares = complaints.category.value_counts(normalize=True).to_dict()
    assert {each.name: each.share for each in section.categories} == pytest.approx(shares)
    margins = rows.sentiment.map({"negative": 1, "positive": -1}).groupby(rows.user).sum()
    assert [margins[user.name] for user in section.users] == margins.nlargest(8).tolist()
    assert [user.negative for user in section.users] == [
        (complaints.user == user.name).sum() for user in section.users
    ]


@pytest.mark.parametrize(("hits", "posts"), [(0, 7), (3, 10), (500, 501), (4200, 10_000)])
def test_intervals_are_wilsons(hits, posts):
    share = Share.of(np.arange(posts) < hits, np.arange(posts))
    assert (share.low, share.high) == pytest.approx(
        binomtest(hits, posts).proportion_ci(method="wilson"), abs=1e-4
    )


@pytest.mark.parametrize("authors", [np.arange(100), np.repeat(np.arange(100), [1] * 80 + [6] * 20)], ids=len)
def test_chance_is_called_a_change_about_one_time_in_twenty(authors):
    rng = np.random.default_rng(0)

    def share(chance):
        return Share.of((rng.random(100) < chance)[authors], authors)

    assert 0.03 < np.mean([share(0.3).change_from(share(0.3), 1) != "same" for _ in range(2000)]) < 0.07
    assert np.mean([share(0.65).change_from(share(0.3), 1) == "up" for _ in range(200)]) > 0.9


def two_days(subject="a", negative=20, **more):
    """On each day, a hundred people write, and so many of them complain."""
    return [
        post(
            f"u{n}",
            END - 1 - day * DAY - n * 860,
            "negative" if n < negative else "positive",
            subject,
            **more,
        )
        for day in (0, 1)
        for n in range(100)
    ]


def test_many_new_complaints_are_a_change_unless_one_person_wrote_them():
    crowd = [post(f"new{n}", END - HOUR, "negative") for n in range(30)]
    assert answers(report_of(collection_of(two_days() + crowd)).sections[0]).startswith(
        "Worse. 38% of the 130 posts"
    )
    alone = [post("ada", END - HOUR, "negative")] * 30
    [section, _] = report_of(collection_of(two_days() + alone)).sections
    assert answers(section).startswith("No clear change. 38% of the 130 posts")


def test_one_complaints_rise_is_not_anothers_fall():
    fees = [post(f"new{n}", END - HOUR, "negative", category="fees") for n in range(30)]
    [section, _] = report_of(collection_of(two_days(category="cards") + fees)).sections
    assert {each.name: each.periods.change for each in section.categories} == {"cards": "same", "fees": "up"}
    assert "Complaints about “fees” are rising." in answers(section)


def test_subjects_are_ranked_only_where_the_gap_is_clear():
    def said(*posts):
        return answers(report_of(collection_of([each for part in posts for each in part])).sections[0])

    assert "No subject is clearly more negative" in said(two_days("a", 20), two_days("b", 24))
    assert "b has the largest share of negative posts (60%), and a the smallest (20%)." in said(
        two_days("a", 20), two_days("b", 60)
    )
    small = [post(f"u{n}", END - HOUR, "negative" if n < 2 else "positive", "c") for n in range(6)]
    assert "b has a clearly larger share of negative posts (70%) than a (40%)." in said(
        two_days("a", 40), two_days("b", 70), small
    )


@pytest.mark.parametrize("stray", [0, END + 3000 * DAY])
def test_a_stray_date_moves_no_period(stray):
    report = report_of(collection_of([*two_days(), post("ada", stray, "negative")]))
    assert (report.periods.end, report.periods.length, report.sections[0].posts) == (END, DAY, 201)
    assert "Posts dated outside the charts, which count only in the totals: 1." in report.notes


def outage(end):
    """A calm day for the subject "small", and then seven people with one complaint."""
    calm = [post(f"u{n}", end - HOUR - n * 900, "neutral", "small", "ab" * (n + 1)) for n in range(40)]
    towns = "Leeds", "York", "Hull", "Bath", "Ely", "Rye", "Ayr"
    return calm + [
        post(town, end - n * 60, "negative", "small", f"blackout in {town}") for n, town in enumerate(towns)
    ]


def test_a_small_subject_keeps_its_alert_beside_a_large_one(monkeypatch):
    monkeypatch.setattr(alerts, "MOST_TEXTS", 100)
    large = [post(f"u{n}", END - n * 10, "neutral", "large", f"hello {n}") for n in range(3000)]
    report = report_of(collection_of(large + outage(END)))
    assert [report.sections[each.section].name for each in report.alerts if "blackout" in each.summary] == [
        "small"
    ]


@pytest.mark.parametrize(("days_ago", "found"), [(34.9, 1), (35.1, 0)])
def test_alerts_go_back_five_weeks(days_ago, found):
    report = report_of(collection_of(outage(END - days_ago * DAY) + outage(END)[:40]))
    assert len(report.alerts) == found
    assert "Alerts are shown only for the last 35 days." in report.notes


def test_long_texts_cannot_fill_the_page(monkeypatch):
    monkeypatch.setattr(examples, "_ROOM", 100_000)
    posts = [post(f"u{n}", END - n * 60, "neutral", text="<" * 1000) for n in range(3000)]
    report = report_of(collection_of(posts))
    assert len(page_of(report)) < 450_000
    assert all(bar.examples[1] for bar in report.sections[0].volume.bars)
