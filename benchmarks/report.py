"""`moodwire report` on a million posts, and the time that Chromium takes to show the page."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson
import psutil

from benchmarks.browser import PROGRAMS, chromium, set_screen
from benchmarks.figures import MOODWIRE, Figure
from benchmarks.tweets import distinct_posts

POSTS = 1_000_000

_SUBJECTS = "Acme", "Bolt", "Cirrus", "Dune", "Ember", "Fjord"
_START, _SECONDS = 1_700_000_000, 14 * 86_400
_AFTER_PAINTING = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def run(posts: int = POSTS) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        source, page = Path(name, "posts.jsonl"), Path(name, "report.html")
        write_posts(source, 5000)
        _make(source, page)  # It compiles the kernels.
        write_posts(source, posts)
        seconds, memory = _make(source, page)
        yield Figure(f"A report on {posts:,} posts of two weeks, with `fast`", seconds, "s", at_most=30)
        yield Figure("  peak memory, over all its processes", memory / 1e9, "GB", at_most=2)
        yield Figure("  the page", page.stat().st_size / 1e6, "MB", at_most=10)
        if all(map(shutil.which, PROGRAMS)):
            yield Figure("  opening it in Chromium", _opening_seconds(page, posts), "s", at_most=2)
        else:
            print("  Opening the page is not timed, since chromium or chromedriver is not on the PATH.")


def write_posts(path: Path, count: int) -> None:
    with path.open("wb") as file:
        for number, line in enumerate(distinct_posts(count)):
            # The texts come round in a cycle, so their times are scattered.
            moment = _START + _SECONDS * (number * 0.6180339887498949 % 1)
            more = {"time": round(moment, 3), "subjects": [_SUBJECTS[number % len(_SUBJECTS)]]}
            file.write(orjson.dumps(orjson.loads(line) | more) + b"\n")


def _make(source: Path, page: Path) -> tuple[float, int]:
    """The wait, and the peak of the processes' memory. On Linux, what they share counts once."""
    command = MOODWIRE, "report", "--model", "fast", str(source), "--output", str(page)
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_full_info() for each in (process, *process.children())]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
                process.wait(0.5)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak


def _opening_seconds(page: Path, posts: int) -> float:
    with chromium() as browser:
        set_screen(browser, 1280, 900)
        browser.get(page.as_uri())
        milliseconds: float = browser.execute_async_script(_AFTER_PAINTING)
        if not browser.find_element("id", "scope").text.startswith(f"{posts:,} posts"):
            raise RuntimeError("the page does not show all the posts")
    return milliseconds / 1000
