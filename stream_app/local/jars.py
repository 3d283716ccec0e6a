"""Kafka's jars: fetched once by their Maven coordinates, and checked against `jars.txt` at each start.

The list is pinned, not resolved, because jgo leaves out run-time dependencies and only warns of a
bad checksum.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from moodwire.errors import MoodwireError


class Jar(NamedTuple):
    coordinates: str
    sha256: str

    def path_in(self, folder: Path) -> Path:
        _, name, version = self.coordinates.split(":")
        return folder / f"{name}-{version}.jar"

    def matches(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def pinned_jars() -> list[Jar]:
    lines = Path(__file__).with_name("jars.txt").read_text().splitlines()
    return [Jar(*line.split()) for line in lines if not line.startswith("#")]


def class_path(folder: Path, say: Callable[[str], None]) -> str:
    """Java's class path for the broker. A jar that is missing from `folder`, or damaged, is fetched."""
    jars = pinned_jars()
    if wanted := [jar for jar in jars if not jar.matches(jar.path_in(folder))]:
        say(f"Fetching Apache Kafka into {folder}. Only the first run needs it.")
        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda jar: fetch(jar, folder), wanted))
    return os.pathsep.join(str(jar.path_in(folder)) for jar in jars)


def fetch(jar: Jar, folder: Path) -> None:
    """Download aside, so that neither an interruption nor a second process sees half a jar."""
    from jgo.maven import MavenContext

    group, name, version = jar.coordinates.split(":")
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        maven = MavenContext(repo_cache=Path(aside), local_repos=[], timeout=60)
        try:
            download = maven.project(group, name).at_version(version).artifact().resolve()
        except (OSError, RuntimeError) as error:
            raise MoodwireError(f"cannot fetch {jar.coordinates}: {error}") from None
        if not jar.matches(download):
            raise MoodwireError(f"{jar.coordinates} was fetched, but its SHA-256 is not the pinned one")
        download.replace(jar.path_in(folder))
