"""A post to a result, as a careful user of each peer would write it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

Scorer = Callable[[dict[str, Any]], dict[str, Any]]

HEADS = ("sentiment", "emotions")

_TOKEN = re.compile(r"\w+|\S")
_TOKEN_OR_CHARACTER = re.compile(r"[^\W\u3400-\u9fff]+|\S")
_LABEL = len("__label__")


def spaced(text: str) -> str:
    """Lower case, with punctuation set apart, as fastText's tutorial advises, and Chinese characters too."""
    return " ".join((_TOKEN if text.isascii() else _TOKEN_OR_CHARACTER).findall(text.lower())) + "\n"


def fasttext_scorer(folder: Path, *, emotions: bool = True) -> Scorer:
    """Sentiment and emotions with all their probabilities. It has no topics to give."""
    import fasttext

    # The binding's own method, which spares the wrapper's checks and its NumPy array.
    sentiment, emotion = (fasttext.load_model(str(folder / f"{head}.bin")).f.predict for head in HEADS)

    def score(post: dict[str, Any]) -> dict[str, Any]:
        line = spaced(post["text"])
        polarity = {label[_LABEL:]: share for share, label in sentiment(line, -1, 0.0, "strict")}
        result = {
            "id": post["id"],
            "user": post.get("user"),
            "sentiment": next(iter(polarity)),
            "score": polarity["positive"] - polarity["negative"],
            "polarity": polarity,
        }
        if emotions:
            shares = {label[_LABEL:]: share for share, label in emotion(line, -1, 0.0, "strict")}
            result["emotion"], result["emotions"] = next(iter(shares)), shares
        return result

    return score


def vader_scorer() -> Scorer:
    """Sentiment alone."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyse = SentimentIntensityAnalyzer().polarity_scores
    return lambda post: {"id": post["id"], "user": post.get("user"), "polarity": analyse(post["text"])}
