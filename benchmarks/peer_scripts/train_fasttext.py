"""Train fastText's two models on the starter's own training sets: `train_fasttext DATA FOLDER`."""

import gzip
import sys
from pathlib import Path
from random import Random
from typing import Any

import fasttext
import orjson

from benchmarks.peer_scripts.scorers import HEADS, spaced

SETS = ("semeval", "goemotions", "vader-ratings", "dynasent", "senti4sd")


def main(data: Path, folder: Path) -> None:
    posts: list[dict[str, Any]] = []
    for name in SETS:
        with gzip.open(data / "posts" / f"{name}.train.jsonl.gz") as lines:
            posts += map(orjson.loads, lines)
    Random(0).shuffle(posts)
    train_both(posts, folder)


def train_both(posts: list[dict[str, Any]], folder: Path) -> None:
    for head in HEADS:
        examples = folder / f"{head}.txt"
        labelled = (post for post in posts if post.get(head))
        examples.write_text(
            "".join(f"__label__{top(post[head])} {spaced(post['text'])}" for post in labelled)
        )
        # Ten dimensions and bigrams, as fastText's paper has for sentiment. The default, 100, is slower.
        # Each thread sets a tenth of the starting weights, so fewer leave some as whatever memory held.
        options = {"dim": 10, "wordNgrams": 2, "bucket": 200_000, "epoch": 5, "thread": 10, "verbose": 0}
        fasttext.train_supervised(str(examples), **options).save_model(str(folder / f"{head}.bin"))
        examples.unlink()


def top(label: str | dict[str, float]) -> str:
    return label if isinstance(label, str) else max(label, key=label.__getitem__)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
