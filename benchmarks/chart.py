"""The README's chart of accuracy against speed, drawn from the model card and the worker's figures."""

import math
import re

from benchmarks.pages import DOCS

CHART = DOCS / "throughput.svg"

_CARD = DOCS.parent / "models/moodwire/starter/posts/README.md"
# Each point's label, its column in the model card, and its row in the worker's figures.
_POINTS = (
    ("Moodwire starter", "`starter`", "Moodwire, `starter`"),
    ("Moodwire fast", "`fast`", "Moodwire, `fast`"),
    ("RoBERTa", "roberta-base", "Quix Streams with roberta-base in transformers"),
    ("RoBERTa, int8", "roberta-base", "Quix Streams with roberta-base in int8, batched"),
    ("fastText", "fastText", "Quix Streams with fastText"),
    ("VADER", "VADER", "Quix Streams with VADER"),
)
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 740, 360, 70, 700, 50, 305
_POWERS, _ACCURACIES = range(1, 7), (0.45, 0.50, 0.55, 0.60, 0.65)


def drawn() -> str:
    header, *rows = _table(_CARD.read_text(encoding="utf-8"), "## Quality in English")
    accuracy = dict(zip(header, next(row for row in rows if row[0].startswith("SemEval")), strict=True))
    speed = {
        row[0]: row[2]
        for row in _table((DOCS / "figures/worker.md").read_text(encoding="utf-8"), "## Throughput")
    }
    parts = [
        _text(
            _LEFT, 28, "Macro-F1 on SemEval's tweets, against speed from Kafka to Kafka", 'font-weight="bold"'
        ),
        _text(
            (_LEFT + _RIGHT) / 2, _HEIGHT - 12, "posts per CPU-second, on a log scale", 'text-anchor="middle"'
        ),
    ]
    for level in _ACCURACIES:
        parts.append(f'<path d="M{_LEFT} {_y(level)}H{_RIGHT}" stroke="#d8dee4"/>')
        parts.append(_text(_LEFT - 10, _y(level) + 4, f"{level:.2f}", 'text-anchor="end"'))
    parts += [
        _text(_x(10**power), _BOTTOM + 20, f"{10**power:,}", 'text-anchor="middle"') for power in _POWERS
    ]
    for label, column, row in _POINTS:
        x, y = _x(float(speed[row].replace(",", ""))), _y(float(accuracy[column]))
        colour = "#0969da" if label.startswith("Moodwire") else "#6e7781"
        parts.append(f'<circle cx="{x}" cy="{y}" r="6" fill="{colour}"/>')
        parts.append(_text(x, y - 12, label, f'text-anchor="middle" fill="{colour}"'))
    size = f'width="{_WIDTH}" height="{_HEIGHT}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} rx="6" fill="#fff"/>', *parts, "</svg>\n"])


def _table(page: str, heading: str) -> list[list[str]]:
    section = page.partition(heading)[2].partition("\n## ")[0]
    return [
        list(map(str.strip, line.split("|"))) for line in re.findall(r"^\|(.*)\|$", section, re.MULTILINE)
    ]


def _x(rate: float) -> int:
    return round(_LEFT + (_RIGHT - _LEFT) * (math.log10(rate) - _POWERS[0]) / (_POWERS[-1] - _POWERS[0]))


def _y(accuracy: float) -> int:
    return round(
        _BOTTOM - (_BOTTOM - _TOP) * (accuracy - _ACCURACIES[0]) / (_ACCURACIES[-1] - _ACCURACIES[0])
    )


def _text(x: float, y: float, words: str, attributes: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{words}</text>'


if __name__ == "__main__":
    CHART.write_text(drawn(), encoding="utf-8")
