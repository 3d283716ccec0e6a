"""Training a posts model: words and topics from all the texts, then each head from those labelled for it."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from moodwire.emotions import gis, lbfgs, prior
from moodwire.emotions.features import Features, Reading
from moodwire.emotions.model import Heads
from moodwire.emotions.sparse import Sparse
from moodwire.kernels import Floats
from moodwire.posts.examples import Examples, Votes
from moodwire.posts.options import TrainingOptions, min_count
from moodwire.posts.reader import TextReader
from moodwire.progress import Progress
from moodwire.text.hashtags import find_with_hashtags
from moodwire.text.lexicon import Lexicon
from moodwire.text.misspellings import with_misspellings
from moodwire.text.table import Table
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.topics.model import TopicModel


def train(
    examples: Examples, unlabelled: Sequence[str], options: TrainingOptions, progress: Progress
) -> tuple[TextReader, Heads, dict[str, Any]]:
    """A model's parts, and the record of how they were made."""
    rng = np.random.default_rng(options.seed)
    reader = _train_reader([*examples.texts, *unlabelled], options, rng, progress)
    reading = reader.read(tokenize(examples.texts))
    keys = (
        prior.supported_keys(reading, min_count(len(examples)))
        if options.form == "rich"
        else np.zeros(0, np.uint64)
    )
    features = Features(options.form, len(reader.topics), len(reader.vocabulary), Table(keys))
    heads = _train_heads(features, reader.vocabulary, reading, examples, options, rng, progress)
    counts = {"labels": len(examples), "unlabelled": len(unlabelled)}
    return reader, heads, {"training": counts | msgspec.structs.asdict(options)}


def _train_reader(
    texts: Sequence[str], options: TrainingOptions, rng: np.random.Generator, progress: Progress
) -> TextReader:
    tokens = tokenize(texts)
    vocabulary = Vocabulary.learn(tokens, min_count(len(texts)))
    topics = TopicModel.train(
        vocabulary,
        *find_with_hashtags(vocabulary, tokens),
        topics=options.topic_count(len(texts)),
        window=options.window,
        sweeps=options.sweep_count(),
        rng=rng,
        progress=progress,
    )
    return TextReader(vocabulary, with_misspellings(Lexicon.from_vader(), vocabulary), topics)


def _train_heads(
    features: Features,
    vocabulary: Vocabulary,
    reading: Reading,
    examples: Examples,
    options: TrainingOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> Heads:
    design = features.of(reading)
    spread = prior.spread(features, vocabulary, reading, design)
    sentiment = _train_head("sentiment", examples.sentiment, design, spread, options, rng, progress)
    emotions = _train_head("emotions", examples.emotions, design, spread, options, rng, progress)
    weights = np.hstack([sentiment, emotions])
    return Heads(features, weights, examples.sentiment.names[: sentiment.shape[1]], examples.emotions.names)


def _train_head(
    name: str,
    votes: Votes,
    design: Sparse,
    spread: Sparse,
    options: TrainingOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> Floats:
    rows = votes.labelled()
    if not len(rows):
        return np.zeros((design.width, 0), np.float32)
    iterations = options.iteration_count()
    total = iterations if options.trainer == "gis" else lbfgs.most_steps(options.precision, iterations)
    steps = itertools.count(1)

    def step() -> None:
        progress(name, next(steps), total)

    if options.trainer == "gis":
        weights = gis.train(design.take(rows), votes.shares[rows], iterations, step)
    else:
        problem = lbfgs.Problem(design, votes.shares, votes.importance, spread).take(rows)
        weights = lbfgs.train(problem, options.precision, iterations, rng, step)
    progress(name, total, total)
    return weights
