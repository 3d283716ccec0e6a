"""Generated Q&A pairs, since no English set labels short answers to yes/no questions.

A question is a frame around a word of the lexicon, or around a plain fact. A yes takes the question's
side, and a no takes the other. The frames and replies are model-written, and the labels follow by rule.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

SIDES = {1: "positive", 0: "neutral", -1: "negative"}


def split_list(text: str) -> list[str]:
    return [item.strip() for item in text.split("|")]


THINGS = split_list(
    "battery|screen|cable|strap|lid|handle|motor|fabric|zipper|remote|charger|case|filter|keyboard|sound|app|"
    "manual|sole|blade|camera|stand|pump|cover|frame|adapter|hose|bulb|plugin|driver|room|material"
)
QUALITY_FRAMES = split_list(
    "Is it {word}?|Is this {word}?|Are they {word}?|Is the {thing} {word}?|is this one really {word}|"
    "Was it {word} for you?|Did you find the {thing} {word}?|Does it {word}?|"
    "Will the {thing} {word} over time?|Do these {word} a lot?|Has anyone had any {word} with the {thing}?|"
    "Any {word}?|Do you {word} it?|Would you say that it is {word}?|Is it {word} for everyday use?|"
    "Does the {thing} feel {word}?|Did yours {word}?"
)
HOPES = split_list(
    "Does it work?|Does the {thing} actually work?|Did it work for you?|Does it last?|"
    "Will the {thing} last long?|Would you recommend it?|Should I buy it?|Would you order from them again?|"
    "Are you happy with it?|Do you like the {thing}?|Is it worth the price?|Is it worth buying?|"
    "Does it fit well?|Does it do the job?"
)
FACT_QUESTIONS = split_list(
    "Does it come with a {thing}?|Is the {thing} included?|Is it {fact}?|Is the {thing} {fact}?|"
    "Are they {fact}?|Does it have a {thing}?|Can I remove the {thing}?|Does it work with {system}?|"
    "Does it support {system}?|Will this fit a {number} inch {thing}?|Is there a {fact} version?|"
    "Do I need a {thing}?|is this one {fact}|Can it be used with {system}?|Is it sold in {fact}?|"
    "Did you get the {fact} one?|Is it compatible with {system}?"
)
OPEN_QUESTIONS = split_list(
    "How is the {thing}?|What do you think of it?|Any thoughts on the {thing}?|How has it been?|Opinions?|"
    "What is the {thing} like?|How long is the {thing}?|Which {thing} does it take?|"
    "How do I set up {system}?|What are the dimensions?|Where is it made?|"
    "How does it compare with the old one?|Why this one?"
)
FACTS = split_list(
    "It is {fact}.|The {thing} is {fact}.|It comes with a {thing}.|Mine measures {number} inches.|"
    "It ships with {number} of them.|The {thing} is sold separately.|I use it with {system}.|"
    "About {number} cm.|I have had it for {number} months.|It takes {number} hours to charge.|"
    "Look under the {thing}.|{number}|It weighs {number} pounds.|You need {system} for that.|"
    "See page {number} of the manual.|There is no {thing}.|A {thing}, a {thing} and {number} screws.|"
    "Open the settings in {system} and select the {thing}.|Hold the button for {number} seconds.|"
    "It is on the left side, next to the {thing}.|Use the {fact} one.|"
    "Set it to {number} and restart {system}.|Both have the same {thing}.|You can attach a {thing} to it."
)
SLOTS = {
    "thing": THINGS,
    "fact": split_list(
        "black|white|red|green|wireless|plastic|metal|cotton|washable|rechargeable|adjustable|unlocked|round|"
        "foldable|magnetic|made in China|dishwasher safe|gluten free|the new model|waterproof|leather|digital"
    ),
    "system": split_list(
        "Linux|Windows|a Mac|Android|an iPhone|Bluetooth|HDMI|USB-C|220 volts|Python 3|Alexa|5G"
    ),
    "number": [str(number) for number in (2, 3, 4, 5, 6, 8, 10, 12, 15, 24, 36, 50, 120)],
}
YES = split_list(
    "Yes|Yes|Yes|Yeah|Yep|Yup|Sure|Absolutely|Definitely|Certainly|Of course|Yes it is|Yes, it does|It does|"
    "It is|Yes they are|I think so|For sure|Yes indeed|Oh yes|Mine does|Yes, I do|I would|Yes, definitely|"
    "Totally|It did"
)
DEGREES = split_list(
    "Very|Very much so|Extremely|Yes, extremely|Yes, quite|A lot|All the time|Yes, a bit|Somewhat"
)
NO = split_list(
    "No|No|No|Nope|Nah|Not really|Never|No way|Absolutely not|Definitely not|Certainly not|Of course not|"
    "No it is not|No, it doesn't|It does not|It isn't|No they aren't|I don't think so|Not for me|"
    "Mine doesn't|Not so far|Not yet|Not in the least|No, not at all|Hardly|Not a bit|I wouldn't|None|"
    "Not in my experience"
)
UNSURE = split_list(
    "No idea|I don't know|Not sure|I have no idea|I can't say|It depends|Haven't tried it yet|It was a gift|"
    "Sorry, I don't know|Too early to tell|Ask the seller|I am not sure|No clue"
)
VERDICTS = {
    1: split_list(
        "No problems so far|No complaints|No issues at all|Not bad|Never had a problem|Works fine|Works great"
    ),
    -1: split_list(
        "Not good|Not worth it|No good at all|It stopped working|Not great|Mine broke|It does not work"
    ),
}

# "Enough" after a denial is praise in some turns of phrase, and blame in others that look much the same.
ENOUGH = {
    1: split_list(
        "I {cannot} recommend {it} enough|I {cannot} rate {it} enough|"
        "I {cannot} praise {it} enough|{cannot} thank them enough|"
        "I {cannot} say enough good things about {it}|"
        "We {cannot} recommend {it} highly enough|{cannot} rate {it} highly enough|"
        "I {cannot} get enough of {it}|"
        "I {cannot} speak highly enough of {it}|{cannot} recommend the {thing} enough|I {cannot} fault {it}|"
        "The staff {cannot} do enough for us|We {cannot} recommend them enough|"
        "I {cannot} be happier with {it}"
    ),
    -1: split_list(
        "I {cannot} recommend {it}|We {cannot} recommend {it} to anyone|I {cannot} warn you enough|"
        "The {thing} is not good enough|"
        "I {cannot} stress enough how bad the {thing} is|I have had enough of {it}|"
        "I {cannot} get {it} tight enough|{cannot} get enough power from {it}|I {cannot} praise {it}"
    ),
}


def enough_labels(count: int, seed: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(seed)
    for side in chance.choices(list(ENOUGH), k=count):
        thing = chance.choice(THINGS)
        text = chance.choice(ENOUGH[side]).format(
            cannot=chance.choice(["cannot", "can't", "could not", "couldn't", "really cannot"]),
            it=chance.choice(["it", "it", "this", "them", "this place", f"the {thing}"]),
            thing=thing,
        )
        yield _label("", [(text[0].upper() + text[1:] + chance.choice([".", "!", ""]), side)])


class Generator:
    """`words` holds lexicon words by side, and `sentences` labelled sentences by side."""

    def __init__(
        self, words: Mapping[int, Sequence[str]], sentences: Mapping[int, Sequence[str]], seed: int
    ) -> None:
        self._words, self._sentences, self._random = words, sentences, random.Random(seed)

    def question(self) -> str:
        """Any question, to put before an answer that speaks for itself."""
        return self._pick(OPEN_QUESTIONS) if self._random.random() < 0.6 else self._yes_or_no_question()[0]

    def labels(self, count: int) -> Iterator[dict[str, Any]]:
        makers = self._reply, self._aside, self._both_sides
        for make in self._random.choices(makers, (13, 4, 4), k=count):
            yield make()

    def _yes_or_no_question(self) -> tuple[str, int, str]:
        """The question, the side that a yes takes, and the word that it asks about, if any."""
        side = self._random.choice((-1, 0, 1))
        if side == 0 or (side == 1 and self._random.random() < 0.25):
            return self._pick(HOPES if side else FACT_QUESTIONS), side, ""
        word = self._random.choice(self._words[side])
        return self._pick(QUALITY_FRAMES, word=word), side, word

    def _reply(self) -> dict[str, Any]:
        question, side, word = self._yes_or_no_question()
        agrees = self._random.random() < 0.5
        reply = self._pick((YES + DEGREES if side else YES) if agrees else NO)
        side = side if agrees else -side
        chance = self._random.random()
        if chance < 0.15 and word:
            reply += self._pick(
                [", it is {word}", ", very {word}"]
                if agrees
                else [", it is not {word}", ", not {word} at all"],
                word=word,
            )
        elif chance < 0.25:
            reply += ", " + self._sentence(side).lower().rstrip(".")
        elif chance < 0.5:
            # After a plain fact the rest may take any side.
            other = self._random.choice((side, side, 0) if side else (-1, 0, 0, 1))
            return _label(question, [(reply + ".", side), (self._sentence(other), other)])
        return _label(question, [(reply + self._pick([".", ".", "", "!"]), side)])

    def _aside(self) -> dict[str, Any]:
        """An answer that means the same whatever was asked, though it may begin with a no."""
        side = self._random.choice((-1, 0, 0, 0, 1))
        answer = self._pick(VERDICTS[side] if side else self._random.choice((UNSURE, FACTS, FACTS))).rstrip(
            "."
        )
        return _label(self.question(), [(answer + self._pick([".", ""]), side)])

    def _both_sides(self) -> dict[str, Any]:
        side = self._random.choice((-1, 1))
        first, second = self._sentence(side), self._sentence(-side)
        if self._random.random() < 0.5:
            return _label(self.question(), [(first, side), (second, -side)])
        return {
            "question": self.question(),
            "answer": f"{first.rstrip('.!')}, but {second.lower()}",
            "sentiment": "mixed",
        }

    def _sentence(self, side: int) -> str:
        return self._random.choice(self._sentences[side]) if side else self._pick(FACTS)

    def _pick(self, frames: Sequence[str], **given: str) -> str:
        slots = {name: self._random.choice(choices) for name, choices in SLOTS.items()}
        return self._random.choice(frames).format(**slots, **given)


def _label(question: str, sentences: Sequence[tuple[str, int]]) -> dict[str, Any]:
    spans, start = [], 0
    for text, side in sentences:
        spans.append({"start": start, "end": start + len(text), "sentiment": SIDES[side]})
        start += len(text) + 1
    return {"question": question, "answer": " ".join(text for text, _ in sentences), "sentences": spans}
