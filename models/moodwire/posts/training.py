"""Training a posts model: words and topics from all the texts, then each head from those labelled for it."""

import itertools
from collections.abc import Sequence

import numpy as np

from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.hash_table import Table
from moodwire.numerics.kernels import Floats
from moodwire.numerics.sparse import Sparse
from moodwire.posts.examples import HEADS, Examples, Votes
from moodwire.posts.languages import KnownLanguages
from moodwire.posts.options import PostTrainingOptions, min_count
from moodwire.posts.reader import TextReader
from moodwire.posts.tme import gis, lbfgs, prior
from moodwire.posts.tme.consistency import NO_RATES, sentiment_rates
from moodwire.posts.tme.features import Features, Reading
from moodwire.posts.tme.model import Heads
from moodwire.progress import Progress
from moodwire.text.lexicon import Lexicon
from moodwire.text.misspellings import with_misspellings
from moodwire.text.tokens import Spellings, Tokens, tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.text.words import rows_with_hashtags
from moodwire.topics.model import TopicModel


def train(
    examples: Examples,
    unlabelled: Sequence[str],
    topic_texts: Sequence[str] | None,
    options: PostTrainingOptions,
    progress: Progress,
) -> tuple[TextReader, Heads]:
    """A new model's parts. Any `topic_texts` stand in for the labelled texts when topics are learned."""
    rng = np.random.default_rng(options.seed)
    tokens = tokenize([*examples.texts, *unlabelled])
    for_topics = tokens if topic_texts is None else tokenize([*topic_texts, *unlabelled])
    languages = KnownLanguages.of(examples.texts, unlabelled)
    reader = _train_reader(tokens, for_topics, languages, options, rng, progress)
    reading = reader.read(_first_texts(tokens, len(examples)))
    keys = (
        prior.supported_keys(reading, min_count(len(examples)))
        if options.form == "rich"
        else np.zeros(0, np.uint64)
    )
    features = Features(options.form, len(reader.topics), len(reader.vocabulary), Table(keys))
    heads = _train_heads(features, reader.vocabulary, reading, examples, options, rng, progress)
    return reader, heads


def _first_texts(tokens: Tokens, count: int) -> Tokens:
    bounds, kinds, flags, hashes, starts, ends, (letter_bounds, letters) = tokens
    first = slice(bounds[count])
    spellings = Spellings(letter_bounds[: bounds[count] + 1], letters)
    return Tokens(
        bounds[: count + 1], kinds[first], flags[first], hashes[first], starts[first], ends[first], spellings
    )


def _train_reader(
    tokens: Tokens,
    for_topics: Tokens,
    languages: KnownLanguages,
    options: PostTrainingOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> TextReader:
    texts = len(tokens.bounds) - 1
    vocabulary = Vocabulary.learn(tokens, min_count(texts))
    topics = TopicModel.train(
        vocabulary,
        *rows_with_hashtags(vocabulary.lookup, for_topics),
        topics=options.topic_count(texts),
        window=options.window,
        sweeps=options.sweep_count(),
        rng=rng,
        progress=progress,
    )
    return TextReader(vocabulary, with_misspellings(Lexicon.from_vader(), vocabulary), topics, languages)


def _train_heads(
    features: Features,
    vocabulary: Vocabulary,
    reading: Reading,
    examples: Examples,
    options: PostTrainingOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> Heads:
    design = features.of(reading)
    spread = prior.spread(features, vocabulary, reading, design)
    rngs = dict(zip(HEADS, rng.spawn(len(HEADS)), strict=True))
    sentiment, emotions, categories = on_all_cores(
        lambda head: _train_head(head, examples.votes(head), design, spread, options, rngs[head], progress),
        HEADS,
    )
    weights = np.hstack([sentiment, emotions, categories])
    polarity, shares = examples.sentiment.shares, examples.emotions.shares
    are_tied = options.form == "rich" and np.any(polarity.any(axis=1) & shares.any(axis=1))
    rates = sentiment_rates(polarity, shares) if are_tied else NO_RATES
    sentiments = examples.sentiment.names[: sentiment.shape[1]]
    return Heads(features, weights, sentiments, examples.emotions.names, rates, examples.categories.names)


def _train_head(
    name: str,
    votes: Votes,
    design: Sparse,
    spread: Sparse,
    options: PostTrainingOptions,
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
