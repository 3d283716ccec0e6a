"""Which posts are most worth labelling: those that the model is unsure of, and unlike each other."""

import heapq
from collections.abc import Sequence

import numpy as np

from moodwire.numerics.kernels import Doubles
from moodwire.posts.model import PostModel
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


def suggest(model: PostModel, texts: Sequence[str], count: int) -> list[int]:
    """The places of at most `count` texts, best first. None is empty, a copy, or one that was trained on."""
    prints = fingerprints(texts)
    distinct = np.sort(np.unique(prints, return_index=True)[1])
    distinct = distinct[~trained_on(model.stored, prints[distinct])]
    scores = model.predict([texts[place] for place in distinct.tolist()])
    margins = [
        _margin(scores.chances(head).astype(np.float64))
        for head, names in model.classes.items()
        if len(names) > 1
    ]
    doubts = np.where(scores.ok, 1 - np.mean(margins or [np.zeros(len(distinct))], axis=0), _UNREADABLE_DOUBT)
    order = np.argsort(-doubts, kind="stable")
    rows = order[scores.statuses[order] != EMPTY][: max(_CANDIDATES * count, _FEWEST_CANDIDATES)]
    places = distinct[rows].tolist()
    chosen = _varied([texts[place] for place in places], doubts[rows], scores.topics[rows, 0].tolist(), count)
    return [places[each] for each in chosen]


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
