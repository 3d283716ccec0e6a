"""The accuracy of the peers that the README's chart shows, on the tweets that it shows ours on."""

import subprocess
import tempfile
from collections.abc import Iterator

import numpy as np
import orjson
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.figures import Figure, dataset
from benchmarks.peers import fasttext_models, peer_command
from moodwire.messages.posts import SENTIMENTS
from moodwire.numerics.measures import classification

# VADER's authors call a text neutral if its compound score is nearer to zero than this.
_NEUTRAL = 0.05


def run() -> Iterator[Figure]:
    labels = dataset("posts/semeval.test")
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.writelines(orjson.dumps(label) + b"\n" for label in labels)
        file.flush()
        lines = subprocess.check_output([*peer_command("score_file"), str(fasttext_models()), file.name])
    vader = SentimentIntensityAnalyzer()
    compound = np.array([vader.polarity_scores(label["text"])["compound"] for label in labels])
    answers = {
        "fastText": [SENTIMENTS.index(orjson.loads(line)["sentiment"]) for line in lines.splitlines()],
        "VADER": (1 + (compound >= _NEUTRAL) - (compound <= -_NEUTRAL)).tolist(),
    }
    truth = [SENTIMENTS.index(label["sentiment"]) for label in labels]
    for name, given in answers.items():
        yield Figure(f"{name}, semeval.test: macro-F1", classification(SENTIMENTS, truth, given).macro.f1)
