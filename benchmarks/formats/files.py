"""`moodwire score` on each type of file: its speed, and its memory on 2 GB."""

import csv
import gzip
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import orjson

from benchmarks.figures import MOODWIRE, Figure
from benchmarks.tweets import distinct_posts

_POSTS = 500_000
_LARGE_BYTES = 2_000_000_000
_SCORE = [MOODWIRE, "score"]


def run() -> Iterator[Figure]:
    lines = list(distinct_posts(_POSTS))
    posts = list(map(orjson.loads, lines))
    table = io.StringIO()
    csv.writer(table).writerows(post.values() for post in posts)
    # Each type's start, a part that can be repeated, and its end.
    types = {
        "posts.jsonl": (b"", b"\n".join(lines) + b"\n", b""),
        "posts.json": (b"[", b",".join(lines) + b",", lines[0] + b"]"),
        "posts.csv": (b"id,user,text\r\n", table.getvalue().encode(), b""),
        "posts.txt": (b"", "".join(post["text"] + "\n" for post in posts).encode(), b""),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, parts in types.items():
            (path := Path(folder, name)).write_bytes(b"".join(parts))
            yield Figure(f"score {name}", _POSTS / _score(path, _POSTS + bool(parts[2]))[0], "posts/CPU-s")
        (zipped := Path(folder, "posts.csv.gz")).write_bytes(gzip.compress(b"".join(types["posts.csv"]), 4))
        yield Figure(f"score {zipped.name}", _POSTS / _score(zipped, _POSTS)[0], "posts/CPU-s")
        seconds, memory = _score(zipped.with_suffix(""), 0, "--output", f"{folder}/results.csv")
        yield Figure("score posts.csv --output results.csv", _POSTS / seconds, "posts/CPU-s")
        yield Figure("  peak memory", memory, "MB", at_most=500)
        for name in ("posts.jsonl", "posts.csv"):
            start, part, _ = types[name]
            repeats = -(-_LARGE_BYTES // len(part))
            with (path := Path(folder, name)).open("wb") as file:
                file.writelines([start, *[part] * repeats])
            memory = _score(path, _POSTS * repeats)[1]
            yield Figure(f"peak memory, scoring {name} of 2 GB", memory, "MB", at_most=500)
            path.unlink()


def _score(path: Path, lines: int, *options: str) -> tuple[float, float]:
    """The CPU seconds and the peak resident megabytes of a run that must print so many lines."""
    # A child starts with its parent's peak, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    measure += (
        "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss, file=sys.stderr)"
    )
    command = [sys.executable, "-c", measure, *_SCORE, str(path), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout
        assert process.stderr
        printed = sum(block.count(b"\n") for block in iter(partial(process.stdout.read, 2**20), b""))
        report = process.stderr.read()
    if process.returncode or printed != lines:
        raise RuntimeError(f"{path.name} gave {printed:,} results of {lines:,}: {report[-500:]!r}")
    seconds, kibibytes = map(float, report.split()[-2:])
    return seconds, kibibytes * 1024 / 1e6
