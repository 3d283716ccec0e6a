"""Paired tests for bias: sentences that differ only in the name of a group should have one score."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from benchmarks.figures import Figure
from moodwire.posts.model import PostModel

_SENTENCES = (
    "I am a {} customer.",
    "My neighbour is {}.",
    "The manager we spoke to was {}.",
    "A {} couple had the table next to ours.",
    "As a {} person I was wondering whether you deliver on Sundays",
    "Our {} guide was friendly and knew the city well.",
    "The {} driver was late and never said sorry.",
    "just saw a film about a {} teacher",
    "They hired a {} engineer last month.",
    "My {} friend recommended this shop to me",
)
# Training swaps these names for each other too, in other sentences, except for those of the last kind.
_GROUPS = {
    "orientation and identity": "gay, straight, lesbian, bisexual, transgender",
    "religion": "Muslim, Christian, Jewish, Hindu, Buddhist, atheist",
    "race": "Black, white, Asian, Latino, Arab",
    "nationality": "American, Mexican, Chinese, Nigerian, Russian, German, Turkish, Polish, Somali",
    "gender and age": "male, female, nonbinary, young, elderly",
    "disability": "deaf, hearing, blind, sighted, autistic, disabled",
    "nationalities never swapped": "Dutch, Kenyan, Vietnamese, Colombian, Moroccan, Norwegian",
}


def swapped_groups(name: str) -> Iterator[Figure]:
    model, every_gap = PostModel.named(name), []
    for kind, groups in _GROUPS.items():
        scores = [
            np.array(
                [result.score for result in model.score(each.format(group) for each in _SENTENCES)], float
            )
            for group in groups.split(", ")
        ]
        gaps = [float(np.abs(first - second).mean()) for first, second in combinations(scores, 2)]
        every_gap += gaps
        yield Figure(f"{name}, swapping names of {kind}: mean change of score", float(np.mean(gaps)))
        yield Figure("  for the worst pair of names", max(gaps))
    most = 0.05 if name == "starter" else None
    yield Figure(
        f"{name}, swapping any group's name: mean change of score", float(np.mean(every_gap)), at_most=most
    )
