"""Quix Streams from Kafka to Kafka: `quix ADDRESS SOURCE SINK vader|fasttext|fasttext-sentiment [MODELS]`."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from quixstreams import Application  # type: ignore[import-not-found]

from benchmarks.peer_scripts.scorers import fasttext_scorer, vader_scorer


def main(address: str, source: str, sink: str, model: str, folder: str = "") -> None:
    score = (
        vader_scorer() if model == "vader" else fasttext_scorer(Path(folder), emotions=model == "fasttext")
    )
    serve(address, source, sink, score)


def serve(
    address: str,
    source: str,
    sink: str,
    score: Callable[[Any], Any],
    deserializer: Any = "json",
    expand: bool = False,
) -> None:
    """With `expand`, `score` gives a list of results."""
    app = Application(
        address,
        consumer_group=sink,
        auto_offset_reset="earliest",
        state_dir=Path(tempfile.gettempdir()) / sink,
        loglevel="WARNING",
        # The worker's guarantees and sizes, and a linger long enough to fill batches.
        producer_extra_config={
            "acks": "all",
            "enable.idempotence": True,
            "compression.type": "none",
            "batch.size": 1_000_000,
            "linger.ms": 100,
        },
        consumer_extra_config={"max.partition.fetch.bytes": 2**20, "fetch.queue.backoff.ms": 10},
    )
    posts = app.dataframe(app.topic(source, value_deserializer=deserializer))
    results = app.topic(sink, key_serializer="str", value_serializer="json")
    posts.apply(score, expand=expand).to_topic(results, key=lambda result: result["id"])
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
