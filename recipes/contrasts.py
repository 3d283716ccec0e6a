"""Generated posts that say something of each of two things, from model-written frames and words."""

import random
from collections.abc import Iterator

from recipes.sets import Label

_THINGS = """waiter pasta dessert wine lobby pool shower wifi keyboard speaker charger cable manual packaging
courier checkout website fabric zip sole seats brakes engine dealer plot acting graphics soundtrack menu
layout reception parking garden teacher venue sound Norvo Kestrel Parcelo Brightline Halden Voltra"""
_WORDS = {
    "positive": "great good lovely excellent brilliant superb perfect amazing wonderful friendly reliable "
    "delightful solid impressive comfortable helpful nice decent",
    "negative": "awful bad terrible dreadful useless horrible poor disappointing rude slow dirty flimsy "
    "unreliable overpriced broken noisy rubbish mediocre",
}
_CLAUSES = {
    "positive": "the {thing} is {word}|the {thing} was {word}|{word} {thing}|really {word} {thing}|"
    "I love the {thing}|we liked the {thing}|the {thing} works a treat|no complaints about the {thing}",
    "negative": "the {thing} is {word}|the {thing} was {word}|{word} {thing}|really {word} {thing}|"
    "I hate the {thing}|the {thing} let us down|the {thing} is a joke|not happy with the {thing}",
    "neutral": "we asked about the {thing}|I saw the {thing} on Monday|it comes with the {thing}|"
    "my sister chose the {thing}",
}
_CONTRASTS = ", but ", " but ", ", though ", ", ", ". However, ", ". ", ", whereas ", "; ", " and "
_SEQUELS = " and ", ", ", ". "


def contrast_labels(count: int, rng: random.Random) -> Iterator[Label]:
    for _ in range(count):
        things = rng.sample(_THINGS.split(), 2)
        verdicts = rng.choices(list(_CLAUSES), (5, 5, 1.5), k=2)
        link = rng.choice(_CONTRASTS if {*verdicts} == {*_WORDS} else _SEQUELS)
        text = link.join(_clause(*each, rng) for each in zip(things, verdicts, strict=True))
        targets = [
            {"subject": thing, "sentiment": verdict} for thing, verdict in zip(things, verdicts, strict=True)
        ]
        yield {"text": text + rng.choice(["", ".", "!"]), "targets": targets}


def _clause(thing: str, verdict: str, rng: random.Random) -> str:
    word = rng.choice(_WORDS.get(verdict, "plain").split())
    clause = rng.choice(_CLAUSES[verdict].split("|")).format(thing=thing, word=word)
    return clause.replace(f"the {thing}", thing) if thing.istitle() else clause
