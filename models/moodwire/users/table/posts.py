"""Scored posts as evidence of their authors' sentiment."""

from collections.abc import Callable

import numpy as np

from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Doubles
from moodwire.posts.pipeline import ScoredPosts
from moodwire.users.table.events import POST_KEYS, Events, post_events
from moodwire.users.table.names import hashes_of

Quotes = dict[tuple[int, float], tuple[str, str]]
"""Posts' ids and texts, by their rows' keys and times. The table itself keeps neither."""


def scored_events(scored: ScoredPosts, overall: bool = True, model_time: int = 0) -> Events:
    """`overall` makes every post evidence on that subject too. A newer model has a later `model_time`."""
    subjects = scored.evidence
    if overall:
        alone = (OVERALL,)
        subjects = [names + alone if names else alone for names in subjects]
    without_evidence = [*scored.deletions, *scored.skipped]
    scores = np.concatenate([_scores(scored), np.zeros(len(without_evidence))])
    return post_events(
        [*scored.posts, *without_evidence], scores, [*subjects, *[()] * len(without_evidence)], model_time
    )


def quotes_in(scored: ScoredPosts, wanted: Callable[[str], bool] = bool) -> Quotes:
    """The ids and texts of the wanted authors' posts."""
    posts = [post for post in scored.posts if post.user and wanted(post.user)]
    keys = (hashes_of([post.id for post in posts]) ^ POST_KEYS).tolist()
    return {
        (key, post.version): (post.id, (post.record and post.record.text) or "")
        for key, post in zip(keys, posts, strict=True)
    }


def _scores(scored: ScoredPosts) -> Doubles:
    """Each post's score, or 0 if it is neutral or was not read."""
    polarity = scored.scores.polarity
    signs = np.array([{"negative": -1, "positive": 1}.get(name, 0) for name in scored.model.sentiments])
    if not len(signs):
        return np.zeros(len(polarity))
    return np.where(scored.scores.ok & (signs[polarity.argmax(axis=1)] != 0), polarity @ signs, 0)
