"""Pages of the manual that are written from a template and a run's figures."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

DOCS = Path(__file__).parents[1] / "docs"


def write_page(page: Path, template: Path, parts: Mapping[str, str]) -> None:
    page.write_text(Template(template.read_text(encoding="utf-8")).substitute(parts), encoding="utf-8")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(map(table_row, (header, ["---"] * len(header), *rows)))


def table_row(cells: Sequence[object]) -> str:
    texts = (
        f"{cell:.3f}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in cells
    )
    return f"| {' | '.join(texts)} |"
