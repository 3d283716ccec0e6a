"""Read a file of posts, score each with fastText, and print the results: `score_file MODELS FILE`."""

import sys
from pathlib import Path

import orjson

from benchmarks.peer_scripts.scorers import fasttext_scorer

if __name__ == "__main__":
    score = fasttext_scorer(Path(sys.argv[1]))
    with Path(sys.argv[2]).open("rb") as lines, open(1, "wb", buffering=1 << 16) as results:
        for line in lines:
            results.write(orjson.dumps(score(orjson.loads(line)), option=orjson.OPT_APPEND_NEWLINE))
