"""The throughput that a mapping, a preset or a framing costs, beyond the parsing of its larger messages.

Each is set beside native messages that hold the same records, padded to the same size with a field that
is ignored: the source's own message, less the text.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import orjson

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.formats.shapes import SHAPES, Said
from benchmarks.tweets import distinct_texts
from moodwire.messages.batch import Batch, Pipeline
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.qa.model import QAModel
from moodwire.qa.pipeline import QAPipeline
from moodwire.sources.definition import Kind, Source
from moodwire.sources.translator import Translator

_POSTS, _BATCH, _ROUNDS = 10_000, 1000, 7
_MAPPING = Source(
    fields={
        "posts": {"id": "review.id", "user": "review.author.id", "time": "review.at", "text": "review.body"}
    }
)
_CONNECT_SCHEMA = {
    "type": "struct",
    "fields": [
        {"type": "string", "optional": True, "field": name} for name in ("id", "user", "time", "text")
    ],
}


def run() -> Iterator[Figure]:
    posts: list[Said] = []
    for number, text in enumerate(distinct_texts(_POSTS), 1):
        # One in four starts a thread, and the others reply to it.
        posts.append(
            Said(
                number,
                number * 7919 % 5000 + 1,
                text,
                posts[(number - 1) // 4 * 4] if (number - 1) % 4 else None,
            )
        )
    pipeline = PostPipeline(PostModel.starter())
    yield from _translated("a mapping of four fields", _MAPPING, "posts", _review, posts, pipeline)
    for name, shape in SHAPES.items():
        source = Source(format=name)  # type: ignore[arg-type]
        yield from _translated(f"{name}, posts", source, "posts", shape.write, posts, pipeline)
        if source.gives("qa"):
            answers = QAPipeline(QAModel.starter())
            yield from _translated(f"{name}, Q&A", source, "qa", shape.write, posts[: _POSTS // 5], answers)
    bare = [
        {"id": str(said.id), "user": str(said.user), "time": said.time, "text": said.text} for said in posts
    ]
    framed = [b"\0\0\0\0\7" + orjson.dumps(post) for post in bare]
    yield from _compared(
        "a Schema Registry's frame", pipeline, framed, pipeline, list(map(orjson.dumps, bare))
    )
    wrapped = [orjson.dumps({"schema": _CONNECT_SCHEMA, "payload": post}) for post in bare]
    padded = [orjson.dumps(post | {"padding": _CONNECT_SCHEMA}) for post in bare]
    yield from _compared("Kafka Connect's envelope", pipeline, wrapped, pipeline, padded)


def _review(said: Said) -> dict[str, Any]:
    author = {"id": said.user, "name": "A user", "country": "NZ"}
    return {
        "event": "review",
        "review": {"id": said.id, "author": author, "at": said.time, "body": said.text},
    }


def _translated(
    what: str,
    source: Source,
    kind: Kind,
    write: Callable[[Said], Any],
    posts: Sequence[Said],
    pipeline: Pipeline,
) -> Iterator[Figure]:
    values = [orjson.dumps(write(said)) for said in posts]
    native = Translator(source, kind)(_batch(values))
    padded = [
        orjson.dumps(orjson.loads(value or b"") | {"padding": write(posts[origin]._replace(text=""))})
        for value, origin in zip(native.values, native.origins, strict=True)
    ]
    translate = Translator(source, kind)
    yield from _compared(what, lambda batch: pipeline(translate(batch)), values, pipeline, padded)


def _compared(
    what: str, ours: Pipeline, values: Sequence[bytes], native: Pipeline, padded: Sequence[bytes]
) -> Iterator[Figure]:
    """The two take turns, and each is given its best round."""

    def work(pipeline: Pipeline, messages: Sequence[bytes]) -> None:
        results = [pipeline(_batch(messages[at : at + _BATCH])) for at in range(0, len(messages), _BATCH)]
        if sum(len(each.values) for each in results) != len(padded):
            raise RuntimeError(f"{what}: not every record has a result")

    rounds = [
        (cpu_seconds(partial(work, ours, values)), cpu_seconds(partial(work, native, padded)))
        for _ in range(_ROUNDS)
    ]
    shaped, plain = map(min, zip(*rounds, strict=True))
    yield Figure(f"{what} ({sum(map(len, values)) // len(values)} bytes)", len(padded) / shaped, "per CPU-s")
    yield Figure("  less than native messages of that size", 100 * (1 - plain / shaped), "%", at_most=30)


def _batch(values: Sequence[bytes]) -> Batch:
    return Batch(values, [None] * len(values), [2e9] * len(values))
