"""Rebuild the starter Q&A model on the packaged encoder: `python -m recipes.qa DATA`."""

import random
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import msgspec

from moodwire.encoder.model import Encoder
from moodwire.messages.qa import QALabel
from moodwire.qa import keywords, two_level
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
from recipes.qa_fast import ASKED, SEED, as_answers, generator, training_sets
from recipes.qa_pairs import enough_labels
from recipes.qa_things import thing_labels
from recipes.sets import Label, read_set, written_sets
from stream_app.terminal import progress_bars

# How many labels of each set are taken, and how much each counts. They were chosen on held-out parts.
SENTIMENT = {
    "qa/finegrained": (206, 1.0),
    "generated": (8000, 0.3),
    "enough": (300, 1.0),
    "posts/senti4sd": (1200, 0.35),
    "written": (1500, 0.3),
    "written-other": (1000, 0.3),
}
KEYWORDS = {"qa/hu-liu": 1800, "targets/mams": 1200, "written-targets": 350, "things": 3000}
OPTIONS = QATrainingOptions(variance=1.0)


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


def build(for_sentiment: list[QAExample], for_keywords: list[QAExample]) -> QAModel:
    """Topics come first, since clauses are cut by them. The vocabulary and lexicon are those of `fast`."""
    fast, encoder = QAModel.named("fast"), Encoder.packaged()
    reader = PairReader(fast.vocabulary, fast.opinions, Crf.blank(keywords.SHAPE), encoder)
    with progress_bars() as progress:
        words = keyword_examples(for_keywords, reader)
        assert words is not None
        topics = fit_keywords(words, reader.keywords, OPTIONS, progress)
        clauses = sentiment_examples(for_sentiment, replace(reader, keywords=topics))
        assert clauses is not None
        sentiment = fit_sentiment(clauses, Crf.blank(two_level.SHAPE), OPTIONS, progress)
    details = encoder.reference()[0] | {"sets": sorted(SENTIMENT | KEYWORDS)}
    shares = label_shares(clauses)
    return QAModel(fast.vocabulary, fast.opinions, sentiment, topics, shares, details, encoder=encoder)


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
    folder = Path(sys.argv[1])
    starter = build(*(list(chain(*labels(folder).values())) for labels in (sentiment_labels, keyword_labels)))
    starter.save(model_folder("starter", KIND))
    print(starter.version)
