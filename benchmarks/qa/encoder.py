"""The starter's speed, beside roberta-base reading the same sentences."""

import subprocess
from collections.abc import Iterator
from functools import partial

import orjson

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.peers import TRANSFORMERS, peer_command, roberta_models
from benchmarks.qa.speed import workloads
from moodwire.qa.model import QAModel
from moodwire.text.sentences import sentence_spans

# The pairs are spread over the set, so few share a question. No answer is read twice.
PAIRS = {"short answers": slice(0, 5000, 50), "long answers": slice(-400, -4, 25)}
BATCHES = {"a sentence at a time": 1, "in sorted batches of 8": 8}


def run() -> Iterator[Figure]:
    model = QAModel.starter()
    model.warm_up()
    for name, every in workloads().items():
        pairs = every[PAIRS[name]]
        sentences = [pair["answer"][a:b] for pair in pairs for a, b in sentence_spans(pair["answer"])]
        model.score(every[-3:])
        ours = cpu_seconds(partial(model.score, pairs))
        yield Figure(
            f"The starter, text to labels and keywords, {name}", len(sentences) / ours, "sentences/CPU-s"
        )
        command = [*peer_command("roberta_sentences", TRANSFORMERS), str(roberta_models())]
        command += map(str, BATCHES.values())
        done = subprocess.run(command, input=orjson.dumps(sentences), stdout=subprocess.PIPE, check=True)
        for (title, batch), theirs in zip(BATCHES.items(), map(float, done.stdout.split()), strict=True):
            rate = len(sentences) / theirs
            yield Figure(f"  roberta-base in transformers, {title}", rate, "sentences/CPU-s")
            yield Figure("  Moodwire against it", theirs / ours, "x", at_least=10 if batch == 1 else None)
