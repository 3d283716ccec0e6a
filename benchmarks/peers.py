"""The peers' own environment and their models, each built once in the user's cache folder."""

import hashlib
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from benchmarks.figures import DATA
from stream_app.settings import Settings
from stream_app.settings.worker import DATA_DIR

# fastText is compiled here from its source, for this very processor.
REQUIREMENTS = ("quixstreams==3.28.1", "fasttext==0.9.3", "vaderSentiment==3.3.2", "orjson")
CRFSUITE = ("quixstreams==3.28.1", "python-crfsuite==0.9.12", "orjson")
# About 6 GB on Linux, where PyTorch comes with CUDA.
TRANSFORMERS = (
    "quixstreams==3.28.1",
    "torch==2.16.0",
    "transformers==5.27.1",
    "onnx",
    "onnxruntime",
)
NETWORK = ("scikit-network==0.33.5", "orjson")

_FOLDER = Settings()[DATA_DIR] / "peers"
_SCRIPTS = Path(__file__).with_name("peer_scripts")


def peer_command(script: str, requirements: Sequence[str] = REQUIREMENTS) -> list[str]:
    """The command that runs a module of `peer_scripts` among the peers, from the checkout's root."""
    python = _FOLDER / _fingerprint(repr(requirements).encode()) / "bin/python"
    installed = python.with_name("installed")
    if not installed.exists():
        print("Installing the peers", file=sys.stderr)
        venv.create(python.parents[1], with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements], check=True)
        installed.touch()
    return [str(python), "-m", f"benchmarks.peer_scripts.{script}"]


def fasttext_models() -> Path:
    """The folder that `peer_scripts.scorers.fasttext_scorer` loads."""
    return _made("train_fasttext", REQUIREMENTS, DATA)


def roberta_models() -> Path:
    """The folder that `peer_scripts.quix_roberta` loads."""
    return _made("export_roberta", TRANSFORMERS)


def _made(script: str, requirements: Sequence[str], *arguments: Path) -> Path:
    """The folder that a script fills, given as its last argument. It runs again only when it changes."""
    folder = _FOLDER / f"{script}-{_fingerprint((_SCRIPTS / f'{script}.py').read_bytes())}"
    if not (folder / "finished").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([*peer_command(script, requirements), *arguments, folder], check=True)
        (folder / "finished").touch()
    return folder


def _fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
