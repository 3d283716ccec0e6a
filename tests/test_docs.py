"""The manual's examples run: `console` blocks in a shell, and `pycon` blocks as doctests."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import chart

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/**/*.md")])
WALKTHROUGH = ROOT / "docs/monitor-your-brand.md"
"""It needs Kafka, so it has a test of its own."""
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*<<'EOF'\n(?:.*\n)*?EOF$)|(?:.*\\\n)*.*)", re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != WALKTHROUGH and BLOCK.search(page.read_text())], ids=name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, name(page), None, None)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs
        else:
            for command in COMMAND.findall(block):
                shell = ["bash", "-o", "pipefail", "-c", command]
                done = subprocess.run(shell, input="", capture_output=True, text=True, timeout=300)
                assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_chart_shows_the_workers_figures():
    assert chart.CHART.read_text(encoding="utf-8") == chart.drawn(), "run `python -m benchmarks.chart`"
    assert chart.drawn().count("<circle") == 6
