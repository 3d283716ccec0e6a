"""The command line, from a process's start to its end. The floor is the same driver, echoing its input."""

import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import MOODWIRE, dataset, timed_run
from benchmarks.peers import CRFSUITE, NETWORK, fasttext_models, peer_command
from benchmarks.timings.inputs import Inputs, graph, pairs, post_labels, posts
from benchmarks.timings.timing import Timing

_FLOOR = sys.executable, "-m", "benchmarks.timings.floor"


def run(inputs: Inputs) -> Iterator[Timing]:
    def timing(title: str, ours: Sequence[object], peer: Sequence[object] = (), floor: str = "") -> Timing:
        output = inputs.folder / "output"
        cpu, clock = timed_run([MOODWIRE, *ours], output)
        others = (
            timed_run(each, output)[0] if each else None
            for each in (peer, floor and (*_FLOOR, "file", floor))
        )
        return Timing(title, cpu, *others, clock)  # type: ignore[call-arg]

    fasttext = *peer_command("score_file"), fasttext_models()
    sizes = (
        ("short", 1),
        ("short", 1000),
        ("short", 1_000_000),
        ("long", 50_000),
        ("emoji", 200_000),
        ("Chinese", 200_000),
    )
    for kind, count in sizes:
        file, model = inputs.file("posts.jsonl", posts(kind, count)), inputs.model("posts", kind)
        yield timing(f"`score`, {count:,} {kind}", ("score", file, "--model", model), (*fasttext, file), file)
    table = _as_table(inputs.folder / "posts.csv", 200_000)
    to_table = "score", table, "--model", "fast", "--output", inputs.folder / "results.csv"
    yield timing("`score`, 200,000 short, CSV to CSV", to_table, (*fasttext, table), table)

    crfsuite = *peer_command("label_file", CRFSUITE), inputs.crfsuite
    for kind, count in (
        ("short", 1),
        ("short", 1000),
        ("short", 20_000),
        ("long", 1000),
        ("emoji", 5000),
        ("Chinese", 5000),
    ):
        file, model = inputs.file("pairs.jsonl", pairs(kind, count)), inputs.model("qa", kind)
        yield timing(f"`qa`, {count:,} {kind}", ("qa", file, "--model", model), (*crfsuite, file), file)

    for kind, count in (("sparse", 1), ("sparse", 1000), ("sparse", 1_000_000), ("hubs", 1_000_000)):
        links, labels = map(inputs.file, ("links.jsonl", "labels.jsonl"), graph(kind, count))
        peer = *peer_command("network_users", NETWORK), links, labels
        yield timing(
            f"`users`, {count:,} links, {kind}", ("users", "--links", links, "--labels", labels), peer, links
        )

    out = "--out", inputs.folder / "model"
    for count in (1000, 43_000):
        file = inputs.file("labels.jsonl", post_labels(count))
        yield timing(
            f"`train posts`, {count:,}",
            ("train", "posts", file, *out),
            (*peer_command("timed"), "train", file),
            file,
        )
    yield timing("`evaluate posts`, 43,000", ("evaluate", "posts", file, "--model", "fast"), floor=file)
    yield timing("`suggest`, 100 of 43,000", ("suggest", file, "--model", "fast"), floor=file)
    file = inputs.file("reviews.jsonl", dataset("qa/hu-liu.train"))
    yield timing("`train qa`, 447 reviews", ("train", "qa", file, *out), floor=file)
    yield timing("`evaluate qa`, the same", ("evaluate", "qa", file), floor=file)
    yield timing("`topics`", ("topics", "--model", "fast"))


def _as_table(path: Path, count: int) -> str:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ("id", "user", "text"))
        writer.writeheader()
        writer.writerows(posts("short", count))
    return str(path)
