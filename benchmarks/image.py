"""`make image-check`: the image's install steps and entry point, with no Docker engine.

They run in a new folder, with an empty environment. Where we are root, they run as the image's user.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.figures import Figure
from stream_app.local.broker import local_broker
from stream_app.local.tether import scratch_folder, tethered
from stream_app.local.worker import Worker, local_worker, without_settings
from stream_app.settings import Settings
from stream_app.settings.worker import DATA_DIR

_ROOT = Path(__file__).parents[1]
_PATIENCE_SECONDS = 300
_WORK = {
    "moodwire_qa_pairs_total": {},
    "moodwire_users_by_sentiment": {"sentiment": "positive"},
    "moodwire_trainings_total": {"kind": "posts", "outcome": "promoted"},
}


def run(folder: Path) -> Iterator[Figure]:
    image, scratch = folder / "moodwire", folder / "tmp"
    _copy_context(folder / "source")
    environment = {name: value for name, value in without_settings().items() if not name.startswith("PYTHON")}
    subprocess.run(["sh", folder / "source/docker/install.sh", image], env=environment, check=True)
    shutil.rmtree(folder / "source")
    yield Figure(
        "What the image adds to Python's", sum(file.lstat().st_size for file in image.rglob("*")) / 1e6, "MB"
    )

    scratch.mkdir()
    scratch.chmod(0o1777)
    with local_broker(Settings()[DATA_DIR]) as broker, ExitStack() as running:
        variables = [
            f"TMPDIR={scratch}",
            f"MOODWIRE_DATA_DIR={scratch}/moodwire",
            f"MOODWIRE_BOOTSTRAP_SERVERS={broker.address}",
            "MOODWIRE_RETRAIN_INTERVAL=5",
            'MOODWIRE_SUBJECTS={"travel": {"keywords": ["night train", "hotel"]}}',
        ]
        # `env -i` would drop the port that `local_worker` chooses.
        clean = ["sh", "-c", 'exec env -i MOODWIRE_HTTP_PORT="${MOODWIRE_HTTP_PORT:-}" "$@"', "sh"]
        container = [*clean, "PATH=/usr/bin:/bin", *variables, *_powerless(), f"{image}/entrypoint.sh"]
        subprocess.run(["chmod", "-R", "a-w", image], check=True)
        running.callback(lambda: subprocess.run(["chmod", "-R", "u+w", image], check=True))
        start = time.monotonic()
        worker = running.enter_context(
            local_worker({}, [*container, "moodwire", "worker"])
        ).wait_until_ready()
        yield Figure("From its entry point until all roles are ready", time.monotonic() - start, "s")
        running.enter_context(tethered([*container, "python", "-P", "-m", "stream_app.demo.traffic"]))
        yield Figure(
            "Kinds of work not seen, of Q&A, users and a retraining", _work_not_seen(worker), at_most=0
        )
        memory = psutil.Process(worker.process.pid).memory_info().rss / 1e6
        yield Figure("The memory of that worker, with every role and the starter", memory, "MB", at_most=2000)
        worker.process.terminate()
        yield Figure("Exit status after SIGTERM", abs(worker.process.wait(60)), at_most=0)
    built, used = _kernels(image / "kernels"), _kernels(scratch / "kernels")
    late = sorted(path.name for path in used if used[path] != built.get(path))
    yield Figure("Kernels in the image", len(built), at_least=1)
    yield Figure(" ".join(["  compiled only when it ran", *late]), len(late), at_most=0)


def _kernels(cache: Path) -> dict[Path, bytes]:
    return {file.relative_to(cache): file.read_bytes() for file in cache.rglob("*.nbc")}


def _copy_context(source: Path) -> None:
    """Only what .dockerignore lets through."""
    for line in (_ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            (target := source / line[1:]).parent.mkdir(parents=True, exist_ok=True)
            if (path := _ROOT / line[1:]).is_dir():
                shutil.copytree(path, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(path, target)


def _powerless() -> list[str]:
    """Root may write anywhere. The image's user may only read, here even a Python in root's home."""
    if os.geteuid():
        return []
    user = "--reuid=10001 --regid=10001 --clear-groups --no-new-privs"
    return f"setpriv {user} --inh-caps=+dac_read_search --ambient-caps=+dac_read_search".split()


def _work_not_seen(worker: Worker) -> int:
    deadline, waiting = time.monotonic() + _PATIENCE_SECONDS, list(_WORK)
    while waiting and time.monotonic() < deadline:
        time.sleep(1)
        worker.check()
        metrics = worker.metrics()
        waiting = [name for name in waiting if not metrics.total(name, **_WORK[name])]
    return len(waiting)


def main() -> None:
    with scratch_folder() as folder:
        folder.chmod(0o755)
        figures = list(run(folder))
    print(*figures, sep="\n")
    sys.exit(any(figure.missed for figure in figures))


if __name__ == "__main__":
    main()
