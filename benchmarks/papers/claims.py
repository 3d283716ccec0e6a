"""The papers' claims, whose verdicts follow from the figures by one rule."""

from collections.abc import Iterable

from benchmarks.pages import table


def claims(rows: Iterable[tuple[str, str, float, float]]) -> str:
    """Each row is a claim, the difference that it says is positive, its size, and the least that counts."""
    return table(
        ("The claim", "Measured by", "Difference", "Here it"),
        ((claim, measure, f"{gap:+.3f}", verdict(gap, least)) for claim, measure, gap, least in rows),
    )


def verdict(gap: float, least: float) -> str:
    """
    >>> [verdict(gap, 0.01) for gap in (0.02, 0.005, -0.02)]
    ['holds', '**does not hold**: no clear difference', '**does not hold**: the reverse is so']
    """
    if gap > least:
        return "holds"
    return f"**does not hold**: {'the reverse is so' if gap < -least else 'no clear difference'}"
