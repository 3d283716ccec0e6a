"""A metric is defined once, in the worker. Every other mention of it must match that definition."""

import importlib
import re
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from stream_app.roles import ROLES

ROOT = Path(__file__).parents[2]
ENDINGS = {"counter": ["_total"], "histogram": ["", "_bucket", "_count", "_sum"], "info": ["_info"]}
# The names of recording rules have colons.
NAME = re.compile(r"(?<![:\w])moodwire_[a-z_]+\b(?![:*])")


@pytest.fixture(scope="module")
def defined():
    for module in ROLES.values():
        importlib.import_module(module)
    families = [each for each in REGISTRY.collect() if each.name.startswith("moodwire_")]
    return [{each.name + ending for ending in ENDINGS.get(each.type, [""])} for each in families]


def mentioned(*patterns):
    files = [path for pattern in patterns for path in ROOT.glob(pattern)]
    assert files
    return {name for path in files for name in NAME.findall(path.read_text())}


@pytest.mark.parametrize(
    "pattern", ["stream_app/demo/*.py", "monitoring/*.yaml", "monitoring/dashboards/*.json", "docs/*.md"]
)
def test_every_metric_that_is_named_exists(defined, pattern):
    assert mentioned(pattern) - set().union(*defined) == set()


def test_every_metric_is_in_the_manual(defined):
    documented = mentioned("docs/*.md")
    assert [min(names) for names in defined if not names & documented] == []
