"""`python -m stream_app.schemas docs` rewrites docs/schemas/ and the tables of docs/messages.md."""

import sys
from pathlib import Path

from stream_app.schemas.generate import files

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "schemas").mkdir(exist_ok=True)
    for name, text in files((folder / "messages.md").read_text(encoding="utf-8")).items():
        (folder / name).write_text(text, encoding="utf-8")
