"""Rebuild the Q&A model `fast` from the training sets in DATA: `python -m recipes.qa_fast DATA`."""

import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from moodwire.messages.labels import tally
from moodwire.messages.qa import QALabel
from moodwire.qa.crf import Crf
from moodwire.qa.examples import QAExample
from moodwire.qa.model import KIND, QAModel
from moodwire.qa.opinions import Opinions, opinions_in, shop_words
from moodwire.qa.options import QATrainingOptions
from moodwire.storage import model_folder
from moodwire.text.tokens import tokenize
from recipes.qa_pairs import SIDES, Generator
from recipes.sets import Label, read_set
from stream_app.terminal import progress_bars

SEED = 0
# The first stage learns the words from all that there is, and the second adapts that to answers of many
# sentences. In a single stage the posts outvote the few reviews on how sentences follow each other.
# The numbers say how much a label of each set counts, chosen on held-out parts of the training sets.
WORDS = {
    "generated": 0.8,
    "posts/senti4sd": 2.0,
    "posts/vader-ratings": 0.5,
    "posts/dynasent": 0.5,
    "posts/semeval": 0.3,
    "posts/goemotions": 0.3,
    "qa/hu-liu": 0.2,
}
ANSWERS = {"generated": 0.035, "posts/senti4sd": 0.35, "qa/finegrained": 1.0}
GENERATED = 20_000
# The sets have no questions. Were only generated answers to have one, a question would itself be a cue.
ASKED = 0.3
MOST_FEATURES = 350_000
# On held-out reviews the model says neutral too often. This many times its share tips the close calls.
NEUTRAL_SHARE = 3.5


def training_sets(data: Path) -> dict[str, list[Label]]:
    sets = {}
    for name in sorted((WORDS | ANSWERS).keys() - {"generated"}):
        records = read_set(data, f"{name}.train")
        sets[name] = (
            list(as_answers(records, name == "posts/senti4sd")) if name.startswith("posts") else records
        )
    return sets


def as_answers(posts: list[Label], split: bool) -> Iterator[Label]:
    """The posts on which most readers agree, as answers. Unless it is `split`, each is one sentence."""
    for post in posts:
        votes = tally(post.get("sentiment"))
        for sentiment, count in votes.items():
            if count >= 0.6 * sum(votes.values()):
                sentences = (
                    None if split else [{"start": 0, "end": len(post["text"]), "sentiment": sentiment}]
                )
                yield {"answer": post["text"], "sentiment": sentiment, "sentences": sentences}


def generator(sets: dict[str, list[Label]]) -> Generator:
    """It asks about the shop words and the lexicon's commoner ones, and quotes short review sentences."""
    reviews = sets["posts/dynasent"] + sets["posts/vader-ratings"]
    counts = Counter(tokenize([label["answer"] for label in reviews]).words())
    common = [word for word, count in counts.items() if count >= 10 and word.isalpha()]
    cues, _ = opinions_in(*Opinions.build().lookup, tokenize(common))
    valences = {word: value for word, value in zip(common, cues.prior, strict=True) if abs(value) >= 1.5}
    words = {
        side: [word for word, value in (valences | shop_words()).items() if value * side > 0]
        for side in (-1, 1)
    }
    short = [
        (label["answer"][span["start"] : span["end"]], span.get("sentiment"))
        for label in sets["qa/hu-liu"]
        for span in label["sentences"]
        if 15 < span["end"] - span["start"] < 60
    ]
    short += [
        (label["answer"], label["sentiment"]) for label in sets["posts/dynasent"] if len(label["answer"]) < 45
    ]
    return Generator(
        words, {side: [text for text, name in short if name == SIDES[side]] for side in (-1, 1)}, SEED
    )


class Stages:
    """Trains one stage after another, from one stream of generated pairs."""

    def __init__(self, sets: dict[str, list[Label]]) -> None:
        self._sets, self._generate, self._chance = sets, generator(sets), random.Random(SEED)

    def words(self) -> QAModel:
        return self.stage(WORDS, QATrainingOptions(variance=1.0, min_count=3), None)

    def stage(self, weights: dict[str, float], options: QATrainingOptions, base: QAModel | None) -> QAModel:
        labelled = []
        for name, weight in weights.items():
            for label in self._generate.labels(GENERATED) if name == "generated" else self._sets[name]:
                if name != "generated" and self._chance.random() < ASKED:
                    label = label | {"question": self._generate.question()}
                labelled.append(QAExample.of(msgspec.convert(label, QALabel), weight))
        with progress_bars() as progress:
            return QAModel.fit(labelled, options, base, progress)


def build(sets: dict[str, list[Label]]) -> QAModel:
    stages = Stages(sets)
    words = stages.words()
    model = stages.stage(ANSWERS, QATrainingOptions(variance=0.6, firmness=1), words)
    shares = model.shares * [NEUTRAL_SHARE, 1, 1, 1]
    # The second stage has counted its texts' words again, so the first one's vocabulary is the truer.
    return replace(
        model,
        vocabulary=words.vocabulary,
        sentiment=pruned(model.sentiment),
        shares=shares / shares.sum(),
        details={"sets": sorted(WORDS | ANSWERS)},
    )


def pruned(crf: Crf) -> Crf:
    strongest = np.sort(np.argsort(-abs(crf.weights).sum(axis=1))[:MOST_FEATURES])
    return replace(crf, keys=crf.keys[strongest], weights=crf.weights[strongest])


if __name__ == "__main__":
    fast = build(training_sets(Path(sys.argv[1])))
    fast.save(model_folder("fast", KIND))
    print(fast.version)
