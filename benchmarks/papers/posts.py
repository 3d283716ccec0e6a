"""Topic-level maximum entropy (Rao et al. 2016), on that paper's own data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.figures import dataset
from benchmarks.pages import table
from benchmarks.papers.claims import claims
from moodwire.numerics.kernels import Floats
from moodwire.numerics.measures import ratio
from moodwire.numerics.sparse import Sparse
from moodwire.posts.evaluation import HeadEvaluation, evaluate_head
from moodwire.posts.examples import Examples
from moodwire.posts.model import PostModel
from moodwire.posts.scores import Answers
from moodwire.posts.tme.model import softmax
from moodwire.text.tokens import tokenize

TOPICS, ITERATIONS = (25, 50, 100, 200, 300), (50, 100, 300)
# About two standard errors of a difference between two models on the same posts.
_LEAST = 0.007
# The paper's tables 4 and 5: Acc@1, MAP and Pearson on all six sites, and then on Twitter.
_PUBLISHED = {
    "TME": "0.861 0.87 0.46 0.850 0.84 0.31",
    "WME": "0.857 0.86 0.48 0.849 0.85 0.31",
    "ET": "0.857 0.87 0.00 0.852 0.83 0.00",
    "SWAT": "0.819 0.86 0.16 0.801 0.90 0.06",
    "ETM": "0.847 0.86 0.01 0.823 0.81 0.01",
    "ATM": "0.626 0.64 0.23 0.796 0.90 0.17",
    "SLTM": "0.744 0.85 0.11 0.789 0.86 0.05",
    "MSTM": "0.756 0.86 0.17 0.788 0.86 0.02",
}

Baseline = Callable[[Sparse, Floats, Sparse], Floats]
"""From the training posts' words and vote shares, and the test posts' words, to probabilities."""


def swat(train: Sparse, shares: Floats, test: Sparse) -> Floats:
    """A word has the mean votes of the posts that hold it, and a post those of its words."""
    votes = train.transposed().times(shares)
    totals = test.times(ratio(votes, votes.sum(axis=1, keepdims=True)).astype(np.float32))
    totals += 1e-6 * shares.mean(axis=0)
    return np.asarray(totals / totals.sum(axis=1, keepdims=True))


def emotion_term(train: Sparse, shares: Floats, test: Sparse) -> Floats:
    """Naive Bayes, in which a post counts toward each emotion by its votes."""
    counts = train.transposed().times(shares) + np.float32(1)
    return softmax(test.times(np.log(counts / counts.sum(axis=0))) + np.log(shares.mean(axis=0)))


def commonest(train: Sparse, shares: Floats, test: Sparse) -> Floats:
    return np.tile(shares.mean(axis=0), (test.height, 1))


class Halves:
    def __init__(self, site: str | None = None) -> None:
        self.train, self.test = (
            Examples.of(
                post for post in dataset(f"posts/sentistrength.{half}") if site in (None, post["source"])
            )
            for half in ("train", "test")
        )

    def model(self, **options: Any) -> HeadEvaluation:
        figures = PostModel.train(self.train, **options).evaluate(self.test).emotions
        assert figures
        return figures

    def paper(self, topics: int, iterations: int = 100) -> HeadEvaluation:
        return self.model(trainer="gis", topics=topics, window=3, sweeps=300, iterations=iterations)

    def baseline(self, method: Baseline) -> HeadEvaluation:
        """With WME's words, and a miss for each post that WME cannot read."""
        words = PostModel.train(self.train, trainer="gis", topics=0, iterations=1)
        train, test = (
            words.heads.features.of(words.reader.read(tokenize(half.texts)))
            for half in (self.train, self.test)
        )
        chances, read = method(train, self.train.emotions.shares, test), words.predict(self.test.texts).ok
        figures = evaluate_head(
            Answers(self.test.emotions, words.emotions, chances, read, np.arange(len(read)))
        )
        assert figures
        return figures


def parts() -> dict[str, str]:
    every, twitter = Halves(), Halves("twitter")
    ours = {
        "Moodwire's default": [each.model() for each in (every, twitter)],
        "TME": [each.paper(100) for each in (every, twitter)],
        "WME": [each.paper(0) for each in (every, twitter)],
    }
    for name, method in (("ET", emotion_term), ("SWAT", swat), ("always the commonest", commonest)):
        ours[name] = [each.baseline(method) for each in (every, twitter)]
    by_topics = {topics: every.paper(topics) for topics in (0, *TOPICS)}
    by_steps = {
        topics: [twitter.paper(topics, steps).accuracy for steps in ITERATIONS] for topics in (0, 100)
    }
    (tme, _), (wme, _) = ours["TME"], ours["WME"]
    best = max(by_topics[topics].accuracy for topics in (100, 200, 300))
    rival = max(ours[name][0].pearson for name in ("ET", "SWAT"))
    fall = {topics: each[0] - each[-1] for topics, each in by_steps.items()}
    return {
        "posts_models": table(
            ("Model", "Acc@1", "MAP", "Pearson", "Twitter: Acc@1", "MAP", "Pearson"), _beside_published(ours)
        ),
        "posts_topics": table(
            ("Topics", "0, WME", *map(str, TOPICS)),
            [
                ("Acc@1", *(each.accuracy for each in by_topics.values())),
                ("Pearson", *(each.pearson for each in by_topics.values())),
            ],
        ),
        "posts_iterations": table(
            ("Acc@1 on Twitter, after iterations", *map(str, ITERATIONS)),
            [("WME", *by_steps[0]), ("TME", *by_steps[100])],
        ),
        "posts_claims": claims(
            [
                (
                    "Topics add accuracy",
                    "Acc@1: TME's best from 100 topics up, less WME",
                    best - wme.accuracy,
                    _LEAST,
                ),
                (
                    "TME follows readers' votes better than the baselines",
                    "Pearson: TME, less the better of ET and SWAT",
                    tme.pearson - rival,
                    2 * _LEAST,
                ),
                (
                    "WME overfits as it iterates",
                    "Acc@1 on Twitter: its fall from 50 iterations to 300",
                    fall[0],
                    _LEAST,
                ),
                ("Topics curb that", "that fall, less TME's", fall[0] - fall[100], _LEAST),
            ]
        ),
    }


def _beside_published(ours: dict[str, list[HeadEvaluation]]) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for name in ours | _PUBLISHED:
        if name in ours:
            figures = (figure for each in ours[name] for figure in (each.accuracy, each.map, each.pearson))
            rows.append((f"**{name}**", *figures))
        if name in _PUBLISHED:
            rows.append((f"{name}, as published", *_PUBLISHED[name].split()))
    return rows
