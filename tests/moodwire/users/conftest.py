import random

import pytest

from moodwire.ingest.reading import from_python
from moodwire.messages.links import LINK_TYPES, Link
from moodwire.messages.posts import Post
from moodwire.messages.users import UserLabel
from moodwire.users.table.events import label_events, link_events, post_events


def _as_events(record):
    """A post is given with its `score`, so that these tests need no model of posts."""
    if "score" in record:
        entries = from_python(Post, [{"text": "", **record}])
        subjects = [tuple(record.get("subjects", ["acme"]))]
        return post_events(entries, [record["score"]], subjects, record.get("model_time", 0))
    if "subject" in record:
        return label_events(from_python(UserLabel, [record]))
    return link_events(from_python(Link, [record]))


def _history(seed, count=600, users=40):
    """Two camps, with new versions, deletions, erasures and tied times."""
    rng = random.Random(seed)
    records = []
    for _ in range(count):
        user, roll = rng.randrange(users), rng.random()
        side = 1 if user % 2 == (rng.random() < 0.1) else -1
        record = {"time": 1000 + rng.randrange(200), "deleted": rng.random() < 0.08}
        if roll < 0.6:
            other = rng.randrange(users // 2) * 2 + (side < 0)
            record |= {"source": f"u{user}", "target": f"u{other}", "type": rng.choice(LINK_TYPES)}
            record |= {"id": f"{record['type']}{rng.randrange(count // 8)}"} if roll < 0.3 else {}
        elif roll < 0.93:
            subjects = rng.sample(["acme", "bolt", "core"], rng.randint(1, 2))
            score = side * rng.choice([0, 0.3, 0.9])
            record |= {
                "id": rng.randrange(count // 3),
                "user": f"u{user}",
                "score": score,
                "subjects": subjects,
            }
        elif roll < 0.995:
            record |= {"user": f"u{user}", "subject": "acme", "sentiment": ("negative", "positive")[side > 0]}
        else:
            record |= {"user": f"u{user}", "deleted": True, "time": record["time"] + 0.5}
        records.append(record)
    return records


@pytest.fixture(scope="session")
def as_events():
    return _as_events


@pytest.fixture(scope="session")
def history():
    return lambda seed, **size: [_as_events(record) for record in _history(seed, **size)]
