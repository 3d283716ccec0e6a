"""The heterogeneous user graph (Iyer, Chen, Sun and Xu), whose paper only proposes experiments."""

from itertools import product
from random import Random
from statistics import mean
from typing import get_args

from benchmarks.pages import table
from benchmarks.papers.claims import claims
from benchmarks.users.quality import SEEDS, dealt, graph
from moodwire.posts.model import PostModel
from moodwire.users.evaluation import UserEvaluation, UserMeasures
from moodwire.users.inference.subject_model import Estimator, UserOptions
from moodwire.users.model import UserGraph

GRAPHS = ("timme", 0.02), ("timme", 0.1), ("4forums-evolution", 0.3), ("4forums-guns", 0.3)
# About the standard error of a difference in the mean over these graphs and draws.
_LEAST = 0.005
_NAMES = {"direct": "direct estimation", "samplerank": "SampleRank"}


def parts() -> dict[str, str]:
    variants = [
        UserOptions(estimator=estimator, pagerank=pagerank, link_types=link_types)
        for estimator, pagerank, link_types in product(get_args(Estimator), (True, False), (True, False))
    ]
    measured: dict[UserOptions, list[UserEvaluation]] = {options: [] for options in variants}
    for name, known in GRAPHS:
        links, labels = graph(name)
        events = UserGraph(links=links, labels=labels).table
        for options in variants:
            measured[options] += UserGraph(table=events, options=options).evaluate(known=known)

    def accuracy(**wanted: object) -> float:
        chosen = (each for each in variants if all(getattr(each, key) == wanted[key] for key in wanted))
        return mean(figures.accuracy for options in chosen for figures in measured[options])

    rows: list[tuple[object, ...]] = [
        (_NAMES[each.estimator], _yes(each.pagerank), _yes(each.link_types), *map(_pair, measured[each]))
        for each in variants
    ]
    larger = (_pair(each.baselines["larger side"]) for each in measured[UserOptions()])
    rows.append(("the larger side, for all", None, None, *larger))
    whole, vote = _with_posts()
    tan = accuracy(pagerank=False, link_types=False)
    return {
        "users_models": table(
            ("Weights by", "PageRank", "Link types", *(f"{name}, {known:.0%}" for name, known in GRAPHS)),
            rows,
        ),
        "users_with_posts": f"{whole:.3f} against the vote's {vote:.3f}",
        "users_claims": claims(
            [
                (
                    "The graph beats a vote over each user's posts",
                    "accuracy with dealt posts",
                    whole - vote,
                    _LEAST,
                ),
                (
                    "PageRank helps",
                    "mean accuracy with it, less without",
                    accuracy(pagerank=True) - accuracy(pagerank=False),
                    _LEAST,
                ),
                (
                    "Link types help",
                    "likewise",
                    accuracy(link_types=True) - accuracy(link_types=False),
                    _LEAST,
                ),
                (
                    "The two improve on Tan et al.",
                    "mean accuracy with both, less with neither",
                    accuracy(pagerank=True, link_types=True) - tan,
                    _LEAST,
                ),
                (
                    "Learning the weights is worth its cost",
                    "mean accuracy: SampleRank, less direct estimation",
                    accuracy(estimator="samplerank") - accuracy(estimator="direct"),
                    _LEAST,
                ),
            ]
        ),
    }


def _with_posts() -> tuple[float, float]:
    """Among those who post, since a vote says nothing of the others."""
    links, labels = graph("timme")
    draws = []
    for rng in map(Random, SEEDS):
        posts, shown, hidden = dealt(labels, 0.02, rng)
        authors = {post["user"] for post in posts}
        users = UserGraph(posts, links, shown, model=PostModel.named("fast"))
        draws += users.evaluate([each for each in hidden if each["user"] in authors])
    return mean(each.accuracy for each in draws), mean(
        each.baselines["vote of posts"].accuracy for each in draws
    )


def _yes(given: bool) -> str:
    return "yes" if given else "no"


def _pair(figures: UserMeasures) -> str:
    return f"{figures.accuracy:.3f} ({figures.macro_f1:.3f})"
