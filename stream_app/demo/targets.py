"""The scene of a post with two subjects, each with its own sentiment."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from rich.console import RenderableType
from rich.text import Text

from stream_app.demo.scene import COLOURS, Scene, framed, plain
from stream_app.kafka.reading import Fetched

_POST = {
    "id": "two subjects",
    "text": "the speakers sound glorious, but the remote is flimsy junk",
    "subjects": ["speakers", "remote"],
}


class TargetsScene(Scene):
    row, height, watches = 6, 3, "posts"

    def __init__(self) -> None:
        self._targets: list[dict[str, Any]] = []

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        if int(start) < int(end) and not self._targets:
            yield "posts", _POST

    def see(self, results: Fetched) -> None:
        for key, value in zip(results.keys, results.values, strict=True):
            if key == b"two subjects" and value:
                self._targets = orjson.loads(value)["targets"] or []

    def render(self) -> RenderableType:
        verdicts = [
            plain(f"{each['subject']} {each['score']:+.2f}", COLOURS[each["sentiment"]])
            for each in self._targets
        ]
        return framed(
            "Each subject", Text.assemble(f"“{_POST['text']}”: ", Text(", ").join(verdicts), no_wrap=True)
        )

    def summary(self) -> str:
        return ", ".join(f"{each['subject']} {each['sentiment']}" for each in self._targets)
