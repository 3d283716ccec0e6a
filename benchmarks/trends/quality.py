"""Alerts on a week of tweets to airlines: as it was, with its times shuffled, and with planted outages."""

import random
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, dataset
from moodwire import PostModel, Trends
from moodwire.messages.fields import unix_seconds
from moodwire.messages.trends import Alert

Posts = Sequence[dict[str, Any]]

SHUFFLES, PLANTINGS = 10, 12
_HOUR = 3600


def run() -> Iterator[Figure]:
    posts: Posts = [post | {"time": unix_seconds(post["time"])} for post in dataset("posts/airline.dev")]
    by_subject = defaultdict(list)
    for post in sorted(posts, key=lambda post: post["time"]):
        by_subject[post["subjects"][0]].append(post)
    yield from real_week(posts, by_subject["JetBlue"])
    yield from shuffled(list(by_subject.values()))
    yield from planted(list(by_subject.values()))


def alerts_in(posts: Posts, overall: bool = True) -> list[Alert]:
    return Trends(posts, model=PostModel.named("fast"), overall=overall).alerts()


def real_week(posts: Posts, jetblue: Posts) -> Iterator[Figure]:
    alerts = alerts_in(posts)
    first_use: dict[str, float] = {}
    for post in jetblue:
        if re.search("fleek", post["text"], re.IGNORECASE):
            first_use.setdefault(post["user"], post["time"])
    named = [each for each in alerts if each.subject == "JetBlue" and "fleek" in " ".join(each.phrases)]
    delay = named[0].end.timestamp() - list(first_use.values())[4] if named else float("inf")
    yield Figure("Alerts in a week of tweets to six airlines", len(alerts))
    yield Figure(
        '  from the fifth author of "fleek" to the alert that names it', delay / 60, "minutes", at_most=30
    )
    yield Figure(
        "  alerts that name it", sum("fleek" in " ".join(each.phrases) for each in alerts), at_most=1
    )


def shuffled(subjects: Sequence[Posts]) -> Iterator[Figure]:
    """Each subject keeps its times, and so its surges of volume, but its posts are dealt out to them anew."""
    kinds: Counter[str] = Counter()
    for seed in range(SHUFFLES):
        draw = random.Random(3000 + seed)
        posts = [
            post | {"time": other["time"]}
            for own in subjects
            for post, other in zip(own, draw.sample(own, len(own)), strict=True)
        ]
        kinds.update(alert.kind for alert in alerts_in(posts))
    false = (kinds["phrase"] + kinds["negative"]) / SHUFFLES
    yield Figure(f"Phrase and negative alerts with the times shuffled, mean of {SHUFFLES}", false, at_most=1)


def planted(subjects: Sequence[Posts]) -> Iterator[Figure]:
    """Each outage goes into each airline's posts twice, at a random hour after the airline's first day."""
    outages = tomllib.loads(Path(__file__).with_name("outages.toml").read_text(encoding="utf-8"))
    draw, found, repeated = random.Random(4000), 0, 0
    for texts in outages.values():
        for turn in range(PLANTINGS):
            own = subjects[turn % len(subjects)]
            start = draw.uniform(own[0]["time"] + 24 * _HOUR, own[-1]["time"] - _HOUR)
            times = sorted(draw.uniform(start, start + _HOUR) for _ in texts)
            outage = [
                {
                    "id": f"planted-{at}",
                    "user": f"planted-{at}",
                    "text": text,
                    "time": times[at],
                    "subjects": own[0]["subjects"],
                }
                for at, text in enumerate(draw.sample(texts, len(texts)))
            ]
            before = [post for post in own if post["time"] < start + 4 * _HOUR]
            about_it = [
                alert
                for alert in alerts_in([*before, *outage], overall=False)
                if 2 * sum(id.startswith("planted") for id in alert.examples) > len(alert.examples)
            ]
            found += any(alert.end.timestamp() <= times[7] + 15 * 60 for alert in about_it)
            repeated += len(about_it) > 1
    count = len(outages) * PLANTINGS
    yield Figure(
        f"Of {count} planted outages, found within 15 minutes of the eighth post", found / count, at_least=0.9
    )
    yield Figure("  that raised more than one alert", repeated / count)
