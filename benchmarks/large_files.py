"""The memory that `moodwire score` takes on files of 2 GB, and on small files that unpack to far more."""

import gzip
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.figures import Figure
from benchmarks.files import CSV_HEADER, csv_rows, score
from benchmarks.tweets import distinct_posts

_LARGE_BYTES = 2_000_000_000
_POSTS, _PADDING = 50_000, 2000


def run() -> Iterator[Figure]:
    yield from refusals()
    yield from large_files()


def large_files() -> Iterator[Figure]:
    """Each post has a further column of 2 KB, which keeps the run short."""
    draw = random.Random(0)
    posts = [
        orjson.loads(line) | {"more": draw.randbytes(_PADDING // 2).hex()} for line in distinct_posts(_POSTS)
    ]
    lines, repeats = list(map(orjson.dumps, posts)), _LARGE_BYTES // (_POSTS * _PADDING)
    with tempfile.TemporaryDirectory() as folder:
        for name in "posts.parquet", "posts.jsonl", "posts.csv":
            path = Path(folder, name)
            if name == "posts.parquet":
                # All of it is one row group, which is the hardest to stream.
                table = pa.concat_tables([pa.Table.from_pylist(posts)] * repeats)
                pq.write_table(table, path, row_group_size=len(table), compression="none")
            else:
                is_csv = name == "posts.csv"
                with path.open("wb") as file:
                    file.write(CSV_HEADER.replace(b"text", b"text,more") * is_csv)
                    file.writelines([csv_rows(lines) if is_csv else b"\n".join([*lines, b""])] * repeats)
            what = f"peak memory, scoring {name} of {path.stat().st_size / 1e9:.1f} GB"
            yield Figure(what, score(path, _POSTS * repeats)[1], "MB", at_most=500)
            path.unlink()


def refusals() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "line.jsonl.gz").write_bytes(gzip.compress(b"a" * 2**24) * 1000)
        (folder / "empty-lines.csv.gz").write_bytes(
            gzip.compress(b"text\n") + gzip.compress(b"\n" * 2**24) * 1000
        )
        texts = pa.DictionaryArray.from_arrays([0] * 8000, ["a" * 2**21])
        pq.write_table(pa.table({"text": texts}), folder / "texts.parquet", store_schema=False)
        for path in sorted(folder.iterdir()):
            seconds, memory = score(path, 0, status=1)
            yield Figure(f"refusing {path.name}, which unpacks to 17 GB", seconds, "CPU-s", at_most=5)
            yield Figure("  peak memory", memory, "MB", at_most=500)
