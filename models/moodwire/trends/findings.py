"""What is unusual about a subject, slot by slot, with the posts that show it and a sentence that says it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from moodwire.messages.trends import AlertKind
from moodwire.messages.users import OVERALL
from moodwire.numerics.kernels import Longs
from moodwire.trends.counts import SlotCounts
from moodwire.trends.events import NEGATIVE, POSITIVE, SLOT_SECONDS
from moodwire.trends.phrases import RECENT_HOURS, Phrase, RisingPhrases, rising_phrases, typical_phrases
from moodwire.trends.sample import SLOTS_OF_AN_HOUR, TextSample
from moodwire.trends.surges import Surge, confirmed, surges_in
from moodwire.trends.terms import PostTerms

_EXAMPLES = 5
_SPOKEN_PHRASES = 3
_PERIODS = {1: "five minutes", 3: "15 minutes", 12: "an hour", 36: "three hours"}


@dataclass(frozen=True)
class Finding:
    """A period of `length` slots that ends with `slot`.

    `places` are the posts of `texts` that make it unusual, and `expected` how many such would be usual. Both
    count the sample, each post of which stands for `scale` posts.
    """

    kind: AlertKind
    slot: int
    length: int
    texts: PostTerms
    places: Longs
    expected: float
    scale: float
    phrases: Sequence[Phrase]
    usual_share: float = 0

    @property
    def start(self) -> int:
        return (self.slot + 1 - self.length) * SLOT_SECONDS

    @property
    def end(self) -> int:
        return (self.slot + 1) * SLOT_SECONDS

    @property
    def noticed(self) -> float:
        """The end of the minute of its period's last post. A worker does not wait for the slot to end."""
        return float(self.texts.times[self.texts.between(self.start, self.end)[-1]] // 60 + 1) * 60

    def keys(self, places: Longs) -> set[int]:
        return {self.texts.posts[place].key for place in places.tolist()}

    def belongs_to_subjects(self) -> bool:
        """Whether most of its posts are about a few named subjects, whose own alerts would tell of it."""
        named = [set(self.texts.posts[place].subjects) - {OVERALL} for place in self.places.tolist()]
        largest = max(Counter(chain.from_iterable(named)).values(), default=0)
        return 2 * sum(map(bool, named)) > len(named) and 5 * largest >= len(named)

    def examples(self) -> list[str]:
        """The ids of the posts with the most of its phrases, and of those the latest."""
        matches = sum(
            (np.isin(self.places, each.places) for each in self.phrases), np.zeros(len(self.places))
        )
        best = self.places[np.argsort(matches, kind="stable")[-_EXAMPLES:]]
        return [self.texts.posts[place].id for place in best[::-1].tolist()]

    def summary(self, subject: str) -> str:
        people = (
            f"{'About ' * (self.scale > 1)}{_rounded(len(self.places) * self.scale, self.scale > 1)} people"
        )
        about, within = "" if subject == OVERALL else f" about {subject}", f"within {_PERIODS[self.length]}"
        expected = self.expected * self.scale
        usually = (
            "hardly anyone does" if expected < 0.5 else f"about {_rounded(max(expected, 1), True)} would"
        )
        quoted = [f"“{phrase.text}”" for phrase in self.phrases[:_SPOKEN_PHRASES]]
        words = " or ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
        if self.kind == "phrase":
            where = about and f" in posts{about}"
            return f"{people} mentioned {words}{where} {within}; usually {usually}.{self._mood()}"
        mention = f" They mention {words}." if words else ""
        if self.kind == "volume":
            return f"{people} posted{about} {within}; usually {usually}.{mention}{self._mood()}"
        share = (
            len(self.places) * self.usual_share / self.expected if self.expected else self._negative_share()
        )
        mix = f"{share:.0%} of those who posted, where {self.usual_share:.0%} is usual"
        return f"{people} were negative{about} {within}: {mix}.{mention}"

    def _negative_share(self) -> float:
        return len(self.places) / len(self.texts.independent(self.texts.between(self.start, self.end)))

    def _mood(self) -> str:
        for name, code in (("negative", NEGATIVE), ("positive", POSITIVE)):
            if np.mean(self.texts.sentiments[self.places] == code) > 0.6:
                return f" Most are {name}."
        return ""


def findings_in(
    sample: TextSample, slots: SlotCounts, subject: int, hours: Sequence[int]
) -> Iterator[Finding]:
    """A subject's findings in these hours, in the order of their slots. In a slot, phrases come first."""
    for _, of_a_day in groupby(hours, lambda hour: hour // 24):
        day = list(of_a_day)
        surges: defaultdict[int, list[Surge]] = defaultdict(list)
        for surge in surges_in(slots, subject, day[0] * SLOTS_OF_AN_HOUR, (day[-1] + 1) * SLOTS_OF_AN_HOUR):
            surges[surge.slot // SLOTS_OF_AN_HOUR].append(surge)
        for hour in day:
            texts = PostTerms.joined(sample.hours(subject, hour - RECENT_HOURS, hour + 1))
            found = [
                _of_phrases(slots, subject, texts, each)
                for each in rising_phrases(sample, subject, hour, texts)
            ]
            strongest_first = sorted(surges[hour], key=lambda each: (each.slot, each.kind, -each.evidence))
            for _, rivals in groupby(strongest_first, lambda each: (each.slot, each.kind)):
                tested = (_of_surge(sample, slots, subject, texts, surge) for surge in rivals)
                found += [finding] if (finding := next(filter(None, tested), None)) else []
            yield from sorted(found, key=lambda finding: finding.slot)


def _of_phrases(slots: SlotCounts, subject: int, texts: PostTerms, rising: RisingPhrases) -> Finding:
    slot, length, phrases = rising
    period = texts.between((slot + 1 - length) * SLOT_SECONDS, (slot + 1) * SLOT_SECONDS)
    scale = slots.between(subject, slot + 1 - length, slot + 1)["posts"].sum() / len(period)
    spoken = phrases[:_SPOKEN_PHRASES]
    places = texts.independent(np.unique(np.concatenate([phrase.places for phrase in spoken])))
    expected = sum(phrase.usual for phrase in spoken) * np.count_nonzero(texts.counted[period])
    return Finding("phrase", slot, length, texts, places, float(expected), float(scale), phrases)


def _of_surge(
    sample: TextSample, slots: SlotCounts, subject: int, texts: PostTerms, surge: Surge
) -> Finding | None:
    slot, length = surge.slot, surge.length
    period = texts.between((slot + 1 - length) * SLOT_SECONDS, (slot + 1) * SLOT_SECONDS)
    cells = slots.between(subject, slot + 1 - length, slot + 1)
    if not (outcome := confirmed(surge, cells, texts, period)):
        return None
    places, expected = outcome
    scale = surge.usual * length / expected if surge.kind == "volume" else cells["posts"].sum() / len(period)
    phrases = typical_phrases(sample, subject, texts, places)
    return Finding(
        surge.kind, slot, length, texts, places, expected, round(float(scale), 6), phrases, surge.usual
    )


def _rounded(count: float, roughly: bool) -> str:
    return f"{round(float(f'{count:.2g}') if roughly else count):,}"
