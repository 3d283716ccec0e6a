"""Runs a little of everything that a worker does, so that numba's cache holds every kernel that it needs."""

import asyncio
import importlib
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from stream_app.demo.traffic import every_scene
from stream_app.local.worker import MOODWIRE
from stream_app.roles import ROLES
from stream_app.settings import load_settings


async def build_roles(environment: dict[str, str]) -> None:
    """A role rehearses its own work when it is built, and connects to nothing until it is started."""
    for module in ROLES.values():
        role = importlib.import_module(module).build(load_settings({}, environment))
        await role.app.kafka_producer.stop()


def run_commands(folder: Path) -> None:
    records = defaultdict(list)
    for scene in every_scene():
        for kind, record in scene.traffic(0, 3):
            records[kind].append(record)
    records["answers"] = [
        {"question": "Any good?", "answer": f"{label['text']}. I have had it a week.", **label, "text": None}
        for label in records["labels"]
    ]
    for kind, each in records.items():
        (folder / kind).write_text("\n".join(map(json.dumps, each)))
    for command in (
        "score posts",
        "score posts --model fast --output results.csv",
        "qa qa",
        "qa qa --model fast",
        "users --posts posts --links links",
        "users --posts posts --links links --users-estimator samplerank",
        "train posts labels --out new",
        "train posts labels --base starter --out with-encoder",
        "train posts labels --base fast --out adapted",
        "train qa answers --base starter --out qa-model",
        "evaluate posts labels --model adapted",
    ):
        subprocess.run([*MOODWIRE, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    asyncio.run(build_roles({"MOODWIRE_SUBJECTS": '{"any": {"keywords": ["warming up"], "handles": ["a"]}}'}))
    with tempfile.TemporaryDirectory() as scratch:
        run_commands(Path(scratch))
