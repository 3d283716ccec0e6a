"""The sentences at the top of the page. Each says only what the figures below it bear out."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from moodwire.messages.trends import AlertKind
from stream_app.report.columns import FEWEST_TO_COMPARE, Share
from stream_app.report.periods import Periods
from stream_app.report.subjects import PostGroup, SubjectSection
from stream_app.report.topics import FEWEST_COMPLAINTS

_NAMED = 3


class ShownAlert(msgspec.Struct):
    """`section` is its subject's place in the report."""

    section: int
    kind: AlertKind
    time: float
    summary: str
    posts: int
    examples: list[int]


def answers_for(
    section: SubjectSection,
    others: Sequence[SubjectSection],
    alerts: Sequence[ShownAlert],
    periods: Periods | None,
) -> list[tuple[str, str]]:
    """Questions and their answers. `others` are the subjects to compare. The latest alert comes first."""
    answers = {
        "How are we doing?": _standing(section, periods),
        "How do the subjects compare?": _comparison(others) if len(others) > 1 else "",
        "What are people complaining about?": _complaints(section),
        "Is anything new?": _news(section, alerts) if periods else "",
    }
    return [(question, answer) for question, answer in answers.items() if answer]


def _standing(section: SubjectSection, periods: Periods | None) -> str:
    whole = section.mix.negative
    if not whole.posts:
        return "No post has a sentiment, so there is nothing to say."
    total = f"{whole.hits:,} of {_counted(whole.posts, 'post')} {'is' if whole.hits == 1 else 'are'} negative"
    if not (periods and section.periods):
        lack = "They cover too short a time" if periods else "The posts have no times"
        return f"{total} ({_percent(whole)}). {lack}, so there is nothing earlier to compare with."
    latest, before, change = section.periods.latest, section.periods.before, section.periods.change
    if change == "unknown":
        when = (
            f"the last {periods.name}"
            if latest.authors < FEWEST_TO_COMPARE
            else f"the {periods.name} before the last"
        )
        return (
            f"{total} ({_percent(whole)}). Too few people posted in {when} to say whether that has changed."
        )
    verdict = {"up": "Worse.", "down": "Better.", "same": "No clear change."}[change]
    return (
        f"{verdict} {_percent(latest)} of the {latest.posts:,} posts in the last {periods.name} were "
        f"negative, against {_percent(before)} of {before.posts:,} in the {periods.name} before."
    )


def _comparison(sections: Sequence[SubjectSection]) -> str:
    known = [each for each in sections if each.mix.negative.authors >= FEWEST_TO_COMPARE]
    if len(known) < 2:
        return "Too few people have posted about them to say."
    ranked = sorted(known, key=lambda each: each.mix.negative.share or 0)
    # If the extremes are small subjects, their gap may be chance while that of two others is not.
    surest = (
        max(known, key=lambda each: each.mix.negative.low or 0),
        min(known, key=lambda each: each.mix.negative.high or 0),
    )
    sentences = ["No subject is clearly more negative than another."]
    for (worse, better), words in (
        (
            (ranked[-1], ranked[0]),
            "{} has the largest share of negative posts ({}), and {} the smallest ({}).",
        ),
        (surest, "{} has a clearly larger share of negative posts ({}) than {} ({})."),
    ):
        higher, lower = worse.mix.negative, better.mix.negative
        if higher.change_from(lower, math.comb(len(known), 2)) == "up":
            sentences = [
                words.format(_isolated(worse.name), _percent(higher), _isolated(better.name), _percent(lower))
            ]
            break
    for change, words in ("up", "got worse"), ("down", "got better"):
        if names := [
            _isolated(each.name) for each in sections if each.periods and each.periods.change == change
        ]:
            sentences.append(f"{_listed(names)} {'has' if len(names) == 1 else 'have'} {words}.")
    return " ".join(sentences)


def _complaints(section: SubjectSection) -> str:
    if not (count := section.mix.negative.hits):
        return "No post is negative."
    if not (groups := section.categories or section.topics):
        return (
            f"No topic stands out in the {_counted(count, 'negative post')}. "
            f"Finding topics takes at least {FEWEST_COMPLAINTS}, with words that several people share."
        )
    largest = _listed([f"{_quoted(group)} ({group.share:.0%})" for group in groups[:_NAMED]])
    one, many = ("category", "categories") if section.categories else ("topic", "topics")
    kind = f"{many} are" if len(groups) > 1 else f"{one} is"
    return f"Of the {_counted(count, 'negative post')}, the largest {kind} {largest}."


def _news(section: SubjectSection, alerts: Sequence[ShownAlert]) -> str:
    sentences = []
    categories, topics = (
        [_quoted(each) for each in groups if each.periods and each.periods.change == "up"]
        for groups in (section.categories, section.topics)
    )
    if rising := categories or topics:
        sentences.append(f"Complaints about {_listed(rising[:_NAMED])} are rising.")
    if section.phrases:
        words = _listed(list(map(_quoted, section.phrases[:_NAMED])))
        sentences.append(f"Far more people wrote {words} in the last 24 hours than the day before.")
    if alerts:
        when = datetime.fromtimestamp(alerts[0].time, UTC)
        start = (
            "There was one alert," if len(alerts) == 1 else f"There were {len(alerts):,} alerts, the latest"
        )
        sentences.append(f"{start} on {when.day} {when:%b}: {alerts[0].summary}")
    return " ".join(sentences) or "Nothing stands out: there is no alert, and no topic is rising."


def _percent(share: Share) -> str:
    return f"{share.hits / share.posts:.0%}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _quoted(group: PostGroup) -> str:
    return f"“{_isolated(group.name)}”"


def _isolated(name: str) -> str:
    """A name in a script that runs from right to left must not reorder the numbers beside it."""
    return name if name.isascii() else f"\u2068{name}\u2069"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
