"""The table in docs/settings.md. `python -m stream_app.settings.reference docs/settings.md` rewrites it."""

import re
import sys
from pathlib import Path

from stream_app.settings.sources import all_settings

_HEADING = "| setting | default | meaning |\n| --- | --- | --- |\n"


def with_current_table(page: str) -> str:
    rows = [
        f"| `{name}` | {each.shown_default} | {each.help} |\n"
        for name, each in sorted(all_settings().items())
    ]
    return re.sub(re.escape(_HEADING) + r"(\|.*\n)*", lambda _: _HEADING + "".join(rows), page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_current_table(path.read_text()))
