"""The CPU seconds of a peer as a library: `timed score MODELS FILE`, `train FILE`, `users ...`."""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson


def records(file: str) -> list[Any]:
    return list(map(orjson.loads, Path(file).read_bytes().splitlines()))


def score(models: str, file: str) -> Callable[[], object]:
    from benchmarks.peer_scripts.scorers import fasttext_scorer

    scorer, posts = fasttext_scorer(Path(models)), records(file)
    return lambda: list(map(scorer, posts))


def train(file: str) -> Callable[[], object]:
    from benchmarks.peer_scripts.train_fasttext import train_both

    posts, folder = records(file), tempfile.TemporaryDirectory()
    return lambda: train_both(posts, Path(folder.name))


def users(links: str, labels: str) -> Callable[[], object]:
    from benchmarks.peer_scripts.network_users import sides

    given = records(links), records(labels)
    sides(given[0][:1], given[1][:1])
    return lambda: sides(*given)


if __name__ == "__main__":
    work = globals()[sys.argv[1]](*sys.argv[2:])
    gc.freeze()
    runs: list[float] = []
    # The best of a few, as ours is, and the first reads the model from disk.
    while len(runs) < 2 or (sum(runs) < 0.5 and len(runs) < 20):
        start = time.process_time()
        work()
        runs.append(time.process_time() - start)
    print(min(runs))
