"""With no encoder: labelling and training beside CRFsuite, in the library and from Kafka to Kafka."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import orjson
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.figures import Figure, cpu_seconds, dataset
from benchmarks.peer_scripts import crfsuite_qa
from benchmarks.peers import CRFSUITE, peer_command
from benchmarks.qa.quality import TARGETS, items, labelled, trained
from benchmarks.qa.rivals import Items, train_crfsuite
from benchmarks.worker.harness import new_bench
from moodwire.progress import silent
from moodwire.qa.crf import Crf
from moodwire.qa.model import QAModel
from moodwire.qa.opinions import shop_words
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.training import fit_keywords, fit_sentiment, keyword_examples, sentiment_examples
from moodwire.text.sentences import sentence_spans

PEER_SECONDS = 8
# The peer is timed with and without its topics' chain. Moodwire always finds keywords.
PEERS = {"with keywords": True, "without keywords": False}


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lexicon = SentimentIntensityAnalyzer().lexicon | shop_words()
        crfsuite_qa.train(dataset("qa/hu-liu.train"), lexicon, folder)
        yield from labelling(folder)
        yield from training(folder)
        yield from service(folder)


def workloads() -> dict[str, list[dict[str, Any]]]:
    """Real questions with whole reviews as answers, and with those cut into answers of two sentences."""
    reviews = dataset("qa/subjqa.unlabelled")
    short: list[dict[str, Any]] = []
    for pair in reviews:
        spans = sentence_spans(pair["answer"])
        short += [
            pair | {"answer": pair["answer"][a:b]}
            for (a, _), (_, b) in zip(spans[::2], spans[1::2], strict=False)
        ]
    return {"short answers": short, "long answers": reviews}


def labelling(folder: Path) -> Iterator[Figure]:
    model = QAModel.named("fast")
    for name, pairs in workloads().items():
        model.score(pairs[:100])
        sentences = sum(len(sentence_spans(pair["answer"])) for pair in pairs)
        ours = cpu_seconds(partial(model.score, pairs))
        yield Figure(f"Text to labels and keywords, {name}", sentences / ours, "sentences/CPU-s")
        for title, with_topics in PEERS.items():
            theirs = cpu_seconds(partial(list, map(crfsuite_qa.labeller(folder, with_topics), pairs)))
            yield Figure(f"  python-crfsuite, {title}", sentences / theirs, "sentences/CPU-s")
            yield Figure("  Moodwire against it", theirs / ours, "x", at_least=5 if with_topics else None)


def training(folder: Path) -> Iterator[Figure]:
    """From features in memory to weights."""
    for name in TARGETS:
        model, labels = trained(name), labelled(name, "train")
        for title, field, make, fit in (
            ("sentiment", model.sentiment, sentiment_examples, fit_sentiment),
            ("keywords", model.keywords, keyword_examples, fit_keywords),
        ):
            if examples := make(labels, model.reader):
                ours = cpu_seconds(
                    partial(fit, examples, Crf.blank(field.shape), QATrainingOptions(), silent)
                )
                rows = items(name, "train") if title == "sentiment" else Items.of(examples, field.keys)
                theirs = cpu_seconds(partial(train_crfsuite, rows.sequences(), str(folder / "timed"), 1.0))
                yield Figure(f"Training {title} on {name}", ours, "CPU-s")
                yield Figure("  CRFsuite's time against it", theirs / ours, "x", at_least=1)


def service(folder: Path) -> Iterator[Figure]:
    with new_bench() as bench:
        for (name, pairs), count in zip(workloads().items(), (120_000, 20_000), strict=True):
            source = name.split()[0]
            numbered = enumerate(islice(cycle(pairs), count))
            bench.load(source, (orjson.dumps(pair | {"id": str(number)}) for number, pair in numbered))
            ours = bench.drain(bench.worker("qa", source, qa_topic=source), f"{source}.qa-sentiment", count)
            yield Figure(f"Kafka to Kafka, {name}", ours.per_cpu_second, "pairs/CPU-s")
            yield Figure("  peak memory", ours.peak_memory, "MB")
            for title, with_topics in PEERS.items():
                peer = "keywords" if with_topics else "sentiment"
                command = [
                    *peer_command("quix_crfsuite", CRFSUITE),
                    bench.address,
                    source,
                    f"{source}.{peer}",
                    peer,
                    str(folder),
                ]
                theirs = bench.drain(
                    bench.peer(command), f"{source}.{peer}", count, PEER_SECONDS
                ).per_cpu_second
                yield Figure(f"  Quix Streams with python-crfsuite, {title}", theirs, "pairs/CPU-s")
                yield Figure("  Moodwire against it", ours.per_cpu_second / theirs, "x", at_least=3)
