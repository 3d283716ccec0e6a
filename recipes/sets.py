"""The labelled sets, as gzipped JSON Lines in the shape of label messages."""

import csv
import gzip
import zlib
from pathlib import Path
from typing import Any

import orjson

Label = dict[str, Any]

EXAMPLES = Path(__file__).with_name("examples")


def read_set(data: Path, name: str) -> list[Label]:
    """Such as `posts/semeval.train`."""
    with gzip.open(data / f"{name}.jsonl.gz") as lines:
        return [orjson.loads(line) for line in lines]


def is_held_out(label: Label) -> bool:
    """A tenth of each training set is kept for tuning. The text decides, so its copies stay together."""
    return zlib.crc32(label["text"].encode()) % 10 == 0


def review_sentences(data: Path) -> list[Label]:
    # hu-liu calls a sentence neutral whenever it names no product feature, so only its opinions are taken.
    return [
        {"text": review["answer"][sentence["start"] : sentence["end"]], "sentiment": sentence["sentiment"]}
        for name, unusable in (("finegrained", [None]), ("hu-liu", [None, "neutral"]))
        for review in read_set(data, f"qa/{name}.train")
        for sentence in review["sentences"]
        if sentence.get("sentiment") not in unusable
    ]


def written_sets(data: Path, examples: Path = EXAMPLES) -> dict[str, list[Label]]:
    """The model-labelled sets. A file of written posts is named for its language, as in `en-hotels.tsv`."""
    posts = [
        {
            "text": row["text"],
            "sentiment": row["sentiment"],
            "emotions": row["emotion"],
            "language": file.name[:2],
        }
        for file in sorted(examples.glob("??[.-]*"))
        for row in _rows(file)
    ]
    banking = read_set(data, "posts/banking.unlabelled")
    return {
        "written": [post for post in posts if post["language"] == "en"],
        "written-other": [post for post in posts if post["language"] != "en"],
        "idioms": [
            {"text": row["text"], "sentiment": row["sentiment"], "emotions": row["emotion"]}
            for row in _rows(examples / "idioms.tsv")
        ],
        "written-targets": [
            {"text": row["text"], "targets": [_target(each) for each in row["targets"].split(";")]}
            for row in _rows(examples / "targets.tsv")
        ],
        "banking": [
            {"text": banking[int(row["line"])]["text"], "sentiment": row["sentiment"]}
            for row in _rows(examples / "banking.labels")
        ],
    }


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _target(pair: str) -> dict[str, str]:
    subject, _, sentiment = pair.rpartition("=")
    return {"subject": subject, "sentiment": sentiment}
