"""`python -m benchmarks.screenshot` remakes the README's picture of the report, from generated posts."""

import subprocess
import tempfile
from datetime import datetime
from pathlib import Path

import orjson

from benchmarks.browser import chromium, set_screen
from benchmarks.figures import MOODWIRE
from stream_app.demo.history import sample_history

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"

_END = datetime.fromisoformat("2026-11-16T09:00Z").timestamp()
_WIDTH = 1180
_BELOW_THE_TABLE = "return document.querySelector('section:has(table)').getBoundingClientRect().bottom + 12"


def main() -> None:
    subjects = [f"--subject={name}={name},@{name.lower()}help" for name in ("Acme", "Borealis", "Cobalt")]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page, posts = Path(folder, "report.html"), b"\n".join(map(orjson.dumps, sample_history(_END)))
        subprocess.run([MOODWIRE, "report", *subjects, "--output", page], input=posts, check=True)
        set_screen(browser, _WIDTH, 900)
        browser.get(page.as_uri())
        set_screen(browser, _WIDTH, int(browser.execute_script(_BELOW_THE_TABLE)))
        browser.refresh()
        browser.save_screenshot(PICTURE)


if __name__ == "__main__":
    main()
