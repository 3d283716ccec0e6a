"""The labelled sets, as gzipped JSON Lines in the shape of label messages."""

import gzip
from pathlib import Path
from typing import Any

import orjson

Label = dict[str, Any]


def read_set(data: Path, name: str) -> list[Label]:
    """Such as `posts/semeval.train`."""
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [orjson.loads(line) for line in lines]
