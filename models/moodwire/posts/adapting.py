"""Adapting a posts model: its words and topics grow, and each head is fitted again or kept as it is."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from moodwire.errors import UsageError
from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.hash_table import MISSING, Table
from moodwire.numerics.kernels import Longs
from moodwire.posts.examples import Examples, Votes
from moodwire.posts.mixing import EncoderMix
from moodwire.posts.options import PostTrainingOptions, min_count
from moodwire.posts.reader import TextReader
from moodwire.posts.tme import adapting, lbfgs, prior
from moodwire.posts.tme.consistency import sentiment_rates
from moodwire.posts.tme.features import Features
from moodwire.posts.tme.model import Heads, HeadWeights, softmax
from moodwire.progress import Progress
from moodwire.text.language import OK
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.text.words import rows_with_hashtags
from moodwire.topics.continuing import continued
from moodwire.topics.model import TopicModel

_MOST_NEW_KEYS, _MORE_TOPICS = 150_000, 16
# A name is a likely typo if it has fewer posts than this, or than this share of those labelled for its head.
_FEWEST_POSTS, _LEAST_SHARE = 5, 0.001
_SHOWN = 60
# If more of the labels than this are in a new language, the weights of tones and topics are not changed,
# since too few labels would speak for the old language.
_FOREIGN = 0.7
# The encoder reads at most so many labels for each head, which bounds the time. The others teach words alone.
_MOST_ENCODED = 6_000
# The base's ties between emotions and sentiments count as much as this many labels of each emotion.
_BASE_RATES_WEIGHT = 50


class Tme(NamedTuple):
    """The parts of a posts model that adapting changes, and its use of an encoder, which stays."""

    reader: TextReader
    heads: Heads
    mix: EncoderMix | None

    @property
    def space(self) -> adapting.FeatureSpace:
        return adapting.FeatureSpace(self.heads.features, self.reader.vocabulary, self.reader.topics.ids)


def adapt(
    base: Tme,
    examples: Examples,
    heads: Collection[str],
    unlabelled: Sequence[str],
    topic_texts: Sequence[str],
    topics: TopicModel,
    options: PostTrainingOptions,
    progress: Progress,
) -> Tme:
    """Add the texts' words to the base, fit `heads` to the examples, and keep the base's other heads.

    The topics go on from `topics`, through `topic_texts` and the readable texts of `unlabelled`.
    """
    if options.trainer == "gis":
        raise UsageError("gis has no prior to centre on a base, so only lbfgs can adapt one")
    labelled = tokenize(examples.texts)
    vocabulary = Vocabulary.learn(labelled, min_count(len(examples)), base.reader.vocabulary)
    if unlabelled:
        # Only labels can teach a language. Its words alone would turn unreadable into a false neutral.
        tokens = tokenize(unlabelled)
        readable = vocabulary.language.statuses(tokens, vocabulary.find(tokens)) == OK
        unlabelled = list(itertools.compress(unlabelled, readable))
        vocabulary = vocabulary.with_words(tokenize(unlabelled), min_count=2)
    topics = continued(
        topics,
        vocabulary,
        *rows_with_hashtags(vocabulary.lookup, tokenize([*topic_texts, *unlabelled])),
        most=len(base.reader.topics) + _MORE_TOPICS if options.topics is None else options.topics,
        sweeps=options.sweep_count(adapting=True),
        rng=np.random.default_rng(options.seed),
        progress=progress,
    )
    languages = base.reader.languages
    if heads:
        languages = languages.adapted(examples.texts, base.reader.can_read(examples.texts))
    reader = TextReader(vocabulary, base.reader.lexicon, topics, languages)
    reading, old = reader.read(labelled), base.heads.features
    keys = old.keys.keys
    if old.form == "rich":
        found = prior.supported_keys(reading, min_count(len(examples)))
        keys = np.concatenate([keys, found[old.keys.find(found) == MISSING][:_MOST_NEW_KEYS]])
    features = Features(old.form, len(topics), len(vocabulary), Table(keys))
    space = adapting.FeatureSpace(features, vocabulary, topics.ids)
    moved = replace(
        base.heads, features=features, weights=adapting.moved_weights(base.heads, base.space, space)
    )
    if not heads:
        return Tme(reader, moved, base.mix)

    design, counts = features.of(reading), adapting.base_counts(base.space, space)
    spread = prior.spread(features, vocabulary, reading, design, counts)
    wordy = np.arange(features.width) >= features.first_word
    if np.mean(~base.reader.can_read(examples.texts[:: len(examples) // 1000 + 1])) > _FOREIGN:
        spread = spread._replace(values=spread.values * wordy[spread.columns])
    matrices = adapting.Matrices(design, np.arange(len(examples)), spread, wordy & (counts.uses == 0))
    if mix := base.mix:
        read = np.unique(np.concatenate([evenly_spaced(examples.votes(head).labelled()) for head in heads]))
        encoded = mix.features([examples.texts[row] for row in read.tolist()])
        matrices = matrices.with_encoder(read, encoded, mix.word_share, alone_too=mix.router is not None)
    fit = partial(_fit_head, moved, examples, matrices, options, progress)
    return Tme(reader, moved.replacing(dict(zip(heads, on_all_cores(fit, heads), strict=True))), base.mix)


def with_heads_of(model: Tme, other: Tme, heads: Collection[str]) -> Heads:
    """The model's heads, with the named ones taken from `other`."""
    moved = replace(other.heads, weights=adapting.moved_weights(other.heads, other.space, model.space))
    return model.heads.replacing({head: moved.part(head) for head in heads})


def without_rare_names(votes: Votes, known: Sequence[str]) -> tuple[Votes, dict[str, int]]:
    """The votes over the emotions or categories that the model is to have, and the likely typos' counts.

    If the labels use only the base's names, the model keeps all of the base's. Otherwise it has theirs.
    """
    posts = dict(zip(votes.names, np.count_nonzero(votes.shares, axis=0).tolist(), strict=True))
    labelled = len(votes.labelled())
    least = max(min(_FEWEST_POSTS, labelled / 5), 2, _LEAST_SHARE * labelled)
    usual = [name for name, count in posts.items() if count and count >= least]
    names = known if set(usual) <= set(known) else usual
    set_aside = {name[:_SHOWN]: count for name, count in posts.items() if count and name not in names}
    return votes.over(names), set_aside


def _fit_head(
    base: Heads,
    examples: Examples,
    matrices: adapting.Matrices,
    options: PostTrainingOptions,
    progress: Progress,
    head: str,
) -> HeadWeights:
    design, posts, spread, novel = matrices
    votes = examples.votes(head).take(posts)
    rows = votes.labelled()
    problem = lbfgs.Problem(design, votes.shares, votes.importance, spread).take(rows)
    column_of = dict(zip(base.classes[head], base.columns(head), strict=True))
    iterations, steps = options.iteration_count(), itertools.count(1)
    total = adapting.most_steps(iterations)
    weights = adapting.adapted(
        problem,
        posts[rows],
        base.weights,
        [column_of.get(name) for name in votes.names],
        novel,
        options.precision,
        iterations,
        np.random.default_rng(options.seed),
        lambda: progress(head, next(steps), total),
    )
    progress(head, total, total)
    if head != "emotions" or not base.sentiment_rates.size:
        return HeadWeights(votes.names, weights, base.sentiment_rates)
    # Where a label has no sentiment the base's stands in, so that the emotions can learn to differ from it.
    given = examples.sentiment.shares[posts[rows]]
    found = softmax(problem.design.times(base.part("sentiment").weights.copy()))
    polarity = np.where(given.any(axis=1, keepdims=True), given, found)
    prior_counts = _BASE_RATES_WEIGHT * base.sentiment_rates if votes.names == base.emotions else 0
    return HeadWeights(votes.names, weights, sentiment_rates(polarity, problem.shares, prior_counts))


def evenly_spaced(rows: Longs) -> Longs:
    """As many of the rows as the encoder is to read."""
    count = min(len(rows), _MOST_ENCODED)
    return rows[np.arange(count) * len(rows) // max(count, 1)]
