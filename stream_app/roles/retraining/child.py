"""One training, in a process of its own, which reads its task on standard input and writes its result.

If it crashes or hangs, the worker loses only that training. It needs no disk, and ends when its parent does.
"""

import asyncio
import logging
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from moodwire.errors import MoodwireError
from moodwire.numerics.cores import core_count, use_cores
from moodwire.retraining.gate import RetrainingReport
from moodwire.retraining.retrain import Retraining
from moodwire.retraining.rows import SAMPLE, Row, label_entries
from stream_app.model_store.kinds import KINDS, packed, unpacked

_NICENESS = 10
_LENGTH_BYTES = 8
_ROWS_AT_ONCE = 2_000


class TrainingTask(msgspec.Struct):
    """A model that is None is the one in the folder `default`. The rows follow in further frames.

    `learn`, `refresh` and `must_replace` are as in `Retraining.run`. With `restart_topics`, the topics go on
    from the base's and not from the serving model's.
    """

    kind: str
    default: str
    base: bytes | None
    serving: bytes | None
    learn: bool
    refresh: bool
    next_topic_id: int
    must_replace: bool = False
    restart_topics: bool = False
    cores: int = msgspec.field(default_factory=core_count)


class TrainingResult(msgspec.Struct):
    """`model` is there only if it is to serve. `serving` is the version that it was measured against."""

    report: RetrainingReport
    serving: str = ""
    version: str | None = None
    model: bytes | None = None
    next_topic_id: int = 0


def failure(reason: str) -> TrainingResult:
    return TrainingResult(RetrainingReport("failed", reason))


async def train_in_child(task: TrainingTask, rows: list[Row], seconds: float) -> TrainingResult:
    """The child is killed if this is cancelled."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    try:
        # In a session of its own, so that Ctrl-C reaches only the worker.
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, start_new_session=True, **pipes
        )
    except OSError as error:
        return failure(f"the training could not start: {error.strerror}")
    assert child.stdin and child.stdout and child.stderr  # noqa: PT018
    try:
        async with asyncio.timeout(seconds):
            _, output, errors, status = await asyncio.gather(
                _write_task(child.stdin, task, rows), child.stdout.read(), child.stderr.read(), child.wait()
            )
    except TimeoutError:
        return failure(f"the training was ended after {seconds:g} s, the retrain_timeout")
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if status:
        # Only the exception's type is reported, since its message may quote a label.
        error_type = errors.decode(errors="replace").strip().rpartition("\n")[2].partition(":")[0][:100]
        logging.getLogger("moodwire").debug("The end of the training's standard error: %r", errors[-4000:])
        return failure(
            f"the training was killed by signal {-status}" if status < 0 else f"it crashed: {error_type}"
        )
    return msgspec.msgpack.decode(output, type=TrainingResult)


async def _write_task(pipe: asyncio.StreamWriter, task: TrainingTask, rows: list[Row]) -> None:
    """Write in frames, so that the worker's other tasks run in between. An empty list of rows ends them."""
    parts = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
    with suppress(ConnectionError):
        for frame in map(msgspec.msgpack.encode, (task, *parts, [])):
            pipe.writelines([len(frame).to_bytes(_LENGTH_BYTES), frame])
            await pipe.drain()


def train(task: TrainingTask, rows: list[Row]) -> TrainingResult:
    model_type = KINDS[task.kind].model_type
    base, serving = (
        model_type.of(unpacked(each)) if each else model_type.load(task.default)
        for each in (task.base, task.serving)
    )
    labels = sorted((row for row in rows if row.section == task.kind), key=lambda row: row.id)
    examples = model_type.label_set(label_entries(labels, model_type.label_type), lenient=True)
    sample = [(row.content.decode(), row.user.hex() or None) for row in rows if row.section == SAMPLE]
    topics_from = base if task.restart_topics else serving
    retraining = Retraining(examples, sample, base, serving, task.next_topic_id, topics_from)
    report, model = retraining.run(task.learn, task.refresh, task.must_replace)
    result = TrainingResult(report, serving.version, next_topic_id=model.next_topic_id if model else 0)
    if model:
        result.version, result.model = model.version, packed(model.stored)
    return result


def main() -> None:
    os.nice(_NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # Where memory runs out, Linux takes this first.
    task, rows = msgspec.msgpack.decode(_read_frame(), type=TrainingTask), []
    while part := msgspec.msgpack.decode(_read_frame(), type=list[Row]):
        rows += part
    use_cores(task.cores)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        result = train(task, rows)
    except MoodwireError as error:
        result = failure(str(error))
    sys.stdout.buffer.write(msgspec.msgpack.encode(result))


def _read_frame() -> bytes:
    return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(_LENGTH_BYTES)))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
