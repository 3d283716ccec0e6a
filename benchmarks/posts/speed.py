"""CPU time of `moodwire score`, of the library and of Gibbs sampling, each beside its peer."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.figures import MOODWIRE, Figure, cpu_seconds, dataset, timed_run
from benchmarks.peers import fasttext_models, peer_command
from benchmarks.tweets import distinct_posts, distinct_texts
from moodwire.posts.model import PostModel
from moodwire.text.tokens import tokenize
from moodwire.topics import gibbs
from moodwire.topics.biterms import biterms, contents

_POSTS = 1_000_000
_TOPICS, _SWEEPS = 100, 30
_SCORE = [MOODWIRE, "score", "--model", "fast"]
_ROOT = Path(__file__).parents[2]


def run() -> Iterator[Figure]:
    for part in (one_post, wheel, command, library, sampling):
        yield from part()


def one_post() -> Iterator[Figure]:
    """The post is in German, so that the starter must load its encoder."""
    with tempfile.TemporaryDirectory() as folder:
        post, results = Path(folder, "post.txt"), Path(folder, "results.jsonl")
        post.write_text("Die Lieferung kam leider drei Tage nach dem Termin an")
        for model, most in (("starter", 2.5), ("fast", 1.5)):
            waits = [_run([MOODWIRE, "score", "--model", model, str(post)], results, 1)[1] for _ in range(6)]
            what = f"score with {model}, one post, after the first run"
            yield Figure(what, statistics.median(waits[1:]), "s", at_most=most)


def wheel() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        options = "--quiet", "--no-deps", "--wheel-dir", folder
        subprocess.run([sys.executable, "-m", "pip", "wheel", *options, str(_ROOT)], check=True)
        [built] = Path(folder).iterdir()
        yield Figure("the wheel", built.stat().st_size / 1e6, "MB", at_most=90)


def command() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        one, many, results = (Path(folder, name) for name in ("one.jsonl", "many.jsonl", "results.jsonl"))
        for path, count in ((one, 1), (many, _POSTS)):
            with path.open("wb") as file:
                file.writelines(post + b"\n" for post in distinct_posts(count))
        _run([*_SCORE, str(one)], results, 1)  # It compiles the kernels.
        peer = [*peer_command("score_file"), str(fasttext_models())]
        ours, theirs = (_run([*program, str(many)], results, _POSTS)[0] for program in (_SCORE, peer))
    yield Figure("score with fast, a million posts", _POSTS / ours, "per CPU-s")
    yield Figure("a fastText script, the same file", _POSTS / theirs, "per CPU-s")
    yield Figure("score over the fastText script", theirs / ours, "x", at_least=2)


def library() -> Iterator[Figure]:
    texts = list(distinct_texts(20_000))
    vader = SentimentIntensityAnalyzer()
    ours, theirs = (
        min(cpu_seconds(partial(list, map(score, texts))) for _ in range(3))
        for score in (PostModel.named("fast").score, vader.polarity_scores)
    )
    yield Figure("library with fast, a post at a time", 1e6 * ours / len(texts), "µs a post")
    yield Figure("VADER, the same posts", 1e6 * theirs / len(texts), "µs a post")
    yield Figure("library over VADER", theirs / ours, "x", at_least=1)


def sampling() -> Iterator[Figure]:
    """Both samplers start at random on the same biterms. Later sweeps, when few biterms move, favour ours."""
    reader = PostModel.named("fast").reader
    tokens = tokenize([label["text"] for label in dataset("posts/semeval.train")[:20_000]])
    pairs = biterms(
        contents(tokens.bounds, reader.vocabulary.find(tokens), reader.topics.lookup.word_of_row), window=5
    )
    rng = np.random.default_rng(0)

    def sample(sweeps: int) -> None:
        assigned = rng.integers(_TOPICS, size=len(pairs), dtype=np.int32)
        sampler = gibbs.sweeps(pairs, assigned, np.zeros((pairs.max() + 1, _TOPICS), np.float32), rng)
        list(itertools.islice(sampler, sweeps))

    sample(1)
    ours = cpu_seconds(lambda: sample(_SWEEPS))
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, pairs)
        peer = [
            *peer_command("bitermplus_gibbs", ("bitermplus==1.0.0",)),
            file.name,
            str(_TOPICS),
            str(_SWEEPS),
        ]
        theirs = float(subprocess.check_output(peer, env=os.environ | {"OMP_NUM_THREADS": "1"}))
    yield Figure("Gibbs sampling, 100 topics", len(pairs) * _SWEEPS / ours, "per CPU-s")
    yield Figure("bitermplus, the same biterms", len(pairs) * _SWEEPS / theirs, "per CPU-s")
    yield Figure("Gibbs sampling over bitermplus", theirs / ours, "x", at_least=5)


def _run(program: Sequence[str], output: Path, lines: int) -> tuple[float, float]:
    """The CPU seconds and the wait for a program that must print so many lines."""
    seconds = timed_run(program, output)
    with output.open("rb") as file:
        if sum(1 for _ in file) != lines:
            raise RuntimeError(f"{program[0]} did not answer every post")
    return seconds
