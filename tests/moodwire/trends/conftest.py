"""Made-up streams whose posts all differ, and whose sentiments any model can tell."""

import random

import pytest

from moodwire import PostModel
from moodwire.ingest.reading import Stamper
from moodwire.posts.pipeline import PostPipeline

NOUNS = "table window garden letter morning ticket market river paper station kitchen road box lamp door bag"
MOODS = {
    "negative": "terrible, I hate it",
    "neutral": "it is on the list",
    "positive": "wonderful, I love it",
}


class Stream:
    start = 1_700_006_400  # A midnight.

    def __init__(self, seed):
        self.rng, self.count = random.Random(seed), 0

    def post(self, time, text=None, negative=0.3, **fields):
        self.count += 1
        mood = "negative" if self.rng.random() < negative else self.rng.choice(["neutral", "positive"])
        nouns = self.rng.sample(NOUNS.split(), 6)
        text = text or f"the {' and the '.join(nouns[:2])} by {' '.join(nouns[2:])}: {MOODS[mood]}"
        post = {"id": f"p{self.count}", "user": f"u{self.count}", "time": time, "text": text}
        return post | {"subjects": ["acme"]} | fields

    def steady(self, hours, per_hour, after=0, **fields):
        start = self.start + 3600 * after
        times = sorted(start + 3600 * hours * self.rng.random() for _ in range(round(hours * per_hour)))
        return [self.post(time, **fields) for time in times]


@pytest.fixture
def stream():
    return Stream(0)


@pytest.fixture(scope="session")
def fast():
    return PostModel.named("fast")


@pytest.fixture(scope="session")
def score(fast):
    return lambda posts: PostPipeline(fast)(Stamper().records(posts))
