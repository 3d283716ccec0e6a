"""The worker on real Kafka. The floor is the same agent with a pipeline that echoes its input."""

import asyncio
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count

import orjson
import psutil

from benchmarks.figures import MOODWIRE, timed_run
from benchmarks.peers import CRFSUITE, fasttext_models, peer_command
from benchmarks.timings.inputs import Inputs, Record, graph, pairs, posts
from benchmarks.timings.timing import Timing
from benchmarks.users.service import cpu_until_settled
from benchmarks.worker.harness import Bench, new_bench
from stream_app.kafka.topics import KafkaTopic, ensure_topics
from stream_app.local.worker import Worker
from stream_app.roles import ROLES

Program = AbstractContextManager[Worker]

_DRAIN_SECONDS, _STEADY_SECONDS = 3, 5
_RESULTS = {"posts": "post-sentiment", "qa": "qa-sentiment"}
_names = (f"t{number}" for number in count())


def run(inputs: Inputs) -> Iterator[Timing]:
    with new_bench() as bench:
        yield from backlogs(bench, inputs)
        yield from links(bench)
        yield from trickles(bench, inputs)
        yield from clients(bench, inputs)


def backlogs(bench: Bench, inputs: Inputs) -> Iterator[Timing]:
    cases = [("posts", "short", partitions) for partitions in (1, 4, 64)]
    cases += [("posts", kind, 4) for kind in ("long", "emoji", "Chinese")]
    cases += [("qa", kind, 4) for kind in ("short", "long", "emoji", "Chinese")]
    for role, kind, partitions in cases:
        size = 150_000 if kind == "long" else 600_000
        source = _loaded(bench, (posts if role == "posts" else pairs)(kind, size), partitions)
        seconds = []
        for sink, program in _programs(bench, inputs, role, kind, source, role):
            asyncio.run(ensure_topics(bench.settings, [KafkaTopic(sink, partitions)]))
            seconds.append(1 / bench.drain(program, sink, size, _DRAIN_SECONDS).per_cpu_second)
        what = "a post" if role == "posts" else "a Q&A pair"
        yield Timing(
            f"{what}, in a backlog of {kind}, {partitions} partition{'s' * (partitions > 1)}", *seconds
        )


def links(bench: Bench) -> Iterator[Timing]:
    for kind in ("sparse", "hubs"):
        edges, labels = graph(kind, 1_000_000)
        source, name = _loaded(bench, edges, 4), next(_names)
        ours = bench.worker("users", name, links_topic=source, labels_topic=_loaded(bench, labels, 1))
        seconds = cpu_until_settled(ours, len({tuple(edge.values()) for edge in edges}))
        sink, echoing = _floor(bench, source)
        floor = 1 / bench.drain(echoing, sink, len(edges)).per_cpu_second
        yield Timing(
            f"a link, in a backlog of {len(edges):,}, {kind}, until the last user's result",
            seconds / len(edges),
            None,
            floor,
        )
        start = time.monotonic()
        with bench.worker("users", name, links_topic=source) as again:
            used = _cpu(again.wait_until_ready())
            yield Timing("  recovering that table", used, clock=time.monotonic() - start)


def trickles(bench: Bench, inputs: Inputs) -> Iterator[Timing]:
    """The worker has every role, as it does by default."""
    for role, rates in (("posts", (0, 10, 1000)), ("qa", (10, 200))):
        records, columns = (posts if role == "posts" else pairs)("short", 1000 * _STEADY_SECONDS), []
        source = _loaded(bench, records[:1], 4)
        for sink, program in _programs(bench, inputs, role, "short", source, ",".join(ROLES)):
            start = time.monotonic()
            with program as running:
                bench.wait_for(sink, bench.loaded[source], running)
                column = [_cpu(running), time.monotonic() - start]
                time.sleep(2)
                for rate in rates:
                    before = _cpu(running)
                    bench.trickle(
                        source, list(map(orjson.dumps, records[: rate * _STEADY_SECONDS])), _STEADY_SECONDS
                    )
                    column.append((_cpu(running) - before) / _STEADY_SECONDS)
            columns.append(column)
        start_up, (clock, *_), *steady = zip(*columns, strict=True)
        if role == "posts":
            yield Timing("from the start until the first result", *start_up, clock=clock)  # type: ignore[misc]
        for rate, seconds in zip(rates, steady, strict=True):
            yield Timing(f"a second with {rate:,} {'posts' if role == 'posts' else 'Q&A pairs'}", *seconds)


def clients(bench: Bench, inputs: Inputs) -> Iterator[Timing]:
    for size in (1, 500_000):
        name, output = next(_names), inputs.folder / "output"
        flags = "--bootstrap-servers", bench.address, "--prefix", name
        file = inputs.file("posts.jsonl", posts("short", size))
        peer = *peer_command("plain_client"), bench.address, f"{name}.post-sentiment"
        asyncio.run(ensure_topics(bench.settings, [KafkaTopic(f"{name}.post-sentiment")]))
        for title, ours, theirs in (
            ("send", ("send", "posts", file), (*peer, "send", file)),
            ("tail", ("tail", "posts", "--from-start", "--count", size), (*peer, "tail", size)),
        ):
            cpu, clock = timed_run([MOODWIRE, *ours, *flags], output)
            yield Timing(f"`{title}`, {size:,}", cpu, timed_run(theirs, output)[0], clock=clock)


def _loaded(bench: Bench, records: Sequence[Record], partitions: int) -> str:
    source = next(_names)
    asyncio.run(ensure_topics(bench.settings, [KafkaTopic(source, partitions)]))
    bench.load(source, map(orjson.dumps, records))
    return source


def _programs(
    bench: Bench, inputs: Inputs, role: str, kind: str, source: str, roles: str
) -> Iterator[tuple[str, Program]]:
    """Ours, the peer and the floor, each with the Kafka topic of its results."""
    name, sink = next(_names), next(_names)
    settings = {f"{role}_topic": source, f"{role}_model": inputs.model(role, kind)}
    yield f"{name}.{_RESULTS[role]}", bench.worker(roles, name, **settings)
    if role == "posts":
        yield (
            sink,
            bench.peer(
                [*peer_command("quix"), bench.address, source, sink, "fasttext", str(fasttext_models())]
            ),
        )
    else:
        yield (
            sink,
            bench.peer(
                [
                    *peer_command("quix_crfsuite", CRFSUITE),
                    bench.address,
                    source,
                    sink,
                    "keywords",
                    str(inputs.crfsuite),
                ]
            ),
        )
    yield _floor(bench, source)


def _floor(bench: Bench, source: str) -> tuple[str, Program]:
    name, command = next(_names), (sys.executable, "-m", "benchmarks.timings.floor", "worker")
    return f"{name}.post-sentiment", bench.program(command, name, posts_topic=source)


def _cpu(worker: Worker) -> float:
    return float(sum(psutil.Process(worker.process.pid).cpu_times()[:2]))
