import json
import random
import time
from collections import Counter

from moodwire.messages.batch import Batch
from stream_app.roles.posts import subject_metrics
from stream_app.roles.posts.subject_metrics import MOST_UNNAMED, OTHER, SubjectCounter
from stream_app.settings import Settings
from stream_app.settings.posts import post_pipeline

TEXTS = ("I love it", "this is awful", "it opens at nine", "...")


def counted(counter, posts):
    values = [json.dumps(post).encode() for post in posts]
    scored = post_pipeline(Settings(), None)(Batch(values, [None] * len(posts), [time.time()] * len(posts)))
    counter.count(scored)
    families = [
        {tuple(s.labels.values()): s.value for s in each.samples if s.value} for each in counter.collect()
    ]
    return [json.loads(value) for value in scored.values], *families


def test_the_counts_are_those_of_the_results_with_old_posts_apart():
    draw = random.Random(0)
    posts = [
        {"text": draw.choice(TEXTS), "subjects": draw.sample("abc", draw.randrange(3))}
        | draw.choice([{}, {"time": "2020-01-01T00:00:00Z"}])
        for _ in range(500)
    ]
    results, sentiments, emotions = counted(SubjectCounter([], 600), posts)
    pairs = [(name, each) for each in results if each["status"] == "ok" for name in each["subjects"]]
    assert emotions == Counter((name, each["emotion"]) for name, each in pairs)
    assert sentiments == Counter(
        (name, each["sentiment"], "backlog" if each["time"] < "2021" else "live") for name, each in pairs
    )


def test_labels_are_bounded_and_a_subject_in_the_settings_always_has_one():
    names = [*(f"\x1b[31m{number}" for number in range(1000)), "acme"]
    _, sentiments, _ = counted(
        SubjectCounter(["acme"], 600), [{"text": TEXTS[0], "subjects": [n]} for n in names]
    )
    by_subject = {subject: count for (subject, *_), count in sentiments.items()}
    assert len(by_subject) == MOST_UNNAMED + 2
    assert (by_subject["acme"], by_subject[OTHER]) == (1, 1000 - MOST_UNNAMED)
    assert "\x1b" not in "".join(by_subject)


def test_a_busy_subject_gets_a_label_though_one_post_has_taken_them_all(monkeypatch):
    monkeypatch.setattr(subject_metrics, "_REVIEW_SECONDS", -1)
    counter = SubjectCounter(["named"], 600)
    counted(counter, [{"text": TEXTS[0], "subjects": [f"junk{n}" for n in range(MOST_UNNAMED)]}])
    for _ in range(2):
        posts = [{"text": TEXTS[0], "subjects": [name]} for name in ["acme"] * 5 + ["rare"]]
        _, sentiments, _ = counted(counter, posts)
    by_subject = {subject: count for (subject, *_), count in sentiments.items()}
    assert (by_subject["acme"], "rare" in by_subject) == (5, False)
    assert sum(by_subject.values()) == MOST_UNNAMED + 12
