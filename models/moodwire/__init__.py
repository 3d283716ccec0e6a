"""Sentiment models for posts, users and Q&A pairs.

>>> import moodwire
>>> moodwire.score("The new battery is superb!").sentiment
'positive'
"""

import pkgutil
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, overload

from moodwire.errors import MoodwireError
from moodwire.numerics.cores import use_cores

if TYPE_CHECKING:
    from moodwire.messages.posts import PostScore, TargetScore
    from moodwire.posts.model import PostModel
    from moodwire.posts.suggesting import suggest
    from moodwire.qa.model import QAModel
    from moodwire.retraining.comparison import compare
    from moodwire.trends.model import Trends
    from moodwire.users.model import UserGraph

__all__ = [
    "MoodwireError",
    "PostModel",
    "QAModel",
    "Trends",
    "UserGraph",
    "compare",
    "score",
    "score_frame",
    "score_targets",
    "suggest",
    "use_cores",
]

# The models are imported on first use, since numba takes longer to load than `moodwire --help` should.
_HOMES = {
    "PostModel": "posts.model",
    "QAModel": "qa.model",
    "Trends": "trends.model",
    "UserGraph": "users.model",
    "compare": "retraining.comparison",
    "suggest": "posts.suggesting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")


@overload
def score(texts: str) -> "PostScore": ...  # type: ignore[overload-overlap]
@overload
def score(texts: Iterable[str]) -> "list[PostScore]": ...
def score(texts: str | Iterable[str]) -> "PostScore | list[PostScore]":
    """Score a text, or each of several, with the starter model."""
    return _starter().score(texts)


def score_targets(text: str, subjects: Iterable[str]) -> "list[TargetScore]":
    """A text's sentiment toward each of these subjects, by the starter model."""
    return _starter().score_targets(text, subjects)


def score_frame(column: Any, model: "PostModel | None" = None) -> Any:
    """Score a pandas or Polars column of texts, and return a data frame with a row for each."""
    from moodwire.frames import scored_frame

    return scored_frame(column, (model or _starter()).score)


@cache
def _starter() -> "PostModel":
    from moodwire.posts.model import PostModel

    return PostModel.starter()
