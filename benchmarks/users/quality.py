"""How often users' sentiments come out right on real graphs, over the draws seeded 0 to 4."""

from collections.abc import Iterator
from random import Random
from statistics import mean
from typing import Any

from benchmarks.figures import Figure, dataset
from moodwire.posts.model import PostModel
from moodwire.users.model import UserGraph

Records = list[dict[str, Any]]

SEEDS = range(5)


def run() -> Iterator[Figure]:
    links, labels = graph("timme")
    for known, target, verdicts in ((0.02, 0.95, None), (0.1, 0.96, 0.9)):
        [measured] = UserGraph(links=links, labels=labels).evaluate(known=known)
        yield Figure(f"timme, {known:.0%} of labels known: accuracy", measured.accuracy, at_least=target)
        yield Figure("  worst draw", measured.worst_accuracy, at_least=0.92)
        yield Figure("  share with a verdict", 1 - measured.unknown, at_least=verdicts)
    yield from misleading_labels(links, labels)
    for name in ("4forums-evolution", "4forums-guns"):
        links, labels = graph(name)
        [measured] = UserGraph(links=links, labels=labels).evaluate(known=0.3)
        floor = round(measured.baselines["larger side"].accuracy - 0.01, 4)
        yield Figure(f"{name}, 30% known: accuracy", measured.accuracy, at_least=floor)
        yield Figure("  share with a verdict", 1 - measured.unknown)
    yield from dealt_posts("timme", 0.02, held=True)
    yield from dealt_posts("4forums-guns", 0.1, held=False)


def graph(name: str) -> tuple[Records, Records]:
    return dataset(f"users/{name}.links"), dataset(f"users/{name}.labels")


def misleading_labels(links: Records, labels: Records) -> Iterator[Figure]:
    unknown, negative = [], 0
    for rng in map(Random, SEEDS):
        known = rng.sample(labels, len(labels) // 10)
        dealt = [label | {"sentiment": rng.choice(labels)["sentiment"]} for label in known]
        others = [each for each in UserGraph(links=links, labels=dealt).score() if each.basis != "label"]
        unknown.append(mean(each.sentiment == "unknown" for each in others))
        positive = [label for label in known if label["sentiment"] == "positive"]
        negative += len(UserGraph(links=links, labels=positive).score(sentiment="negative"))
    yield Figure("timme, 10% of labels dealt at random: unknown, worst draw", min(unknown), at_least=0.95)
    yield Figure("timme, only positive labels: users called negative", negative, at_most=0)


def dealt(labels: Records, known: float, rng: Random) -> tuple[Records, Records, Records]:
    """Posts that give half of the users 1 to 3 test tweets of their sentiment; known labels; the rest."""
    tweets: dict[str, list[str]] = {}
    for tweet in dataset("posts/semeval.test"):
        tweets.setdefault(tweet["sentiment"], []).append(tweet["text"])
    posts = [
        {"user": label["user"], "subjects": [label["subject"]], "text": text}
        for label in rng.sample(labels, len(labels) // 2)
        for text in rng.sample(tweets[label["sentiment"]], rng.randint(1, 3))
    ]
    shuffled, count = rng.sample(labels, len(labels)), round(known * len(labels))
    return posts, shuffled[:count], shuffled[count:]


def dealt_posts(name: str, known: float, held: bool) -> Iterator[Figure]:
    links, labels = graph(name)
    draws = []
    for rng in map(Random, SEEDS):
        posts, shown, hidden = dealt(labels, known, rng)
        inputs: list[tuple[Records, Records, Records]] = [
            (posts, links, shown),
            (posts, [], shown),
            ([], links, shown),
            (posts, links, []),
        ]
        fast = PostModel.named("fast")
        draws.append([UserGraph(*each, model=fast).evaluate(hidden)[0] for each in inputs])
    both, posts_alone, links_alone, unlabelled = (
        mean(each.accuracy for each in way) for way in zip(*draws, strict=True)
    )
    better = round(max(posts_alone, links_alone), 4)
    yield Figure(
        f"{name} with dealt posts, {known:.0%} known: accuracy", both, at_least=better if held else None
    )
    yield Figure("  posts alone", posts_alone)
    yield Figure("  links alone", links_alone)
    yield Figure("  posts and links, with no labels", unlabelled)
    error = mean(draw[0].calibration_error or 0 for draw in draws)
    yield Figure("  expected calibration error", error, at_most=0.05 if held else None)
