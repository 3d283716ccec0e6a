"""Two weeks of generated posts to three made-up banks, for the walkthrough and the README's picture.

`python -m stream_app.demo.history` prints them, up to the present. With `--labels` it prints labels instead.
"""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from random import Random
from typing import Any

import click
import orjson

_HOUR, _DAYS, _USERS, _LABELS = 3600, 14, 2500, 300
# Each bank's posts in an average hour, and the share of them that complain.
_BANKS = {"Acme": (4, 0.3), "Borealis": (2.5, 0.42), "Cobalt": (1.5, 0.22)}
_OUTAGE_HOURS_AGO, _OUTAGE_POSTS = 20, 70

# A text takes one of the choices between bars from each of its parts.
_COMPLAINTS = {
    "cards": (
        "my debit card was declined|card declined again|you blocked my card|my new card got declined",
        "at the till|at the supermarket|while abroad|at a petrol station|with no warning",
    ),
    "support": (
        "waiting on hold|stuck on hold|your phone line kept me waiting|left on hold by phone support",
        "for an hour|since nine|all morning|for 40 minutes|and then cut off",
    ),
    "transfers": (
        "my transfer is missing|the transfer never arrived|payment still missing|a transfer is delayed",
        "after three days|since Monday|and my rent is late|and my landlord is asking",
    ),
    "branches": (
        "closing our local branch|the branch closed early|another branch closed|long queue at the branch",
        "in our town|on a Saturday|with one counter open|on the high street",
    ),
    "fees": (
        "charged a monthly fee|another overdraft fee charged|a hidden fee|you charged me a fee",
        "on a free account|on my savings account|that nobody mentioned|twice this month",
    ),
}
_ANGER = "Terrible.|Awful service.|So disappointed.|I hate this.|Worst bank ever.|Really annoying.|Useless!"
_PRAISE = (
    "thank you for|I love|really happy with|so pleased with|many thanks for|delighted with",
    "the quick help|the friendly staff|the great savings rate|the lovely new design|the easy switch",
    "today|this week|as always|yet again|😊",
)
_QUESTIONS = (
    "where do I find|can you send me|how do I get|who can tell me|is there a page with",
    "my statement|the opening hours|the exchange rate|the mortgage terms|my sort code",
    "for March?|for next week?|online?|by post?",
)
_OUTAGE = (
    "getting a|nothing but a|yet another|stuck with a|same|I only see a|what is this|third|constant",
    "login error",
    "in the app.|on my phone.|since breakfast.|after the update.|on the website.|on payday.|right now.",
    _ANGER,
)


def sample_history(end: float) -> list[dict[str, Any]]:
    """Acme brings in a fee in the second week, and its logins fail on the last day."""
    draw, written = Random(0), []
    for hour in range(_DAYS * 24):
        start = end - (hour + 1) * _HOUR
        busy = 1 + 0.7 * math.cos(2 * math.pi * (hour - _OUTAGE_HOURS_AGO) / 24)
        for bank, (rate, unhappy) in _BANKS.items():
            fees = 0.25 * (bank == "Acme") * min(max(7 - hour / 24, 0) / 2, 1)
            for _ in range(sum(draw.random() < rate * busy / 20 for _ in range(20))):
                written.append((start + draw.random() * _HOUR, _label(draw, bank, unhappy, fees)["text"]))
    for _ in range(_OUTAGE_POSTS):
        moment = end - _HOUR * (_OUTAGE_HOURS_AGO - draw.triangular(0, 2, 0.3))
        written.append((moment, _text(draw, "Acme", _OUTAGE)))
    return [
        {
            "id": f"p{number}",
            "user": f"customer{int(_USERS * draw.random() ** 1.5)}",
            "time": datetime.fromtimestamp(int(moment), UTC).isoformat(),
            "text": text,
        }
        for number, (moment, text) in enumerate(sorted(written), 1)
    ]


def sample_labels() -> Iterator[dict[str, str]]:
    draw = Random(1)
    for number in range(_LABELS):
        bank = draw.choice(list(_BANKS))
        outage = {"text": _text(draw, bank, _OUTAGE), "sentiment": "negative", "categories": "logging in"}
        yield _label(draw, bank, 0.5, 0) if number % 12 else outage


def _label(draw: Random, bank: str, unhappy: float, fees: float) -> dict[str, str]:
    if (about_fees := draw.random() < fees) or draw.random() < unhappy:
        category = "fees" if about_fees else draw.choices(list(_COMPLAINTS), (5, 4, 3, 2, 2))[0]
        start, detail = _COMPLAINTS[category]
        text = _text(draw, bank, (start, detail.replace("|", ".|") + ".", _ANGER))
        return {"text": text, "sentiment": "negative", "categories": category}
    parts, sentiment = draw.choice([(_PRAISE, "positive"), (_QUESTIONS, "neutral")])
    return {"text": _text(draw, bank, parts), "sentiment": sentiment, "categories": "other"}


def _text(draw: Random, bank: str, parts: tuple[str, ...]) -> str:
    greeting = draw.choice([f"@{bank.lower()}help", f"@{bank.lower()}help", f"{bank},"])
    return " ".join([greeting, *(draw.choice(part.split("|")) for part in parts)])


@click.command()
@click.option("--labels", is_flag=True, help="Print labels for other such posts instead.")
def main(labels: bool) -> None:
    """Print two weeks of generated posts to three made-up banks."""
    for record in sample_labels() if labels else sample_history(time.time()):
        click.echo(orjson.dumps(record))


if __name__ == "__main__":
    main()
