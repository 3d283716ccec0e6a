"""The starter's speed, beside roberta-base reading the same sentences: `python -m benchmarks.qa.encoder`."""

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
PAIRS = {"short answers": slice(0, 6000, 30), "long answers": slice(-800, None, 20)}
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
        for title, batch in BATCHES.items():
            command = [*peer_command("roberta_sentences", TRANSFORMERS), str(roberta_models()), str(batch)]
            done = subprocess.run(command, input=orjson.dumps(sentences), stdout=subprocess.PIPE, check=True)
            theirs = float(done.stdout)
            yield Figure(
                f"  roberta-base in transformers, {title}", len(sentences) / theirs, "sentences/CPU-s"
            )
            yield Figure("  Moodwire against it", theirs / ours, "x", at_least=10 if batch == 1 else None)


if __name__ == "__main__":
    print(*run(), sep="\n")
