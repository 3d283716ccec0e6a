"""Updating topics with new texts, so that an id keeps its meaning and name and a new topic gets a new id.

A base's topics seldom suit another domain, so the first few thousand texts get topics of their own. After
that, the old counts, scaled down, are the prior under which new biterms are sampled. A few spare topics start
empty, to take up words that are suddenly common.
"""

from dataclasses import replace

import numpy as np

from moodwire.numerics.kernels import Bools, Floats, Hashes, Ints, Longs
from moodwire.progress import Progress
from moodwire.text.tokens import Tokens
from moodwire.text.vocabulary import Vocabulary
from moodwire.topics.biterms import MOST_WORDS, above_chance, topic_words
from moodwire.topics.model import NAME_WORDS, TOP_WORDS, TopicModel, new_counts, sample_biterms, sample_topics

TEXTS_TO_REFIT = 2_000
_TEXTS_PER_TOPIC, _MOST_REFITTED = 200, 64
# A refitted topic with a smaller share than this holds only what the real ones left over.
_LEFTOVER_SHARE = 0.002
# A refitted topic takes over the id of a base's topic with which it shares this many top words.
_SAME_TOP_WORDS = 5
# This many new biterms, those of about 25,000 tweets, halve the weight of all that came before.
_HALVING = 500_000
_MOST_BITERMS = 500_000
_SPARES = 12
# A word is rising when its share of the new biterms is this many times its old one, and not by chance.
_RISING, _LEAST_RISING = 8, 20
# A spare topic is kept if this share of the texts, and at least this many, have two of its top words,
# and if this share of the pairs of those words meet in more than one text.
_NEW_SHARE, _NEW_TEXTS, _COHERENT = 0.005, 20, 0.6
_FADED_SHARE = 0.0005
# The cosine at which a topic is only a copy of another.
_ALIKE = 0.6
# A topic keeps its id while its top words hold this share of those that it began with.
_FIRST_WORDS_LEFT = 0.3
# A word in more than this share of the texts, and among the top words of this many topics, names none.
_COMMON_SHARE, _COMMON_TOPICS = 0.15, 3


def continued(
    old: TopicModel,
    vocabulary: Vocabulary,
    tokens: Tokens,
    rows: Ints,
    *,
    most: int,
    sweeps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> TopicModel:
    """At most `most` topics, over a new vocabulary. The words that it lacks leave the old topics."""
    if not old.refitted and len(old) and len(tokens.bounds) - 1 >= TEXTS_TO_REFIT:
        topics = min((len(tokens.bounds) - 1) // _TEXTS_PER_TOPIC, _MOST_REFITTED, most)
        return refitted(old, vocabulary, tokens, rows, topics, 3 * sweeps, rng, progress)
    old_rows = vocabulary.table.find(old.vocabulary.table.keys[old.rows])
    chosen = np.union1d(old_rows[old_rows >= 0], topic_words(vocabulary, tokens, rows)).astype(np.int32)
    pairs = sample_biterms(vocabulary, chosen, tokens, rows, old.window, _MOST_BITERMS, rng)
    counts = np.zeros((len(chosen), len(old) + _SPARES), np.float32)
    faded = old.word_topic_counts[old_rows >= 0] * (_HALVING / (_HALVING + len(pairs)))
    counts[chosen.searchsorted(old_rows[old_rows >= 0]), : len(old)] = np.floor(
        faded + rng.random(faded.shape)
    )
    pairs = above_chance(pairs, rng) if old.refitted else pairs
    if len(pairs):
        counts = sample_topics(pairs, _first_guess(pairs, counts, rng), counts, sweeps, rng, progress)
    _merge_copies(counts, first=len(old))

    sizes = counts.sum(axis=0) / 2
    alive = sizes > _FADED_SHARE * min(sizes.sum(), _HALVING)
    for spare in len(old) + np.flatnonzero(alive[len(old) :]):
        top = np.argsort(-counts[:, spare], kind="stable")[
            : min(TOP_WORDS, np.count_nonzero(counts[:, spare]))
        ]
        alive[spare] = _is_a_topic(chosen[top], tokens, rows)
    by_size = np.argsort(-sizes, kind="stable")
    columns = by_size[alive[by_size]][:most]
    uses = counts[:, columns].sum(axis=1)
    words = np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), MOST_WORDS)]
    kept = np.ascontiguousarray(counts[words][:, columns], np.int32)
    ids = np.zeros(len(columns), np.int32)
    unnamed = replace(old, vocabulary=vocabulary, rows=chosen[words], word_topic_counts=kept, ids=ids)
    return _with_ids(unnamed, columns, old, tokens, rows)


def refitted(
    old: TopicModel,
    vocabulary: Vocabulary,
    tokens: Tokens,
    rows: Ints,
    topics: int,
    sweeps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> TopicModel:
    """Topics from these texts alone. An old topic that comes again keeps its id and its name."""
    chosen = topic_words(vocabulary, tokens, rows) if topics else np.zeros(0, np.int32)
    pairs = sample_biterms(vocabulary, chosen, tokens, rows, old.window, _MOST_BITERMS, rng)
    counts = new_counts(above_chance(pairs, rng), len(chosen), topics, sweeps, rng, progress)
    _merge_copies(counts, first=1)
    counts[:, counts.sum(axis=0) < _LEFTOVER_SHARE * counts.sum()] = 0
    new = replace(TopicModel.of_counts(vocabulary, chosen, counts, old.window), refitted=True)
    columns, old_top = np.full(len(new), len(old)), old.top_hashes()
    for place, top in enumerate(new.top_hashes()):
        shared = np.isin(old_top, top[top != 0]).sum(axis=1)
        if shared.max() >= _SAME_TOP_WORDS and shared.argmax() not in columns:
            columns[place] = shared.argmax()
    return _with_ids(new, columns, old, tokens, rows)


def _first_guess(pairs: Ints, prior: Floats, rng: np.random.Generator) -> Ints:
    """The usual topic of one of a biterm's words, or a spare topic if either word is rising."""
    expected = pairs.size * prior.sum(axis=1) / max(prior.sum(), 1)
    rising: Bools = np.bincount(pairs.ravel(), minlength=len(prior)) > _RISING * expected + _LEAST_RISING
    usual = prior.argmax(axis=1)[pairs[np.arange(len(pairs)), rng.integers(2, size=len(pairs))]]
    spare = prior.shape[1] - 1 - rng.integers(_SPARES, size=len(pairs))
    return np.asarray(np.where(rising[pairs].any(axis=1), spare, usual), np.int32)


def _merge_copies(counts: Floats, first: int) -> None:
    """Add each topic from column `first` on to an earlier one, if the two are nearly the same."""
    for spare in reversed(range(max(first, 1), counts.shape[1])):
        lengths = np.linalg.norm(counts, axis=0) + 1e-9
        cosines = counts[:, spare] @ counts[:, :spare] / lengths[:spare] / lengths[spare]
        if cosines.max() > _ALIKE:
            counts[:, cosines.argmax()] += counts[:, spare]
            counts[:, spare] = 0


def _is_a_topic(top_rows: Ints, tokens: Tokens, rows: Ints) -> bool:
    """Whether these words belong together, and are not merely what the other topics left over."""
    found = np.isin(rows, top_rows)
    has = np.zeros((len(tokens.bounds) - 1, len(top_rows)), np.float32)
    has[tokens.texts()[found], np.sort(top_rows).searchsorted(rows[found])] = 1
    if np.sum(has.sum(axis=1) >= 2) < max(_NEW_SHARE * len(has), _NEW_TEXTS):
        return False
    return bool(np.mean((has.T @ has)[np.triu_indices(len(top_rows), 1)] > 1) >= _COHERENT)


def _with_ids(new: TopicModel, columns: Longs, old: TopicModel, tokens: Tokens, rows: Ints) -> TopicModel:
    """Give each topic the id and the name of the old one in its column, if it still means the same.

    It is compared with the words that it began with, since otherwise its meaning could drift in small steps.
    Metrics go by the name, so that changes only if a word of it is gone, or if none is still a top word.
    """
    old_first, old_names = old.top_hashes() if old.first_words is None else old.first_words, old.name_hashes()
    top, next_id = new.top_hashes(), old.unused_id
    ids, first_words, names = (
        new.ids.copy(),
        top.copy(),
        _new_names(top, _common_words(new.vocabulary, tokens, rows)),
    )
    for place, column in enumerate(columns.tolist()):
        first = old_first[column][old_first[column] != 0] if column < len(old) else []
        if len(first) and np.isin(first, top[place]).mean() >= _FIRST_WORDS_LEFT:
            ids[place], first_words[place] = old.ids[column], old_first[column]
            name = old_names[column][old_names[column] != 0]
            if np.isin(name, top[place]).any() and (new.vocabulary.table.find(name) >= 0).all():
                names[place] = old_names[column]
        else:
            ids[place], next_id = next_id, next_id + 1
    return replace(new, ids=ids, first_words=first_words, name_words=names, next_id=next_id)


def _common_words(vocabulary: Vocabulary, tokens: Tokens, rows: Ints) -> Hashes:
    in_texts = np.unique((tokens.texts().astype(np.int64) * len(vocabulary) + rows)[rows >= 0])
    text_counts = np.bincount(in_texts % len(vocabulary), minlength=len(vocabulary))
    return vocabulary.table.keys[text_counts > _COMMON_SHARE * (len(tokens.bounds) - 1)]


def _new_names(top: Hashes, common: Hashes) -> Hashes:
    """Each topic's likeliest words, except common ones that several share, such as an airline's "flight"."""
    _, word_of, topic_counts = np.unique(top, return_inverse=True, return_counts=True)
    says_nothing = np.isin(top, common) & (topic_counts[word_of].reshape(top.shape) >= _COMMON_TOPICS)
    order = np.argsort(says_nothing + 2 * (top == 0), axis=1, kind="stable")
    return np.take_along_axis(top, order[:, :NAME_WORDS], axis=1)
