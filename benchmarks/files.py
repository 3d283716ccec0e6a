"""`moodwire score` on each type of file, and CSV to CSV beside a script that uses fastText."""

import csv
import gzip
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.figures import MOODWIRE, Figure, timed_run
from benchmarks.peers import fasttext_models, peer_command
from benchmarks.tweets import distinct_posts

POSTS = 500_000
CSV_HEADER = b"id,user,text\r\n"

_WORKBOOK_POSTS = 100_000


def run() -> Iterator[Figure]:
    lines = list(distinct_posts(POSTS))
    posts = list(map(orjson.loads, lines))
    table = CSV_HEADER + csv_rows(lines)
    contents = {
        "posts.jsonl": b"\n".join(lines),
        "posts.json": b"[%b]" % b",".join(lines),
        "posts.txt": "\n".join(post["text"] for post in posts).encode(),
        "posts.csv": table,
        "posts.csv.gz": gzip.compress(table, 4),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
        pq.write_table(pa.Table.from_pylist(posts), folder / "posts.parquet")
        _write_workbook(folder / "posts.xlsx", posts[:_WORKBOOK_POSTS])
        (folder / "one.txt").write_text("good")
        score(folder / "one.txt", 0, "--output", str(folder / "results.csv"))  # It compiles the kernels.

        for name in *contents, "posts.parquet", "posts.xlsx":
            count = _WORKBOOK_POSTS if name.endswith("xlsx") else POSTS
            yield Figure(f"score {name}", count / score(folder / name, count)[0], "posts/CPU-s")
        for suffix in "parquet", "csv":
            seconds, memory = score(folder / f"posts.{suffix}", 0, "--output", f"{folder}/results.{suffix}")
            yield Figure(f"score posts.{suffix} --output results.{suffix}", POSTS / seconds, "posts/CPU-s")
            yield Figure("  peak memory", memory, "MB", at_most=500)
        peer = *peer_command("score_file"), fasttext_models(), folder / "posts.csv"
        theirs = timed_run(peer, folder / "theirs.csv")[0]
        yield Figure("A script with fastText, CSV to CSV", POSTS / theirs, "posts/CPU-s")
        yield Figure("  Moodwire against it", theirs / seconds, "x", at_least=2)


def csv_rows(lines: list[bytes]) -> bytes:
    table = io.StringIO()
    csv.writer(table).writerows(orjson.loads(line).values() for line in lines)
    return table.getvalue().encode()


def _write_workbook(path: Path, posts: list[dict[str, str]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(posts[0]))
    for post in posts:
        sheet.append(["".join(filter(str.isprintable, str(cell))) for cell in post.values()])
    book.save(path)


def score(path: Path, lines: int, *options: str, status: int = 0) -> tuple[float, float]:
    """The CPU seconds and the peak resident megabytes of a run that must print so many lines."""
    # A child starts with its parent's peak, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; done = s.run(sys.argv[1:]); "
    measure += (
        "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss, file=sys.stderr); "
        "sys.exit(done.returncode)"
    )
    command = [sys.executable, "-c", measure, MOODWIRE, "score", "--model", "fast", str(path), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout
        assert process.stderr
        printed = sum(block.count(b"\n") for block in iter(partial(process.stdout.read, 2**20), b""))
        report = process.stderr.read()
    if process.returncode != status or printed != lines:
        raise RuntimeError(f"{path.name} gave {printed:,} results of {lines:,}: {report[-500:]!r}")
    seconds, kibibytes = map(float, report.split()[-2:])
    return seconds, kibibytes * 1024 / 1e6
