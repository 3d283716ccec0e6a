"""`make timings`: measure every part and write the page. Parts that are named are only printed."""

import sys
from pathlib import Path

from benchmarks.figures import require_data
from benchmarks.pages import DOCS, table, table_row, write_page
from benchmarks.timings import commands, library, worker
from benchmarks.timings.inputs import prepared
from benchmarks.timings.timing import HEADER

PARTS = {"library": library.run, "commands": commands.run, "worker": worker.run}

if __name__ == "__main__":
    require_data()
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"no such part: {', '.join(sorted(unknown))}; there are {', '.join(PARTS)}")
    tables = {}
    with prepared() as inputs:
        for name in sys.argv[1:] or PARTS:
            rows = []
            for timing in PARTS[name](inputs):
                rows.append(timing.cells())
                print(table_row(rows[-1]), flush=True)
            tables[name] = table(HEADER, rows)
    if not sys.argv[1:]:
        write_page(DOCS / "figures/timings.md", Path(__file__).with_name("page.md.in"), tables)
