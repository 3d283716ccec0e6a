"""Running the scenes against a worker: sending their traffic, handing them results, and drawing them."""

import asyncio
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, groupby

from rich.console import Console
from rich.layout import Layout
from rich.live import Live
from rich.segment import SegmentLines

from stream_app.demo.posts import POSTS_PER_SECOND
from stream_app.demo.scene import Scene
from stream_app.demo.traffic import send_samples
from stream_app.files.inputs import Inputs
from stream_app.files.sending import send
from stream_app.kafka.public import result_topic
from stream_app.kafka.reading import reader, take
from stream_app.local.worker import Worker
from stream_app.printable import printable
from stream_app.settings import Settings

_DRAW_SECONDS = 0.5
_DRAWS_PER_LINE = 4


class DemoRunner:
    def __init__(self, scenes: Sequence[Scene], worker: Worker, settings: Settings) -> None:
        self._scenes = scenes
        self._worker = worker
        self._settings = settings
        self._console = Console()
        self._start = time.monotonic()
        self._posts_seen = 0

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._start

    async def run(self, file: Inputs | None, seconds: float | None) -> None:
        """Go on until a signal, or for `seconds`. With nobody watching, the end of a file ends it too."""
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        with self._view() as draw:
            watched = {scene.watches for scene in self._scenes if scene.watches}
            feeding = self._feed_file(file) if file else send_samples(self._scenes, self._settings)
            duties = stop.wait(), feeding, self._refresh(draw), *map(self._watch, watched)
            tasks = [asyncio.create_task(duty) for duty in duties]
            done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            await self._measure()
            draw(True)

    async def _feed_file(self, file: Inputs) -> None:
        sent = await send("posts", file, self._settings, POSTS_PER_SECOND)
        while self._console.is_terminal or self._posts_seen + await self._dead_letters() < sent:
            await asyncio.sleep(_DRAW_SECONDS)

    async def _dead_letters(self) -> float:
        return (await asyncio.to_thread(self._worker.metrics)).total("moodwire_dead_letters_total")

    async def _watch(self, kind: str) -> None:
        async with reader(
            self._settings, result_topic(self._settings, kind).name, from_start=True
        ) as consumer:
            while True:
                for results in await take(consumer, (), 1):
                    self._posts_seen += len(results.values) * (kind == "posts")
                    for scene in self._scenes:
                        if scene.watches == kind:
                            scene.see(results)

    async def _refresh(self, draw: Callable[[bool], None]) -> None:
        for turn in count(1):
            await asyncio.sleep(_DRAW_SECONDS)
            await self._measure()
            draw(turn % _DRAWS_PER_LINE == 0)

    async def _measure(self) -> None:
        self._worker.check()
        metrics = await asyncio.to_thread(self._worker.metrics)
        for scene in self._scenes:
            scene.measure(metrics, self._seconds)

    @contextmanager
    def _view(self) -> Iterator[Callable[[bool], None]]:
        """A function that draws the scenes. Off a terminal it prints a line, if told that one is due."""
        if self._console.is_terminal:
            # Not on the alternate screen, so that the last frame and any bad records stay to be read.
            with Live(self._frame(), console=self._console, auto_refresh=False) as live:
                yield lambda _: live.update(self._frame(), refresh=True)
        else:
            yield self._print_summary

    def _print_summary(self, due: bool) -> None:
        if due:
            print(printable("; ".join(filter(None, (scene.summary() for scene in self._scenes)))), flush=True)

    def _frame(self) -> SegmentLines:
        layout = Layout()
        for _, group in groupby(sorted(self._scenes, key=lambda scene: scene.row), lambda scene: scene.row):
            scenes = list(group)
            row = Layout(size=scenes[0].height)
            row.split_row(*(Layout(scene.render()) for scene in scenes))
            layout.add_split(row)
        options = self._console.options.update_height(self._console.height - 1)
        return SegmentLines(self._console.render_lines(layout, options), new_lines=True)
