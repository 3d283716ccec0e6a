"""A worker in a child process, seen as an operator sees it: through its log and its HTTP pages."""

import http.client
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from moodwire.errors import MoodwireError
from stream_app.local.broker import HOST, free_ports
from stream_app.local.tether import scratch_folder, tethered

MOODWIRE = (sys.executable, "-c", "from stream_app.cli.main import main; main()")

_START_SECONDS = 300


@dataclass(frozen=True)
class Metrics:
    """One scrape."""

    samples: Sequence[Sample] = ()

    def total(self, name: str, /, **labels: str) -> float:
        """The sum of the samples of that name that have those labels."""
        return sum(sample.value for sample in self._matching(name, labels))

    def by(self, label: str, name: str, /, **labels: str) -> dict[str, float]:
        """Those sums for each value of a label."""
        totals: dict[str, float] = {}
        for sample in self._matching(name, labels):
            totals[sample.labels[label]] = totals.get(sample.labels[label], 0) + sample.value
        return totals

    def _matching(self, name: str, labels: Mapping[str, str]) -> Iterator[Sample]:
        return (each for each in self.samples if each.name == name and labels.items() <= each.labels.items())


@dataclass(frozen=True)
class Worker:
    process: "subprocess.Popen[bytes]"
    port: int
    log_file: Path

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def get(self, path: str) -> tuple[int, str]:
        """A page's status and text. The status is 0 if nothing answers."""
        try:
            with closing(http.client.HTTPConnection(HOST, self.port, timeout=10)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status, response.read().decode()
        except (OSError, http.client.HTTPException):
            return 0, ""

    def metrics(self) -> Metrics:
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return Metrics([sample for family in families for sample in family.samples])

    def check(self) -> None:
        """Raise, with its last words, if the worker has stopped."""
        if self.process.poll() is not None:
            raise MoodwireError(f"the worker stopped: {self.log.strip()[-2000:]}")

    def wait_until_ready(self) -> "Worker":
        deadline = time.monotonic() + _START_SECONDS
        while self.get("/readyz")[0] != 200:
            self.check()
            if time.monotonic() > deadline:
                raise MoodwireError(f"the worker did not become ready: {self.log.strip()[-2000:]}")
            time.sleep(0.1)
        return self


@contextmanager
def local_worker(
    environment: Mapping[str, str], command: Sequence[str | Path] = (*MOODWIRE, "worker"), port: int = 0
) -> Iterator[Worker]:
    """A worker that has been started, and is killed after the block. Only `environment` gives it settings."""
    [port] = free_ports(port)
    environment = {**without_settings(), **environment, "MOODWIRE_HTTP_PORT": str(port)}
    with (
        scratch_folder() as folder,
        (folder / "log").open("wb") as log,
        tethered(command, env=environment, stdout=log, stderr=log) as process,
    ):
        yield Worker(process, port, folder / "log")


def without_settings() -> dict[str, str]:
    """This process's environment, less the settings, which may name a real cluster."""
    return {name: value for name, value in os.environ.items() if not name.startswith("MOODWIRE_")}
