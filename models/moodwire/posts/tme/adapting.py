"""Adapting a head: a base model's weights, moved to the new features, plus a change fitted to new labels.

The base's logits are an offset, so the prior is centred on the base. They are features too, which lets a
few labels rescale the base, and lets a team's own emotion borrow from the base's nearest ones.

With an encoder, a post has two rows: one as TME reads it alone, and one with the encoder's features too. The
same weights must serve both, as they will whichever way the router sends a post.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from moodwire.numerics.cores import in_parallel
from moodwire.numerics.dense import times
from moodwire.numerics.hash_table import MISSING
from moodwire.numerics.kernels import Bools, Floats, Ints, Longs
from moodwire.numerics.sparse import Sparse
from moodwire.posts.tme import lbfgs
from moodwire.posts.tme.features import Features
from moodwire.posts.tme.model import Heads
from moodwire.posts.tme.prior import BaseCounts, word_grams
from moodwire.posts.tme.tone import TONES
from moodwire.text.vocabulary import Vocabulary

_PRECISIONS = 135.0, 45.0, 15.0, 5.0, 1.5
_FOLDS, _FEWEST_TO_FOLD, _ENOUGH_FOR_ONE_FOLD, _MOST_TO_FOLD = 3, 12, 1_500, 9_000
_LOGIT_ROOM, _ENCODER_ROOM = 0.5, 4.0
_UNUSED_CLASS_LOGIT = -12.0
_TOKENS_PER_TEXT, _COMMONEST_KEY = 20, 0.2


class FeatureSpace(NamedTuple):
    """What the rows of a head's weights stand for."""

    features: Features
    vocabulary: Vocabulary
    topic_ids: Ints

    def spelled(self) -> Ints:
        """The rows of the words that would be read by their grams if they were unknown."""
        wordy = [len(word) > 1 and word[0].isalpha() for word in self.vocabulary.words]
        return np.flatnonzero(wordy).astype(np.int32)


def base_counts(old: FeatureSpace, new: FeatureSpace) -> BaseCounts:
    """`new` extends the base's space, `old`. The base kept no counts of its keys, only their order."""
    features, tokens = new.features, old.vocabulary.counts.sum()
    uses = np.zeros(features.width, np.float32)
    uses[features.first_word :][: len(old.vocabulary)] = old.vocabulary.counts
    # By Zipf's law, as a key's rank goes up its count goes down.
    ranks = np.arange(len(old.features.keys))
    uses[features.first_key :][: len(ranks)] = _COMMONEST_KEY * tokens / (ranks + 10)
    return BaseCounts(tokens / _TOKENS_PER_TEXT, uses, new.spelled())


def moved_weights(heads: Heads, old: FeatureSpace, new: FeatureSpace) -> Floats:
    """Weights that score texts in the new space as `heads` does in the old."""
    column_of = {id: TONES + place for place, id in enumerate(old.topic_ids.tolist())}
    words = old.vocabulary.table.find(new.vocabulary.table.keys)
    keys = old.features.keys.find(new.features.keys.keys)
    sources = np.concatenate(
        [
            [*range(TONES), *(column_of.get(id, MISSING) for id in new.topic_ids.tolist())],
            np.where(words == MISSING, MISSING, old.features.first_word + words),
            np.where(keys == MISSING, MISSING, old.features.first_key + keys),
        ]
    )
    weights: Floats = heads.weights[sources]
    weights[sources == MISSING] = 0
    spelled = new.spelled()
    weights += word_grams(new.features, new.vocabulary, spelled[words[spelled] == MISSING]).times(weights)
    return np.vstack([weights, heads.encoder_weights])


class Matrices(NamedTuple):
    """Rows of features, each row's post, the matrix from coefficients to weights, and what is new."""

    design: Sparse
    posts: Longs
    spread: Sparse
    novel: Bools

    def with_encoder(self, read: Longs, features: Floats, word_share: float, alone_too: bool) -> "Matrices":
        """With a row for each post that the encoder has `read`. `alone_too` keeps its old row as well."""
        words = self.design.take(read)
        mixed = _beside(words._replace(values=np.float32(word_share) * words.values), features)
        kept = self.posts if alone_too else np.setdiff1d(self.posts, read)
        alone = self.design.take(kept)
        design = Sparse(
            np.concatenate([alone.bounds, alone.bounds[-1] + mixed.bounds[1:]]),
            np.concatenate([alone.columns, mixed.columns]),
            np.concatenate([alone.values, mixed.values]),
            mixed.width,
        )
        # Encoders' vectors differ in size, so their room is set against their usual length.
        length = np.sqrt(np.mean(np.sum(features**2, axis=1)))
        spread = _with_room(self.spread, np.full(features.shape[1], _ENCODER_ROOM / length, np.float32))
        return Matrices(
            design, np.concatenate([kept, read]), spread, np.pad(self.novel, (0, features.shape[1]))
        )


def adapted(
    problem: lbfgs.Problem,
    posts: Longs,
    base: Floats,
    inherited: Sequence[int | None],
    novel: Bools,
    precision: float | None,
    iterations: int,
    rng: np.random.Generator,
    step: Callable[[], None],
) -> Floats:
    """One head's weights.

    `posts` says which post each row is of. `base` has all of the base's heads, `inherited` each class's
    column there, and `novel` says which features the base has never met.
    """
    mixing = np.zeros((base.shape[1], len(inherited)), np.float32)
    for place, column in enumerate(inherited):
        if column is not None:
            mixing[column, place] = 1
    logits = problem.design.times(base)
    offset = times(logits, mixing)
    # Labels that never use a class would unteach it, so they are taken as a choice among the others.
    used = np.asarray(problem.shares.any(axis=0))
    if some_unused := 1 < used.sum() < len(used):
        offset[:, ~used] = _UNUSED_CLASS_LOGIT + offset[:, used].min(axis=1, keepdims=True)
    # The logits say as little of any one word as the first tone does, so their room goes with its.
    room = np.full(base.shape[1], _LOGIT_ROOM * problem.spread.values[0], np.float32)
    design, spread = _beside(problem.design, logits), _with_room(problem.spread, room)
    whole = replace(problem, design=design, spread=spread, offset=offset)
    precision = precision or _best_precision(whole, posts, iterations, rng, step)
    change, mixed = np.split(_change(whole, precision, iterations, step), [len(base)])
    weights: Floats = times(base, mixing + mixed) + change
    if some_unused:
        # What only these labels have, such as slang or a language, may count against that class too.
        spread = problem.spread._replace(values=problem.spread.values * novel[problem.spread.columns])
        rest = replace(problem, spread=spread, offset=problem.design.times(weights))
        weights += _change(rest, precision, iterations, step)
    return weights


def _change(problem: lbfgs.Problem, precision: float, iterations: int, step: Callable[[], None]) -> Floats:
    small, free = _compact(problem)
    coefficients = np.zeros((problem.spread.width, problem.shares.shape[1]), np.float32)
    coefficients[free] = lbfgs.fit(small, precision, coefficients[free], iterations, step)
    return problem.spread.times(coefficients)


def most_steps(iterations: int) -> int:
    return iterations * (_FOLDS * len(_PRECISIONS) + 2)


def _best_precision(
    problem: lbfgs.Problem, posts: Longs, iterations: int, rng: np.random.Generator, step: Callable[[], None]
) -> float:
    """By cross-validation. The right prior does not depend on the count of labels, so a sample will do."""
    distinct, post_of = np.unique(posts, return_inverse=True)
    if len(distinct) < _FEWEST_TO_FOLD:
        return _PRECISIONS[-2]
    # The rows of one post stay in one fold.
    ranks = rng.permutation(len(distinct)).argsort()[post_of]
    rows = ranks.argsort(kind="stable")[:_MOST_TO_FOLD]
    sample, _ = _compact(problem.take(rows))
    fold_of = ranks[rows] % _FOLDS
    folds = [
        (sample.take(np.flatnonzero(fold_of != fold)), sample.take(np.flatnonzero(fold_of == fold)))
        for fold in range(1 if len(distinct) > _ENOUGH_FOR_ONE_FOLD else _FOLDS)
    ]
    points = [np.zeros((sample.spread.width, sample.shares.shape[1]), np.float32)] * len(folds)
    best, least = _PRECISIONS[0], np.inf
    for precision in _PRECISIONS:
        starts = zip(folds, points, strict=True)
        points = in_parallel(
            *(partial(lbfgs.fit, rest, precision, point, iterations, step) for (rest, _), point in starts)
        )
        loss = sum(held.loss(held.logits(point))[0] for (_, held), point in zip(folds, points, strict=True))
        if loss >= least:
            break
        best, least = precision, loss
    return best


def _compact(problem: lbfgs.Problem) -> tuple[lbfgs.Problem, Longs]:
    """The problem over only the coefficients that its texts can move, and which those are."""
    design, used = _without_empty_columns(problem.design)
    spread, free = _without_empty_columns(problem.spread.take(used))
    return replace(problem, design=design, spread=spread), free


def _without_empty_columns(matrix: Sparse) -> tuple[Sparse, Longs]:
    present = np.bincount(matrix.columns, minlength=matrix.width) > 0
    places = (present.cumsum() - 1).astype(np.int32)
    return matrix._replace(columns=places[matrix.columns], width=int(present.sum())), np.flatnonzero(present)


def _beside(design: Sparse, dense: Floats) -> Sparse:
    texts, more = dense.shape
    ends = np.repeat(design.bounds[1:], more)
    return Sparse(
        design.bounds + more * np.arange(texts + 1, dtype=np.int32),
        np.insert(design.columns, ends, np.tile(design.width + np.arange(more), texts)),
        np.insert(design.values, ends, dense.ravel()),
        design.width + more,
    )


def _with_room(spread: Sparse, room: Floats) -> Sparse:
    added = np.arange(len(room), dtype=np.int32)
    return Sparse(
        np.concatenate([spread.bounds, spread.bounds[-1] + 1 + added]),
        np.concatenate([spread.columns, spread.width + added]),
        np.concatenate([spread.values, room]),
        spread.width + len(room),
    )
