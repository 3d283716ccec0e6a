"""Score JSON Lines or CSV with fastText, and print the same type: `score_file MODELS FILE`."""

import csv
import sys
from pathlib import Path

import orjson

from benchmarks.peer_scripts.scorers import Scorer, fasttext_scorer


def through_lines(score: Scorer, path: Path) -> None:
    with path.open("rb") as lines, open(1, "wb", buffering=1 << 16) as results:
        for line in lines:
            results.write(orjson.dumps(score(orjson.loads(line)), option=orjson.OPT_APPEND_NEWLINE))


def through_table(score: Scorer, path: Path) -> None:
    with (
        path.open(encoding="utf-8", newline="") as lines,
        open(1, "w", encoding="utf-8", newline="") as results,
    ):
        writer = csv.writer(results)
        for post in csv.DictReader(lines):
            result = score(post)
            shares = (
                round(share, 4)
                for head in ("polarity", "emotions")
                for _, share in sorted(result[head].items())
            )
            writer.writerow([*post.values(), result["sentiment"], result["emotion"], *shares])


if __name__ == "__main__":
    models, file = map(Path, sys.argv[1:])
    (through_table if file.suffix == ".csv" else through_lines)(fasttext_scorer(models), file)
