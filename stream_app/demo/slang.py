"""The scene of retraining: generated labels teach the model slang and categories, while it serves."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any, ClassVar

import orjson
from rich.console import RenderableType
from rich.text import Text

from stream_app.demo.scene import COLOURS, Scene, framed, plain
from stream_app.kafka.reading import Fetched

# No label has this text, nor even its subject.
WITNESS = "the remix slaps"

_ID = "slang"
_LABELS_AT = 2
_OPENINGS = "", "honestly ", "ok so ", "ngl ", "they say ", "for the record, "
_CATEGORIES = {
    **dict.fromkeys(["this track", "their set", "the chorus", "that beat", "her mix"], "music"),
    **dict.fromkeys(["this show", "the sequel"], "film"),
    "the ramen": "food",
}
_PHRASES = {
    "positive": ("slaps", "really slaps", "is bussin", "is wonderful"),
    "negative": ("is mid", "is so cheugy", "is dreadful"),
    "neutral": ("is out on Friday", "is on the list", "starts at nine"),
}


def slang_labels() -> Iterator[dict[str, str]]:
    for sentiment, phrases in _PHRASES.items():
        for opening, thing, phrase in product(_OPENINGS, _CATEGORIES, phrases):
            yield {
                "text": f"{opening}{thing} {phrase}",
                "sentiment": sentiment,
                "categories": _CATEGORIES[thing],
            }


class SlangScene(Scene):
    """Posts one text every second, and shows its verdict by the first model and by the latest."""

    row, height, watches = 4, 3, "posts"
    # The sample posts are too few and alike for topics to be learned from them.
    worker_settings: ClassVar[Mapping[str, str]] = {
        "MOODWIRE_RETRAIN_INTERVAL": "6",
        "MOODWIRE_TRAINING_SAMPLE": "0",
    }

    def __init__(self) -> None:
        self._labels = 0
        self._verdicts: dict[str, str] = {}

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        if start == 0 or int(start) < int(end):
            yield "posts", {"id": _ID, "text": WITNESS}
        if start < _LABELS_AT <= end:
            for label in slang_labels():
                self._labels += 1
                yield "labels", label

    def see(self, results: Fetched) -> None:
        for key, value in zip(results.keys, results.values, strict=True):
            if key == _ID.encode() and value:
                result = orjson.loads(value)
                self._verdicts[result["model"]] = result["sentiment"] or result["status"]

    def render(self) -> RenderableType:
        verdicts = [
            plain(f"{said} by {model}", COLOURS.get(said, "")) for model, said in self._verdicts.items()
        ]
        line = Text.assemble(
            f"“{WITNESS}”: ", Text(" → ").join(verdicts[:1] + verdicts[1:][-1:]), no_wrap=True
        )
        learning = "retraining on" if len(verdicts) < 2 else "learned from"
        return framed(f"Slang: {learning} {self._labels} labels" if self._labels else "Slang", line)

    def summary(self) -> str:
        return f'"{WITNESS}": {", then ".join(self._verdicts.values())}' if self._verdicts else ""
