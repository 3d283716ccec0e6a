"""The scene of alerts: a subject has a short, calm history, and then an outage."""

import time
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

import orjson
from rich.console import RenderableType

from stream_app.demo.sample_posts import sample_post
from stream_app.demo.scene import Scene, due, framed, plain
from stream_app.kafka.reading import Fetched

_SUBJECT = "Acme Bank"
_HISTORY_POSTS, _HISTORY_SECONDS = 400, 2400
_OUTAGE_SECOND = 8
_OUTAGE = (
    "I hate this, a login error just when the rent is due",
    "anyone else getting a login error?",
    "Login error on my phone and on my laptop, terrible",
    "third login error in a row. Awful service",
    "your app shows a login error and nothing else",
    "so annoyed, stuck at the till with a login error",
    "what is this stupid login error about",
    "worst morning for a login error, please fix it",
    "still a login error here, very disappointed",
    "horrible: reinstalled everything, same login error",
)


class AlertsScene(Scene):
    row, height, watches = 5, 3, "alerts"

    def __init__(self) -> None:
        self._latest = ""

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        draw, about = Random(0), {"subjects": [_SUBJECT]}
        for number in range(_HISTORY_POSTS if start == 0 else 0):
            moment = time.time() - _HISTORY_SECONDS * number / _HISTORY_POSTS
            yield "posts", sample_post(draw, number) | about | {"id": f"calm-{number}", "time": moment}
        for second in due(start, end, 1):
            if 0 <= (number := second - _OUTAGE_SECOND) < len(_OUTAGE):
                yield "posts", {"id": f"outage-{number}", "text": _OUTAGE[number]} | about

    def see(self, results: Fetched) -> None:
        for alert in map(orjson.loads, filter(None, results.values)):
            self._latest = alert["summary"]

    def render(self) -> RenderableType:
        shown = plain(self._latest, "bold red") if self._latest else plain("Nothing unusual so far.", "dim")
        return framed("Alerts", shown)

    def summary(self) -> str:
        return self._latest and f"alert: {self._latest}"
