"""Which posts are most worth labelling: those that the model is unsure of, and unlike each other."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from moodwire.errors import UsageError
from moodwire.numerics.kernels import Doubles, Hashes, Longs
from moodwire.posts.model import PostModel, checked_texts
from moodwire.posts.scores import Predictions
from moodwire.text.fingerprints import fingerprints, trained_on
from moodwire.text.language import EMPTY
from moodwire.text.scanner import CHARACTER
from moodwire.text.tokens import tokenize

# Variety is sought among this many of the least sure posts for each one that is wanted.
_CANDIDATES, _FEWEST_CANDIDATES = 20, 5_000
# A post of fewer words teaches less, and one with this share of its words in another is a copy of that.
_FULL_LENGTH, _COPY = 6, 0.8
# What is left of a word's novelty, and of a post's worth, for each chosen post with that word or topic.
_SAME_WORD, _SAME_TOPIC = 0.3, 0.95
# A post in a language that the model lacks is worth a label only to those who mean to teach it that.
_UNREADABLE_DOUBT = 0.25
# A model with an encoder scores this many posts for each one that is wanted, which bounds the time.
_ENCODED, _FEWEST_ENCODED = 4, 2_000


def suggest(texts: Iterable[str], count: int = 100, model: PostModel | None = None) -> list[int]:
    """The places of at most `count` texts, best first. None is empty, a copy, or one that was trained on."""
    if not isinstance(count, int) or count < 1:
        raise UsageError("count must be a whole number, and at least 1")
    if not isinstance(model, PostModel | None):
        raise UsageError("model must be a posts model, such as PostModel.starter()")
    texts, model = checked_texts(texts), model or PostModel.starter()
    prints = fingerprints(texts)
    distinct = np.sort(np.unique(prints, return_index=True)[1])
    distinct = distinct[~trained_on(model.stored, prints[distinct])]
    if model.encoder and len(distinct) > (most := max(_ENCODED * count, _FEWEST_ENCODED)):
        distinct = _shortlist(model, texts, distinct, prints, most)
    scores, doubts = _doubts(model, texts, distinct)
    order = np.argsort(-doubts, kind="stable")
    rows = order[scores.statuses[order] != EMPTY][: max(_CANDIDATES * count, _FEWEST_CANDIDATES)]
    places = distinct[rows].tolist()
    chosen = _varied([texts[place] for place in places], doubts[rows], scores.topics[rows, 0].tolist(), count)
    return [places[each] for each in chosen]


def _doubts(model: PostModel, texts: Sequence[str], places: Longs) -> tuple[Predictions, Doubles]:
    scores = model.predict([texts[place] for place in places.tolist()])
    margins = [
        _margin(scores.chances(head).astype(np.float64))
        for head, names in model.heads.classes.items()
        if len(names) > 1
    ]
    margin = np.mean(margins or [np.zeros(len(places))], axis=0)
    return scores, np.where(scores.ok, 1 - margin, _UNREADABLE_DOUBT)


def _shortlist(model: PostModel, texts: Sequence[str], places: Longs, prints: Hashes, size: int) -> Longs:
    """Half are the posts that the words alone are least sure of.

    The rest are drawn by their hashes, since the words can be sure and wrong, and read few languages.
    """
    drawn = places[np.argsort(prints[places])]
    scores, doubts = _doubts(replace(model, mix=None), texts, drawn)
    wordy = scores.statuses != EMPTY
    drawn, doubts = drawn[wordy], doubts[wordy]
    doubts[: size // 2] = np.inf
    return np.sort(drawn[np.argsort(-doubts, kind="stable")[:size]])


def _margin(chances: Doubles) -> Doubles:
    second, first = np.sort(chances, axis=1)[:, -2:].T
    return np.asarray(first - second)


def _varied(texts: Sequence[str], doubts: Doubles, topics: Sequence[int], count: int) -> list[int]:
    """Greedily. A post's worth only falls as others are chosen, so most need not be looked at again."""
    tokens = tokenize(texts)
    wordy = tokens.kinds <= CHARACTER
    distinct, word_of = np.unique(tokens.hashes[wordy], return_inverse=True)
    ends = np.bincount(tokens.texts()[wordy], minlength=len(texts)).cumsum()
    words = [np.unique(each) for each in np.split(word_of, ends)[:-1]]
    novelty = np.log1p(len(texts) / np.bincount(np.concatenate([*words, np.arange(len(distinct))])))
    wholes = [novelty[each].sum() + 1e-9 for each in words]
    topic_worth = dict.fromkeys(topics, 1.0)
    holders: list[list[int]] = [[] for _ in distinct]

    def worth(post: int) -> float:
        fresh = (0.1 + 0.9 * novelty[words[post]].sum() / wholes[post]) * topic_worth[topics[post]]
        return float(doubts[post] * min((len(words[post]) + 1) / _FULL_LENGTH, 1) * fresh)

    def is_copy(post: int) -> bool:
        others, shared = np.unique(
            [other for word in words[post] for other in holders[word]], return_counts=True
        )
        near = shared >= _COPY * len(words[post])
        return any(
            both >= _COPY * len(words[other]) for other, both in zip(others[near], shared[near], strict=True)
        )

    chosen: list[int] = []
    queue = sorted((-worth(post), post) for post in range(len(texts)))
    while queue and len(chosen) < count:
        _, post = heapq.heappop(queue)
        if queue and (now := (-worth(post), post)) > queue[0]:
            heapq.heappush(queue, now)
        elif not is_copy(post):
            chosen.append(post)
            novelty[words[post]] *= _SAME_WORD
            topic_worth[topics[post]] *= _SAME_TOPIC
            for word in words[post]:
                holders[word].append(post)
    return chosen
