"""The throughput that a mapping, a preset or a framing costs, beyond the parsing of its larger messages.

Each is set beside native messages that hold the same records, padded to the same size with a field that
is ignored: the source's own message, less the text.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
import orjson

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.formats.shapes import SHAPES, Said
from benchmarks.tweets import distinct_texts
from moodwire.ingest.decoding import decoded
from moodwire.ingest.definition import InputKind, Source
from moodwire.ingest.reading import Reader
from moodwire.ingest.translator import Translator
from moodwire.messages.batch import Batch
from moodwire.messages.links import Link
from moodwire.posts.model import PostModel
from moodwire.posts.pipeline import PostPipeline
from moodwire.qa.model import QAModel
from moodwire.qa.pipeline import QAPipeline
from moodwire.users.table.events import link_events
from moodwire.users.table.posts import scored_events

Step = Callable[[Batch], int]
"""A role's work on a batch, which gives the number of records that it used."""
Work = Sequence[tuple[Callable[[], Step], Sequence[bytes]]]
"""Each round makes its steps anew, so that a join starts empty."""

_POSTS, _BATCH, _ROUNDS = 10_000, 1000, 7
_MAPPING = Source(
    fields={
        "posts": {"id": "review.id", "user": "review.author.id", "time": "review.at", "text": "review.body"}
    }
)
_CHANGES = Source(format="debezium", fields={"posts": {"user": "author", "time": "at", "text": "body"}})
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
        parent = posts[(number - 1) // 4 * 4] if (number - 1) % 4 else None
        posts.append(Said(number, number * 7919 % 5000 + 1, text, parent))
    score, label, read_links = (
        PostPipeline(PostModel.named("fast")),
        QAPipeline(QAModel.named("fast")),
        Reader(Link),
    )

    def posts_role(batch: Batch) -> int:
        scored_events(scored := score(batch))
        return len(scored.values)

    def users_role(batch: Batch) -> int:
        link_events(links := read_links(batch)[0])
        return len(links)

    yield from _translated("a mapping of four fields", _MAPPING, {"posts": posts_role}, _review, posts)
    yield from _translated("debezium", _CHANGES, {"posts": posts_role}, _change, posts)
    for name, (write, *_) in SHAPES.items():
        source = msgspec.convert({"format": name}, Source)
        yield from _translated(f"{name}, posts", source, {"posts": posts_role}, write, posts)
        both: dict[InputKind, Step] = {"posts": posts_role, "links": users_role}
        yield from _translated(f"{name}, posts and links", source, both, write, posts)
        if source.gives("qa"):
            qa_role: dict[InputKind, Step] = {"qa": lambda batch: len(label(batch).values)}
            yield from _translated(f"{name}, Q&A", source, qa_role, write, posts[: _POSTS // 5])
    bare = [
        {"id": str(said.id), "user": str(said.user), "time": said.time, "text": said.text} for said in posts
    ]
    framings = {
        "a Schema Registry's frame": ([b"\0\0\0\0\7" + orjson.dumps(post) for post in bare], {}),
        "Kafka Connect's envelope": (
            [orjson.dumps({"schema": _CONNECT_SCHEMA, "payload": post}) for post in bare],
            {"padding": _CONNECT_SCHEMA},
        ),
    }
    for what, (framed, padding) in framings.items():
        padded = [orjson.dumps(post | padding) for post in bare]
        step = partial(_decoding, posts_role)
        yield from _compared(what, [(step, framed)], [(step, padded)])


def _review(said: Said) -> dict[str, Any]:
    author = {"id": said.user, "name": "A user", "country": "NZ"}
    return {
        "event": "review",
        "review": {"id": said.id, "author": author, "at": said.time, "body": said.text},
    }


def _change(said: Said) -> dict[str, Any]:
    row = {"id": said.id, "author": said.user, "at": said.time, "body": said.text}
    source = {"connector": "postgresql", "db": "shop", "table": "reviews", "lsn": said.id}
    return {"before": None, "after": row, "source": source, "op": "c", "ts_ms": said.seconds * 1000}


def _translated(
    what: str,
    source: Source,
    steps: Mapping[InputKind, Step],
    write: Callable[[Said], Any],
    posts: Sequence[Said],
) -> Iterator[Figure]:
    """Each step stands for a role, which reads all of the source's messages for its own kind of record."""
    values = [orjson.dumps(write(said)) for said in posts]
    shaped, plain = [], []
    for kind, step in steps.items():
        translate = Translator(source, kind)
        native = translate(_batch(values))
        padded = [
            orjson.dumps(orjson.loads(value or b"") | {"padding": write(posts[origin]._replace(text=""))})
            for value, origin in zip(native.values, native.origins, strict=True)
        ]
        shaped.append((partial(_translating, source, kind, step), values))
        plain.append((partial(_decoding, step), padded))
    yield from _compared(what, shaped, plain)


def _translating(source: Source, kind: InputKind, step: Step) -> Step:
    translate = Translator(source, kind)
    return lambda batch: step(translate(decoded(batch)))


def _decoding(step: Step) -> Step:
    return lambda batch: step(decoded(batch))


def _compared(what: str, shaped: Work, plain: Work) -> Iterator[Figure]:
    """The two take turns, and each is given its best round."""

    def do(work: Work) -> None:
        for (new_step, messages), (_, records) in zip(work, plain, strict=True):
            step, starts = new_step(), range(0, len(messages), _BATCH)
            if sum(step(_batch(messages[at : at + _BATCH])) for at in starts) != len(records):
                raise RuntimeError(f"{what}: not every record was used")

    rounds = [(cpu_seconds(partial(do, shaped)), cpu_seconds(partial(do, plain))) for _ in range(_ROUNDS)]
    ours, native = map(min, zip(*rounds, strict=True))
    values = shaped[0][1]
    yield Figure(
        f"{what} ({sum(map(len, values)) // len(values)} bytes)", len(values) / ours, "messages/CPU-s"
    )
    yield Figure("  less than native messages of that size", 100 * (1 - native / ours), "%", at_most=25)


def _batch(values: Sequence[bytes]) -> Batch:
    return Batch(values, [None] * len(values), [2e9] * len(values))
