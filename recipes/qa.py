"""Rebuild the starter Q&A model on the packaged encoder: `python -m recipes.qa DATA`."""

import random
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from moodwire.encoder.model import Encoder
from moodwire.messages.qa import QALabel
from moodwire.qa import keywords
from moodwire.qa.crf import Crf
from moodwire.qa.examples import QAExample
from moodwire.qa.model import KIND, QAModel
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.reader import PairReader
from moodwire.qa.training import (
    fit_keywords,
    fit_sentiment,
    keyword_examples,
    label_shares,
    sentiment_examples,
)
from moodwire.storage import model_folder
from recipes.qa_fast import ASKED, SEED, WORDS, Stages, as_answers, generator, pruned, training_sets
from recipes.qa_pairs import enough_labels
from recipes.qa_seen import as_if_unseen
from recipes.qa_things import thing_labels
from recipes.sets import Label, read_set, written_sets
from stream_app.terminal import progress_bars

# How many labels of each set are taken, and how much each counts. They were chosen on held-out parts.
SENTIMENT = {
    "qa/finegrained": (206, 1.0),
    "generated": (8000, 0.3),
    "enough": (600, 1.0),
    "posts/senti4sd": (2400, 0.35),
    "written": (1500, 0.3),
    "written-other": (1000, 0.3),
}
KEYWORDS = {"qa/hu-liu": 1800, "targets/mams": 1200, "written-targets": 350, "things": 3000}
OPTIONS = QATrainingOptions(variance=0.8, firmness=4)
# The prior is centred on this share of the word weights that are learned from all the posts, with no encoder.
WORD_SHARE = 0.5


def sentiment_labels(data: Path) -> dict[str, list[QAExample]]:
    sets, written, chance = training_sets(data), written_sets(data), random.Random(SEED)
    generate = generator(sets)
    sets["generated"] = list(generate.labels(SENTIMENT["generated"][0]))
    sets["enough"] = list(enough_labels(SENTIMENT["enough"][0], SEED))
    sets |= {name: list(as_answers(written[name], False)) for name in ("written", "written-other")}
    labels: dict[str, list[QAExample]] = {}
    for name, (count, weight) in SENTIMENT.items():
        for label in chance.sample(sets[name], min(count, len(sets[name]))):
            if name != "generated" and chance.random() < ASKED:
                label = label | {"question": generate.question()}
            labels.setdefault(name, []).append(QAExample.of(msgspec.convert(label, QALabel), weight))
    return labels


def keyword_labels(data: Path) -> dict[str, list[QAExample]]:
    sets = {
        "qa/hu-liu": list(_marked_sentences(read_set(data, "qa/hu-liu.train"))),
        "targets/mams": list(map(_with_subjects_marked, read_set(data, "targets/mams.train"))),
        "written-targets": list(map(_with_subjects_marked, written_sets(data)["written-targets"])),
        "things": list(thing_labels(KEYWORDS["things"], SEED)),
    }
    chance = random.Random(SEED)
    return {
        name: [
            QAExample.of(msgspec.convert(label, QALabel))
            for label in chance.sample(sets[name], min(count, len(sets[name])))
        ]
        for name, count in KEYWORDS.items()
    }


def build(data: Path) -> QAModel:
    """Topics come first, since clauses are cut by them."""
    words, encoder = Stages(training_sets(data)).words(), Encoder.packaged()
    base = pruned(replace(words.sentiment, weights=words.sentiment.weights * np.float32(WORD_SHARE)))
    reader = PairReader(words.vocabulary, words.opinions, Crf.blank(keywords.SHAPE), encoder)
    with progress_bars() as progress:
        marked = keyword_examples(list(chain(*keyword_labels(data).values())), reader)
        assert marked is not None
        topics = fit_keywords(marked, reader.keywords, OPTIONS, progress)
        shifted = as_if_unseen(encoder, read_set(data, "qa/finegrained.train"))
        reader = replace(reader, keywords=topics, encoder=shifted)
        clauses = sentiment_examples(list(chain(*sentiment_labels(data).values())), reader)
        assert clauses is not None
        sentiment = fit_sentiment(clauses, base, OPTIONS, progress)
    details = encoder.reference()[0] | {"sets": sorted(WORDS | SENTIMENT | KEYWORDS)}
    shares = label_shares(clauses)
    return QAModel(words.vocabulary, words.opinions, sentiment, topics, shares, details, encoder=encoder)


def _marked_sentences(reviews: list[Label]) -> Iterator[Label]:
    """hu-liu marks a topic only where it is judged, so its other sentences are left out."""
    for review in reviews:
        for sentence in review["sentences"]:
            start, end = sentence["start"], sentence["end"]
            spans = [
                {"start": span["start"] - start, "end": span["end"] - start}
                for span in review["keywords"]
                if start <= span["start"] and span["end"] <= end
            ]
            if spans:
                yield {"answer": review["answer"][start:end], "keywords": spans}


def _with_subjects_marked(post: Label) -> Label:
    names = "|".join(re.escape(target["subject"]) for target in post["targets"])
    found = re.finditer(rf"(?<!\w)(?:{names})(?!\w)", post["text"], re.IGNORECASE)
    return {
        "answer": post["text"],
        "keywords": [{"start": each.start(), "end": each.end()} for each in found],
    }


if __name__ == "__main__":
    starter = build(Path(sys.argv[1]))
    starter.save(model_folder("starter", KIND))
    print(starter.version)
