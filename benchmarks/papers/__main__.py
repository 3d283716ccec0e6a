"""`make papers`: measure everything on the papers' page, and write it anew."""

from pathlib import Path

from benchmarks.figures import require_data
from benchmarks.pages import DOCS, write_page
from benchmarks.papers import posts, qa, users
from stream_app.terminal import say

if __name__ == "__main__":
    require_data()
    parts: dict[str, str] = {}
    for paper in (posts, users, qa):
        say(f"Measuring {paper.__name__.rpartition('.')[2]}")
        parts |= paper.parts()
    write_page(DOCS / "papers.md", Path(__file__).with_name("page.md.in"), parts)
