"""What a suite reports, and the few things that every suite needs to measure it."""

import gzip
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

DATA = Path(os.environ.get("DATA", "../shared/data")).resolve()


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


def dataset(name: str) -> list[dict[str, Any]]:
    """The records of a labelled set, such as `posts/semeval.test`."""
    with gzip.open(DATA / f"{name}.jsonl.gz") as lines:
        return [orjson.loads(line) for line in lines]


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time that `work` takes in this process, over all threads."""
    start = time.process_time()
    work()
    return time.process_time() - start
