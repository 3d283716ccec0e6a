"""Scored posts as evidence of their authors' sentiment."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from moodwire.messages.posts import SENTIMENTS
from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Bools, Doubles, Floats
from moodwire.posts.pipeline import ScoredPosts
from moodwire.users.table.events import FULL_SCORE, POST_KEYS, Events, Subject, post_events
from moodwire.users.table.names import hashes_of

Quotes = dict[tuple[int, float], tuple[str, str]]
"""Posts' ids and texts, by their rows' keys and times. The table itself keeps neither."""

# Each distinct list of subjects and scores costs the table as much as a user does, so those are coarse.
_OWN_SCORE_STEP = FULL_SCORE // 20


def scored_events(scored: ScoredPosts, overall: bool = True, model_time: int = 0) -> Events:
    """`overall` makes every post evidence on that subject too. A newer model has a later `model_time`."""
    scores = _scores(scored.scores.polarity, scored.model.sentiments, scored.scores.ok)
    subjects = scored.evidence if scored.targets is None else _with_own_scores(scored, scored.targets, scores)
    if overall:
        alone = (OVERALL,)
        subjects = [names + alone if names else alone for names in subjects]
    without_evidence = [*scored.deletions, *scored.skipped]
    scores = np.concatenate([scores, np.zeros(len(without_evidence))])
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


def _with_own_scores(scored: ScoredPosts, targets: Floats, scores: Doubles) -> Sequence[tuple[Subject, ...]]:
    """Each post's subjects. One toward which it feels otherwise than as a whole has a score of its own."""
    counts = np.fromiter(map(len, scored.evidence), np.int64, len(scored.evidence))
    own = _scores(targets, SENTIMENTS, scored.scores.ok.repeat(counts)) * FULL_SCORE
    differs = np.abs(own - scores.repeat(counts) * FULL_SCORE) > _OWN_SCORE_STEP / 2
    rounded = np.rint(own / _OWN_SCORE_STEP).astype(np.int64) * _OWN_SCORE_STEP
    names = [name for names in scored.evidence for name in names]
    subjects = (
        (name, score) if is_own and name != OVERALL else name
        for name, score, is_own in zip(names, rounded.tolist(), differs.tolist(), strict=True)
    )
    return [tuple(islice(subjects, count)) for count in counts.tolist()]


def _scores(polarity: Floats, sentiments: Sequence[str], was_read: Bools) -> Doubles:
    """Each row's score, or 0 if it is neutral or was not read."""
    signs = np.array([{"negative": -1, "positive": 1}.get(name, 0) for name in sentiments])
    if not len(signs):
        return np.zeros(len(polarity))
    return np.where(was_read & (signs[polarity.argmax(axis=1)] != 0), polarity @ signs, 0)
