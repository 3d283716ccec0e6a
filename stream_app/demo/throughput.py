"""The scene of how fast the worker is going, from its own metrics."""

from collections import deque
from collections.abc import Mapping

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from stream_app.demo.scene import Scene, framed
from stream_app.local.worker import Metrics

_WINDOW_SCRAPES = 7


class ThroughputScene(Scene):
    row, height, with_file = 0, 3, True

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Metrics]] = deque([(0.0, Metrics())], maxlen=_WINDOW_SCRAPES)

    def measure(self, metrics: Metrics, seconds: float) -> None:
        self._recent.append((seconds, metrics))

    def render(self) -> RenderableType:
        figures = [Text.assemble((value, "bold cyan"), f" {words}") for value, words in self._figures()]
        line = Text("   ", no_wrap=True).join(figures)
        return framed("Moodwire: Kafka to Kafka, live. Ctrl-C stops it.", line)

    def summary(self) -> str:
        return ", ".join(f"{value} {words}" for value, words in self._figures())

    def _figures(self) -> list[tuple[str, str]]:
        (start, first), (end, last) = self._recent[0], self._recent[-1]
        before, posts = (
            each.total("moodwire_consumed_messages_total", role="posts") for each in (first, last)
        )
        earlier, buckets = (
            each.by("le", "moodwire_latency_seconds_bucket", role="posts") for each in (first, last)
        )
        recent = {float(bound): count - earlier.get(bound, 0) for bound, count in buckets.items()}
        figures = [(f"{posts:,.0f}", "posts"), (f"{(posts - before) / (end - start or 1):,.0f}", "a second")]
        if any(recent.values()):
            figures += [(f"{1000 * quantile(recent, 0.5):,.0f} ms", "median")]
            figures += [(f"{1000 * quantile(recent, 0.99):,.0f} ms", "p99")]
        if refused := last.total("moodwire_dead_letters_total"):
            figures += [(f"{refused:,.0f}", "dead letters")]
        return figures


def quantile(buckets: Mapping[float, float], share: float) -> float:
    """Interpolate in a histogram's cumulative buckets, as Prometheus does."""
    bounds = [0.0, *(bound for bound in buckets if bound != np.inf)]
    counts = [0.0, *buckets.values()]
    return float(np.interp(share * counts[-1], counts[: len(bounds)], bounds))
