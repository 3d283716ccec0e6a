"""The README's chart, drawn from the table of throughput among the worker's figures."""

import re
from html import escape

from benchmarks.pages import DOCS

CHART = DOCS / "throughput.svg"

_LEFT, _LONGEST, _TOP, _STEP = 330, 330, 44, 30


def drawn() -> str:
    section = (DOCS / "figures/worker.md").read_text(encoding="utf-8").partition("## Throughput")[2]
    rows = re.findall(r"^\| ([^|]+) \| [^|]+ \| ([\d,]+) \|", section.partition("\n## ")[0], re.MULTILINE)
    rates = {name: int(rate.replace(",", "")) for name, rate in rows}
    parts = []
    for place, (name, rate) in enumerate(rates.items()):
        top, length = _TOP + place * _STEP, round(_LONGEST * rate / max(rates.values()))
        colour = "#0969da" if name.startswith("Moodwire") else "#8c959f"
        parts += [
            f'<text x="{_LEFT - 10}" y="{top + 15}" text-anchor="end">{escape(name.replace("`", ""))}</text>',
            f'<rect x="{_LEFT}" y="{top}" width="{length}" height="20" fill="{colour}"/>',
            f'<text x="{_LEFT + length + 8}" y="{top + 15}">{rate:,}</text>',
        ]
    size = f'width="{_LEFT + _LONGEST + 80}" height="{_TOP + len(rates) * _STEP + 8}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
            f'<rect {size} rx="6" fill="#fff"/>',
            f'<text x="{_LEFT}" y="26" font-weight="bold">Posts per CPU-second, Kafka to Kafka</text>',
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    CHART.write_text(drawn(), encoding="utf-8")
