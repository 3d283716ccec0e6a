"""What a suite reports, and the few things that every suite needs to measure it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recipes.sets import read_set

DATA = Path(os.environ.get("DATA", "../shared/data")).resolve()
MOODWIRE = str(Path(sys.executable).with_name("moodwire"))


@dataclass(frozen=True)
class Figure:
    """One measurement. A figure with neither bound is reported for comparison only."""

    what: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and not self.value >= self.at_least
        return too_low or (self.at_most is not None and not self.value <= self.at_most)

    def __str__(self) -> str:
        value = f"{self.value:,.0f}" if abs(self.value) >= 1000 else f"{self.value:.4g}"
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = ", ".join(f"{words} {bound:,.10g}" for words, bound in bounds.items() if bound is not None)
        verdict = target and f"{'MISSED' if self.missed else 'met'}: {target}"
        return f"{self.what:<78}{value:>14} {self.unit:<16}{verdict}".rstrip()


def require_data() -> None:
    if not DATA.is_dir():
        sys.exit(f"the labelled data is not in {DATA}; name its folder, as in `make bench DATA=...`")


def dataset(name: str) -> list[dict[str, Any]]:
    """The records of a labelled set, such as `posts/semeval.test`."""
    return read_set(DATA, name)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time that `work` takes in this process, over all threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def timed_run(program: Sequence[object], output: Path) -> tuple[float, float]:
    """The CPU seconds of a program and its children, and the wait for it. It must succeed."""
    with output.open("wb") as file:
        before, start = os.times(), time.perf_counter()
        done = subprocess.run(list(map(str, program)), stdout=file, stderr=subprocess.PIPE, text=True)
        after, wait = os.times(), time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{program} failed: {done.stderr[-2000:]}")
    return after.children_user + after.children_system - before.children_user - before.children_system, wait
