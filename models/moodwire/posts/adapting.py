"""Adapting a posts model: its words and topics grow, and each head is refitted or carried over."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from moodwire.errors import UsageError
from moodwire.numerics.cores import on_all_cores
from moodwire.numerics.hash_table import MISSING, Table
from moodwire.numerics.kernels import Bools, Floats
from moodwire.numerics.sparse import Sparse
from moodwire.posts.examples import HEADS, Examples, Head, Votes
from moodwire.posts.model import FORMAT, KIND, PostModel
from moodwire.posts.options import PostTrainingOptions, min_count
from moodwire.posts.reader import TextReader
from moodwire.posts.tme import adapting, lbfgs, prior
from moodwire.posts.tme.features import Features, Reading
from moodwire.posts.tme.model import Heads
from moodwire.progress import Progress
from moodwire.storage import Stored
from moodwire.text.fingerprints import remembering
from moodwire.text.language import OK
from moodwire.text.tokens import tokenize
from moodwire.text.vocabulary import Vocabulary
from moodwire.text.words import rows_with_hashtags
from moodwire.topics.continuing import continued
from moodwire.topics.model import TopicModel

_MOST_NEW_KEYS, _MORE_TOPICS = 150_000, 16
# An emotion is a likely typo if it has fewer posts than this, or than this share of those with emotions.
_FEWEST_POSTS, _LEAST_SHARE = 5, 0.001
_SHOWN = 60
# Past this share of labels in a new language, tones and topics stay: too few would speak for the old one.
_FOREIGN = 0.7


class Part(NamedTuple):
    """One head's weights, and the model that they started from."""

    names: tuple[str, ...]
    weights: Floats
    source: PostModel


def adapt(
    base: PostModel,
    examples: Examples,
    unlabelled: Sequence[str],
    options: PostTrainingOptions,
    progress: Progress,
) -> PostModel:
    """A head that has no labels stays as it is in the base."""
    examples, set_aside = with_settled_emotions(examples, base.heads.emotions)
    draft = Draft.of(base, base.reader.topics, examples, unlabelled, options, progress)
    parts = draft.fitted([head for head in HEADS if len(examples.votes(head).labelled())])
    heads = (parts.get(head) or draft.carried(head, base) for head in HEADS)
    return draft.model(*heads, set_aside=set_aside)


def with_settled_emotions(examples: Examples, known: Sequence[str]) -> tuple[Examples, dict[str, int]]:
    """The examples over the emotions that the model is to have, and the likely typos with their counts.

    Labels that use only the base's names keep all of them. Any name of their own makes theirs the whole list.
    """
    votes = examples.emotions
    posts = dict(zip(votes.names, np.count_nonzero(votes.shares, axis=0).tolist(), strict=True))
    labelled = len(votes.labelled())
    least = max(min(_FEWEST_POSTS, labelled / 5), 2, _LEAST_SHARE * labelled)
    usual = [name for name, count in posts.items() if count and count >= least]
    names = known if set(usual) <= set(known) else usual
    set_aside = {name[:_SHOWN]: count for name, count in posts.items() if count and name not in names}
    return replace(examples, emotions=votes.over(names)), set_aside


@dataclass(frozen=True)
class Draft:
    """A model's new words, topics and features, which wait for their heads."""

    base: PostModel
    reader: TextReader
    layout: adapting.Layout
    examples: Examples
    reading: Reading
    unlabelled: int
    options: PostTrainingOptions
    progress: Progress

    @classmethod
    def of(
        cls,
        base: PostModel,
        topics: TopicModel,
        examples: Examples,
        unlabelled: Sequence[str],
        options: PostTrainingOptions,
        progress: Progress,
    ) -> "Draft":
        """Words are the base's and the texts'. `topics` are those to carry on, perhaps a later model's."""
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
            *rows_with_hashtags(vocabulary.lookup, tokenize([*examples.texts, *unlabelled])),
            most=len(base.topics) + _MORE_TOPICS if options.topics is None else options.topics,
            sweeps=options.sweep_count(adapting=True),
            rng=np.random.default_rng(options.seed),
            progress=progress,
        )
        reader = TextReader(vocabulary, base.reader.lexicon, topics)
        reading, old = reader.read(labelled), base.heads.features
        keys = old.keys.keys
        if old.form == "rich":
            found = prior.supported_keys(reading, min_count(len(examples)))
            keys = np.concatenate([keys, found[old.keys.find(found) == MISSING][:_MOST_NEW_KEYS]])
        features = Features(old.form, len(topics), len(vocabulary), Table(keys))
        layout = adapting.Layout(features, vocabulary, topics.ids)
        return cls(base, reader, layout, examples, reading, len(unlabelled), options, progress)

    def carried(self, head: Head, source: PostModel) -> Part:
        """Another model's head, unchanged."""
        return Part(source.names(head), self._weights_of(source)[:, _columns(source, head)], source)

    def fitted(self, heads: Sequence[Head]) -> dict[Head, Part]:
        """Those heads of the base, adapted to the examples."""
        parts = on_all_cores(partial(self._fitted, *self._matrices()), heads) if heads else []
        return dict(zip(heads, parts, strict=True))

    def _fitted(self, design: Sparse, spread: Sparse, novel: Bools, head: Head) -> Part:
        votes: Votes = self.examples.votes(head)
        problem = lbfgs.Problem(design, votes.shares, votes.importance, spread).take(votes.labelled())
        column_of = dict(zip(self.base.names(head), _columns(self.base, head), strict=True))
        iterations, steps = self.options.iteration_count(), itertools.count(1)
        total = adapting.most_steps(iterations)
        weights = adapting.adapted(
            problem,
            self._weights_of(self.base),
            [column_of.get(name) for name in votes.names],
            novel,
            self.options.precision,
            iterations,
            np.random.default_rng(self.options.seed),
            lambda: self.progress(head, next(steps), total),
        )
        self.progress(head, total, total)
        return Part(votes.names, weights, self.base)

    def model(self, sentiment: Part, emotions: Part, **notes: Any) -> PostModel:
        weights = np.hstack([sentiment.weights, emotions.weights])
        heads = Heads(self.layout.features, weights, sentiment.names, emotions.names)
        counts = {"labels": len(self.examples), "unlabelled": self.unlabelled}
        details = {"base": self.base.version, "training": counts | msgspec.structs.asdict(self.options)}
        texts = remembering(self.examples.texts, sentiment.source.stored, emotions.source.stored)
        arrays = self.reader.arrays() | heads.arrays() | texts
        return PostModel.of(Stored(KIND, FORMAT, heads.details() | details | notes, arrays))

    def _matrices(self) -> tuple[Sparse, Sparse, Bools]:
        """The examples' features, the matrix from coefficients to weights, and which features are new."""
        features, vocabulary, _ = self.layout
        design, past = features.of(self.reading), adapting.past_of(_layout(self.base), self.layout)
        spread = prior.spread(features, vocabulary, self.reading, design, past)
        wordy = np.arange(features.width) >= features.first_word
        if np.mean(~self.base.predict(self.examples.texts[:: len(self.examples) // 1000 + 1]).ok) > _FOREIGN:
            spread = spread._replace(values=spread.values * wordy[spread.columns])
        return design, spread, wordy & (past.uses == 0)

    def _weights_of(self, model: PostModel) -> Floats:
        return adapting.laid_out(model.heads, _layout(model), self.layout)


def _layout(model: PostModel) -> adapting.Layout:
    return adapting.Layout(model.heads.features, model.reader.vocabulary, model.reader.topics.ids)


def _columns(model: PostModel, head: Head) -> range:
    first = 0 if head == "sentiment" else len(model.heads.sentiments)
    return range(first, first + len(model.names(head)))
