"""Quix Streams with roberta-base: `quix_roberta ADDRESS SOURCE SINK transformers|int8 MODELS`.

Both run on one thread, which gives the most posts for a CPU-second.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peer_scripts.quix import serve

Post = dict[str, Any]

SENTIMENTS = ("negative", "neutral", "positive")
# Posts are gathered and sorted by length, so that each batch has little padding.
GATHERED, BATCH = 64, 8


def plain(folder: Path) -> Callable[[Post], list[Post]]:
    """A post at a time through the pipeline of transformers, as its documentation shows."""
    import torch
    from transformers import pipeline

    torch.set_num_threads(1)
    classify = pipeline("text-classification", str(folder), top_k=None, device="cpu")
    return lambda post: [
        _result(post, {each["label"]: each["score"] for each in classify(post["text"], truncation=True)[0]})
    ]


def tuned(folder: Path) -> Callable[[Post], list[Post]]:
    """ONNX Runtime with fused layers, in int8 and in batches. A crash would lose the posts that wait."""
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "int8.onnx", options)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    padding, waiting = tokenizer.token_to_id("<pad>"), []

    def score(post: Post) -> list[Post]:
        waiting.append((tokenizer.encode(post["text"]).ids, post))
        if len(waiting) < GATHERED:
            return []
        waiting.sort(key=lambda each: len(each[0]))
        results = []
        for start in range(0, GATHERED, BATCH):
            texts, posts = zip(*waiting[start : start + BATCH], strict=True)
            ids = np.array([text + [padding] * (len(texts[-1]) - len(text)) for text in texts])
            [logits] = session.run(None, {"input_ids": ids, "attention_mask": (ids != padding).astype(int)})
            shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
            for each, row in zip(posts, shares.tolist(), strict=True):
                results.append(_result(each, dict(zip(SENTIMENTS, row, strict=True))))
        waiting.clear()
        return results

    return score


def _result(post: Post, polarity: dict[str, float]) -> Post:
    sentiment = max(polarity, key=polarity.__getitem__)
    return {"id": post["id"], "user": post.get("user"), "sentiment": sentiment, "polarity": polarity}


if __name__ == "__main__":
    address, source, sink, way, folder = sys.argv[1:]
    serve(address, source, sink, (tuned if way == "int8" else plain)(Path(folder)), expand=True)
