"""A metric is defined once, in the worker. Every other mention of it must match that definition."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENDINGS = {"counter": ["_total"], "histogram": ["", "_bucket", "_count", "_sum"], "info": ["_info"]}
# The names of recording rules have colons.
NAME = re.compile(r"(?<![:\w])moodwire_[a-z_]+\b(?![:*])")
# A role registers some of its metrics when it is built. It connects to nothing until it is started.
LIST_METRICS = """
import asyncio, importlib, os
from prometheus_client import REGISTRY
from stream_app.roles import ROLES
from stream_app.settings import Settings

async def main():
    roles = [importlib.import_module(module).build(Settings()) for module in ROLES.values()]
    for each in REGISTRY.collect():
        print(each.name, each.type, flush=True)
    os._exit(0)

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def defined():
    lines = subprocess.check_output([sys.executable, "-c", LIST_METRICS], text=True).splitlines()
    families = [line.split() for line in lines if line.startswith("moodwire_")]
    return [{name + ending for ending in ENDINGS.get(kind, [""])} for name, kind in families]


def mentioned(*patterns):
    files = [path for pattern in patterns for path in ROOT.glob(pattern)]
    assert files
    return {name for path in files for name in NAME.findall(path.read_text())}


@pytest.mark.parametrize(
    "pattern", ["stream_app/demo/*.py", "monitoring/*.yaml", "monitoring/dashboards/*.json", "docs/*.md"]
)
def test_every_metric_that_is_named_exists(defined, pattern):
    assert mentioned(pattern) - set().union(*defined) == set()
