"""A part of the demo: the traffic that it sends, the results that it watches, and what it shows of them."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from rich.console import RenderableType
from rich.panel import Panel
from rich.text import Text

from stream_app.kafka.reading import Fetched
from stream_app.local.worker import Metrics
from stream_app.printable import printable

COLOURS = {"positive": "green", "neutral": "bright_black", "negative": "red", "mixed": "yellow"}


class Scene:
    """A subclass overrides `render`, `summary`, and as much else as it needs."""

    row: ClassVar[int] = 3
    """Rows go from the top down. The scenes of one row stand side by side."""
    height: ClassVar[int | None] = None
    """Lines of the terminal. The rows with no height share what is left."""
    watches: ClassVar[str | None] = None
    """The kind of result that `see` is given: posts, users or qa."""
    worker_settings: ClassVar[Mapping[str, str]] = {}
    """`MOODWIRE_*` variables for the demo's worker."""
    with_file: ClassVar[bool] = False
    """Whether it has anything to show when a file of posts takes the place of all sample traffic."""

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        """The records due from second `start` of the demo up to `end`, each after its kind of input."""
        return ()

    def see(self, results: Fetched) -> None:
        """Take in a batch of results."""

    def measure(self, metrics: Metrics, seconds: float) -> None:
        """Take in the worker's metrics, at that second of the demo. It is called twice a second."""

    def render(self) -> RenderableType:
        raise NotImplementedError

    def summary(self) -> str:
        """A few plain words, for when standard output is no terminal."""
        return ""


def due(start: float, end: float, per_second: int) -> range:
    """The numbers of the records that fall between two seconds of the demo."""
    return range(int(start * per_second), int(end * per_second))


def framed(title: str, content: RenderableType) -> Panel:
    return Panel(content, title=Text(title, "bold not dim"), title_align="left", border_style="dim")


def plain(text: str, style: str = "") -> Text:
    """Users' text on one line, with no markup and no escape code."""
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")
