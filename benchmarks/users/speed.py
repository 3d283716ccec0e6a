"""Links into the table, and users from a million links beside scikit-network."""

import gc
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import orjson

from benchmarks.figures import MOODWIRE, Figure, cpu_seconds, timed_run
from benchmarks.peers import NETWORK, peer_command
from benchmarks.timings.inputs import graph
from benchmarks.users.crowd import Crowd, as_messages
from moodwire.ingest.reading import Stamper
from moodwire.users.inference.community import warm_up
from moodwire.users.inference.subject_model import UserOptions
from moodwire.users.model import UserGraph
from moodwire.users.table.link_table import LinkTable
from moodwire.users.table.links import read_links

LINKS = 1_000_000
_BATCH = 4000


def run() -> Iterator[Figure]:
    warm_up(UserOptions())
    yield from into_the_table()
    for kind in ("sparse", "hubs"):
        with tempfile.TemporaryDirectory() as folder:
            yield from against_scikit_network(kind, Path(folder))


def into_the_table() -> Iterator[Figure]:
    """From JSON messages in memory, so without Kafka's clients and without inference."""
    crowd, stamp, table = Crowd(200_000), Stamper(), LinkTable()
    batches = [stamp(as_messages(crowd.links(_BATCH))) for _ in range(LINKS // _BATCH)]

    def add() -> None:
        for batch in batches:
            for events in read_links(batch).events:
                table.add(events)
        table.trim()

    seconds = cpu_seconds(add)
    yield Figure(
        "Links with ids, from JSON into the table", len(table) / seconds, "links/CPU-s", at_least=1e6
    )


def against_scikit_network(kind: str, folder: Path) -> Iterator[Figure]:
    links, labels = graph(kind, LINKS)
    files = folder / "links.jsonl", folder / "labels.jsonl"
    for file, records in zip(files, (links, labels), strict=True):
        file.write_bytes(b"\n".join(map(orjson.dumps, records)))
    gc.freeze()  # As the peer does, so that the collector does not walk the inputs again and again.
    ours = min(cpu_seconds(lambda: UserGraph(links=links, labels=labels).score()) for _ in range(2))
    gc.unfreeze()
    peer = float(subprocess.check_output([*peer_command("timed", NETWORK), "users", *files]))
    yield Figure(f"Users from {LINKS:,} links, {kind}, through the library", ours, "CPU-s")
    yield Figure("  its speed against scikit-network's", peer / ours, "x", at_least=1)

    timed = partial(timed_run, output=folder / "results")
    ours, _ = timed([MOODWIRE, "users", "--links", files[0], "--labels", files[1]])
    peer, _ = timed([*peer_command("network_users", NETWORK), *files])
    yield Figure("  through the command line", ours, "CPU-s")
    yield Figure("  its speed against scikit-network's", peer / ours, "x", at_least=1)
