"""Generated labels for emoji and star ratings, of which the public sets have few."""

import random
from collections.abc import Iterator, Sequence

from moodwire.text import emoji
from recipes.sets import Label

_RATINGS = {1: "negative", 2: "negative", 3: "neutral", 4: "positive", 5: "positive"}
_SHORTCODES = {
    (
        "positive",
        "joy",
    ): "+1 thumbsup heart heart_eyes smile smiley tada clap raised_hands 100 blush grinning",
    ("negative", "anger"): "-1 thumbsdown angry rage unamused roll_eyes facepalm",
    ("negative", "sadness"): "cry sob disappointed frowning broken_heart confused weary",
}


def symbol_labels(neutral_texts: Sequence[str], rng: random.Random) -> Iterator[Label]:
    """Each symbol alone, and after texts that hold no opinion of their own."""
    for symbol, label in _symbols():
        for text in (symbol, *(f"{carrier} {symbol}" for carrier in rng.sample(neutral_texts, 2))):
            yield {"text": text} | label


def _symbols() -> Iterator[tuple[str, Label]]:
    for group in emoji.GROUPS:
        sentiment = "positive" if group.valence > 0 else "negative" if group.valence < 0 else "neutral"
        for picture in group.emoji:
            yield picture, {"sentiment": sentiment, "emotions": group.emotion}
    for (sentiment, emotion), names in _SHORTCODES.items():
        for name in names.split():
            yield f":{name}:", {"sentiment": sentiment, "emotions": emotion}
    for stars, sentiment in _RATINGS.items():
        drawn = "★" * stars + "☆" * (5 - stars)
        for rating in (
            drawn,
            drawn,
            drawn,
            f"{stars}/5",
            f"{stars} out of 5",
            f"{stars} stars",
            f"{2 * stars}/10",
        ):
            yield rating, {"sentiment": sentiment}
