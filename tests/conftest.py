import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
FAST_MODELS = {"MOODWIRE_POSTS_MODEL": "fast", "MOODWIRE_QA_MODEL": "fast"}


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds the labelled data and the hard cases."""
    if not SHARED.is_dir():
        pytest.skip("../shared, which holds the labelled data and the hard cases, is absent")
    return SHARED


@pytest.fixture(scope="session")
def dataset(shared):
    """Reads a labelled set by name, such as `posts/semeval.test`."""

    def read(name):
        with gzip.open(shared / "data" / f"{name}.jsonl.gz") as lines:
            return [json.loads(line) for line in lines]

    return read


@pytest.fixture(scope="session")
def cli():
    """Runs the installed command. `stdin` is text, or a list of records to send as JSON Lines.

    The models are `fast` unless the test names another, which saves loading the encoder for every command.
    """

    def run(*arguments, stdin="", **options):
        if isinstance(stdin, list):
            stdin = "".join(json.dumps(record) + "\n" for record in stdin)
        options.setdefault("env", os.environ | FAST_MODELS)
        command = [Path(sys.executable).with_name("moodwire"), *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, **options)

    return run


@pytest.fixture(scope="session")
def program():
    """Gives the path of a program that pip does not install, and skips the test where it is absent."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on the PATH; .ci/run installs it")
