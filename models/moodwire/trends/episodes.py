"""One episode is one alert. A finding that belongs to an open episode only keeps it open."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from moodwire.messages.trends import Alert
from moodwire.trends.events import name_hashes
from moodwire.trends.findings import Finding
from moodwire.trends.sample import HOUR
from moodwire.trends.terms import content_words

_OPEN_SECONDS = 2 * HOUR
"""An episode ends when it has had no finding for so long."""
REMEMBERED_SECONDS = 12 * HOUR
"""Its words raise no new alert for so long."""
_SETTLING_SECONDS = HOUR // 2
_MOST_REMEMBERED = 20_000


@dataclass
class Episode:
    """`last` is the end of its latest finding. `keys` are the posts that had its phrases."""

    alert: Alert
    last: float
    kinds: set[str]
    words: set[int]
    keys: set[int] = field(default_factory=set)
    open_until: float = field(init=False)
    """An episode that has ended stays so, even if its words come back."""

    def __post_init__(self) -> None:
        self.open_until = self.last + _OPEN_SECONDS

    def explains(self, finding: Finding) -> bool:
        if not self.alert.start.timestamp() - _OPEN_SECONDS <= finding.end <= self.last + REMEMBERED_SECONDS:
            return False
        is_open = finding.end <= self.last + _OPEN_SECONDS
        if finding.kind == "phrase":
            # The first minutes of an event bring one new wording after another.
            middle = finding.texts.times[finding.places[len(finding.places) // 2]]
            settling = self.words and middle <= self.alert.end.timestamp() + _SETTLING_SECONDS
            return bool(settling) or all(
                phrase.words & self.words
                or 2 * len(finding.keys(phrase.places) & self.keys) >= len(phrase.places)
                for phrase in finding.phrases[:1]
            )
        return is_open and (
            finding.kind in self.kinds
            or "negative" in self.kinds
            or any(phrase.words & self.words for phrase in finding.phrases)
            or 3 * len(finding.keys(finding.places) & self.keys) >= len(finding.places) - finding.expected
        )

    def absorb(self, finding: Finding) -> None:
        self.last = max(self.last, finding.end)
        if finding.end <= self.open_until:
            self.open_until = self.last + _OPEN_SECONDS
        self.kinds.add(finding.kind)
        if (finding.kind == "phrase" or not self.keys) and len(self.keys) < _MOST_REMEMBERED:
            self._note_phrases(finding)

    def _note_phrases(self, finding: Finding) -> None:
        """Words that no alert has named are noted only if they go with those of one that has."""
        if self.words and finding.phrases:
            self.words |= finding.phrases[0].words
            for phrase in finding.phrases:
                if phrase.words & self.words:
                    self.keys |= finding.keys(phrase.places)


class Episodes:
    def __init__(self) -> None:
        self.by_subject: dict[str, list[Episode]] = {}

    def add(self, subject: str, finding: Finding, may_open: bool = True) -> Alert | None:
        """The alert for a finding that opens an episode."""
        for episode in reversed(self.by_subject.get(subject, [])):
            if episode.explains(finding):
                episode.absorb(finding)
                return None
        if not may_open:
            return None
        alert = _alert_of(subject, finding)
        self.recall(alert)
        self.by_subject[subject][-1].absorb(finding)
        return alert

    def recall(self, alert: Alert) -> None:
        """Know of an alert that was raised before, so that its episode raises no other."""
        known = self.by_subject.setdefault(alert.subject, [])
        if all(episode.alert.id != alert.id for episode in known):
            known.append(Episode(alert, alert.end.timestamp(), {alert.kind}, content_words(alert.phrases)))

    def forget(self, now: float) -> None:
        recent = {
            subject: [episode for episode in episodes if episode.last + REMEMBERED_SECONDS >= now]
            for subject, episodes in self.by_subject.items()
        }
        self.by_subject = {subject: episodes for subject, episodes in recent.items() if episodes}


def moment_of(seconds: float) -> datetime:
    """A window that reaches back past the year 1 starts there."""
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    return epoch + max(timedelta(seconds=seconds), datetime.min.replace(tzinfo=UTC) - epoch)


def _alert_of(subject: str, finding: Finding) -> Alert:
    name = re.sub(r"\W+", "-", subject.lower())[:40].strip("-")
    [digest] = name_hashes([f"{subject} {finding.kind} {finding.slot}"]).tolist()
    return Alert(
        id=f"{name}-{finding.kind}-{digest >> 24:010x}",
        subject=subject,
        kind=finding.kind,
        start=moment_of(finding.start),
        end=moment_of(finding.noticed),
        posts=round(len(finding.places) * finding.scale),
        expected=round(finding.expected * finding.scale, 1),
        phrases=[phrase.text for phrase in finding.phrases],
        examples=finding.examples(),
        summary=finding.summary(subject),
    )
