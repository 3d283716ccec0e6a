"""The scenes of post results: the mood of the moment, and the latest posts."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any, ClassVar

import orjson
from rich.bar import Bar
from rich.console import RenderableType
from rich.layout import Layout
from rich.table import Table

from stream_app.demo.sample_posts import sample_post
from stream_app.demo.scene import COLOURS, Scene, due, framed, plain
from stream_app.kafka.reading import Fetched

POSTS_PER_SECOND = 2000

_RECENT_POSTS = 3 * POSTS_PER_SECOND
_LINES = 5
_SECONDS_TO_READ = 0.7


class SentimentScene(Scene):
    """Sends the sample posts, and shows the shares of recent sentiments, emotions and topics."""

    row, height, watches, with_file = 1, _LINES + 2, "posts", True

    def __init__(self) -> None:
        self._draw = Random(0)
        self._recent: deque[tuple[str | None, str | None, str | None]] = deque(maxlen=_RECENT_POSTS)

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        for _ in due(start, end, POSTS_PER_SECOND):
            yield "posts", sample_post(self._draw, start)

    def see(self, results: Fetched) -> None:
        for post in map(orjson.loads, filter(None, results.values)):
            topic = post["topics"][0]["name"] if post["topics"] else None
            self._recent.append((post["sentiment"] or post["status"], post["emotion"], topic))

    def render(self) -> RenderableType:
        sentiments, emotions, topics = map(self._shares, range(3))
        layout = Layout()
        layout.split_row(
            Layout(framed("Sentiment", _bars(sorted(sentiments, reverse=True), "cyan")), ratio=3),
            Layout(framed("Emotions", _bars(emotions, "magenta")), ratio=3),
            Layout(framed("Top topics", _bars(topics, None)), ratio=4),
        )
        return layout

    def summary(self) -> str:
        mix = ", ".join(f"{share:.0%} {name}" for name, share in sorted(self._shares(0), reverse=True))
        return mix + "".join(f"; top topic: {name}" for name, _ in self._shares(2)[:1])

    def _shares(self, column: int) -> list[tuple[str, float]]:
        counts = Counter(name for post in self._recent if (name := post[column]))
        return [(name, count / len(self._recent)) for name, count in counts.most_common(_LINES)]


class LatestPostsScene(Scene):
    """The newest results, let in no faster than a person can read them."""

    row, watches, with_file = 2, "posts", True
    worker_settings: ClassVar[Mapping[str, str]] = {"MOODWIRE_KEEP": "text"}

    def __init__(self) -> None:
        self._shown: deque[dict[str, Any]] = deque(maxlen=60)
        self._shown_at = 0.0

    def see(self, results: Fetched) -> None:
        room = (self._shown.maxlen or 0) - len(self._shown)
        if room or time.monotonic() - self._shown_at > _SECONDS_TO_READ:
            self._shown.extendleft(map(orjson.loads, filter(None, results.values[-max(room, 1) :])))
            self._shown_at = time.monotonic()

    def render(self) -> RenderableType:
        table = Table.grid(padding=(0, 1), expand=True)
        table.add_column(width=5, justify="right")
        table.add_column(width=10)
        table.add_column(ratio=1)
        for post in self._shown:
            colour = COLOURS.get(post["sentiment"], "")
            score = "" if post["score"] is None else f"{post['score']:+.2f}"
            verdict = plain(post["emotion"] or post["status"], colour)
            table.add_row(plain(score, colour), verdict, plain(post["kept"]["text"][:500]))
        return framed("Latest posts", table)


def _bars(shares: Iterable[tuple[str, float]], colour: str | None) -> Table:
    """Names and their shares, with a bar between them if there is a colour for it."""
    table = Table.grid(padding=(0, 1), expand=True)
    if colour:
        table.add_column()
    table.add_column(ratio=1)
    table.add_column(width=4, justify="right")
    for name, share in shares:
        bar = [Bar(1, 0, share, color=COLOURS.get(name, colour))] if colour else []
        table.add_row(plain(name), *bar, f"{share:.0%}")
    return table
