"""Scored posts as evidence of their authors' sides."""

import numpy as np

from moodwire.kernels import Doubles
from moodwire.messages.users import OVERALL
from moodwire.posts.pipeline import ScoredPosts
from moodwire.users.events import Events, post_events


def scored_events(scored: ScoredPosts, overall: bool = True, edition: int = 0) -> Events:
    """`overall` makes every post evidence on that subject too. A newer model has a higher `edition`."""
    subjects = scored.evidence
    if overall:
        subjects = [(*names, OVERALL) if names else (OVERALL,) for names in subjects]
    silent = [*scored.deletions, *scored.skipped]
    scores = np.concatenate([_leanings(scored), np.zeros(len(silent))])
    return post_events([*scored.posts, *silent], scores, [*subjects, *[()] * len(silent)], edition)


def _leanings(scored: ScoredPosts) -> Doubles:
    """Each post's score, or 0 if it is neutral or was not read."""
    polarity = scored.scores.polarity
    signs = np.array([{"negative": -1, "positive": 1}.get(name, 0) for name in scored.model.heads.sentiments])
    if not len(signs):
        return np.zeros(len(polarity))
    return np.where(scored.scores.ok & (signs[polarity.argmax(axis=1)] != 0), polarity @ signs, 0)
