"""Users' sides by scikit-network's diffusion, with their PageRank: `network_users LINKS LABELS`.

It has one weight for all links, and knows nothing of ids, versions or deletions.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from scipy import sparse
from sknetwork.classification import DiffusionClassifier
from sknetwork.ranking import PageRank

Record = dict[str, Any]


def sides(links: Iterable[Record], labels: Iterable[Record]) -> list[Record]:
    numbers: dict[str, int] = {}
    ends = [numbers.setdefault(link[end], len(numbers)) for link in links for end in ("source", "target")]
    known = {
        numbers.setdefault(each["user"], len(numbers)): each["sentiment"] == "positive" for each in labels
    }
    sources, targets = np.array(ends).reshape(-1, 2).T
    matrix = sparse.csr_matrix((np.ones(len(sources)), (sources, targets)), (len(numbers), len(numbers)))
    positive = DiffusionClassifier().fit(matrix + matrix.T, known).probs_.toarray()[:, -1]
    influence = PageRank().fit_predict(matrix) * len(numbers)
    return [
        {"user": user, "positive": chance, "influence": rank}
        for user, chance, rank in zip(numbers, positive.tolist(), influence.tolist(), strict=True)
    ]


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as links, Path(sys.argv[2]).open("rb") as labels:
        results = sides(map(orjson.loads, links), map(orjson.loads, labels))
    sys.stdout.buffer.write(b"\n".join(map(orjson.dumps, results)))
