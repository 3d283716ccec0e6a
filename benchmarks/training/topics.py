"""Whether topics that are fitted to a week of tweets to airlines follow the reasons that readers gave."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans  # type: ignore[import-untyped]
from sklearn.decomposition import NMF  # type: ignore[import-untyped]
from sklearn.feature_extraction.text import TfidfVectorizer  # type: ignore[import-untyped]
from sklearn.metrics import normalized_mutual_info_score  # type: ignore[import-untyped]

from benchmarks.figures import Figure, dataset
from benchmarks.peers import peer_command
from moodwire.posts.examples import Examples
from moodwire.posts.model import PostModel
from moodwire.retraining.retrain import Retraining

ORDERS = 3
EMBEDDINGS = ("onnxruntime>=1.20,<2", "tokenizers>=0.22,<1", "huggingface-hub")


def fit() -> Iterator[Figure]:
    """Every method sees all of the tweets, without labels, and is measured on the complaints."""
    posts, base = dataset("posts/airline.dev"), PostModel.named("fast")
    texts = [post["text"] for post in posts]
    complaints = [row for row, post in enumerate(posts) if post.get("categories")]

    def nmi(clusters: Any, rows: Sequence[int] = complaints) -> float:
        return float(normalized_mutual_info_score([posts[row]["categories"] for row in rows], clusters[rows]))

    models = [_refreshed(base, posts, seed) for seed in range(ORDERS)]
    found = [model.predict(texts).topics[:, 0] for model in models]
    count = round(float(np.mean([len(model.topics) for model in models])))
    shares = np.mean([np.sort(np.bincount(each[complaints] + 1)[1:])[-1] for each in found]) / len(complaints)
    before = base.predict(texts)
    unchanged = models[0].predict(texts).polarity.argmax(axis=1) == before.polarity.argmax(axis=1)
    yield Figure("Airline complaints, NMI with their reasons: the base's topics", nmi(before.topics[:, 0]))
    yield Figure(
        f"  the stream's own, about {count}", float(np.mean([nmi(each) for each in found])), at_least=0.18
    )
    yield Figure(
        "    on the half that chose no setting",
        float(np.mean([nmi(each, complaints[1::2]) for each in found])),
    )
    yield Figure("    with the topics shuffled", nmi(np.random.default_rng(0).permutation(found[0])))
    yield Figure("    the largest topic's share", float(shares), at_most=0.25)
    yield Figure("    complaints with no topic", float(np.mean([each[complaints] < 0 for each in found])))
    yield Figure("    sentiments that are unchanged", float(unchanged.mean()), at_least=0.97)

    words = TfidfVectorizer(
        stop_words="english", min_df=5, token_pattern=r"(?<![@\w])[a-zA-Z]{3,}"
    ).fit_transform(texts)
    factors = NMF(count, init="nndsvda", max_iter=400, random_state=0).fit_transform(words)
    yield Figure("  NMF on TF-IDF, with as many topics", nmi(factors.argmax(axis=1)))
    command = peer_command("sentence_embeddings", EMBEDDINGS)
    output = subprocess.run(
        command, input=json.dumps(texts).encode(), stdout=subprocess.PIPE, check=True
    ).stdout
    vectors = np.frombuffer(output, np.float32).reshape(len(texts), -1)
    yield Figure(
        "  k-means on all-MiniLM-L6-v2's vectors",
        nmi(KMeans(count, n_init=3, random_state=0).fit_predict(vectors)),
    )


def _refreshed(base: PostModel, posts: Sequence[dict[str, Any]], seed: int) -> PostModel:
    """As the worker does it, on the posts in a random order."""
    sample = [
        (posts[row]["text"], posts[row]["user"])
        for row in np.random.default_rng(seed).permutation(len(posts))
    ]
    report, model = Retraining(Examples.of([]), sample, base, base).run(learn=False, refresh=True)
    assert model, report.reason
    return model
