"""Q&A with python-crfsuite, on Moodwire's feature templates made in plain Python.

It is spared some of the work: its rules for tokens and sentences are one pattern each, it has no clauses
and no phrases, and it does not ask whether it can read a text.
"""

import json
import math
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import pycrfsuite  # type: ignore[import-untyped]

Record = dict[str, Any]
Item = dict[str, float]

_TOKEN = re.compile(r"[\u3400-\u9fff]|\w+(?:'\w+)?|[^\w\s]+")
_SENTENCE = re.compile(r"\S[^.!?\n]*[.!?]*")
_NEGATIONS = frozenset(
    ["no", "not", "never", "don't", "doesn't", "isn't", "didn't", "can't", "won't", "without"]
)


@lru_cache(maxsize=100_000)
def _letters(word: str) -> list[str]:
    padded = f" {word} "
    return ["g" + padded[at : at + size] for size in (3, 4, 5) for at in range(len(padded) - size + 1)]


class Wording:
    """A sentence's or a question's words, and what the lexicon says of them."""

    def __init__(self, text: str, start: int, end: int, lexicon: dict[str, float]) -> None:
        self.matches = list(_TOKEN.finditer(text, start, end))
        self.words = [match[0].lower() for match in self.matches]
        self.bigrams = [
            f"{word} {after}" for word, after in zip(self.words, [*self.words[1:], ""], strict=False)
        ]
        self.priors = [lexicon.get(word, 0.0) for word in self.words]
        self.negated, reach = [], 0
        for word in self.words:
            self.negated.append(reach > 0)
            reach = 4 if word in _NEGATIONS else reach - 1
        self.valences = [
            prior * (-0.6 if no else 1) for prior, no in zip(self.priors, self.negated, strict=True)
        ]
        self.balance = math.tanh(sum(self.valences) / 3)
        self.weight = 1 / math.sqrt(len(self.words) or 1)

    def item(self, name: str) -> Item:
        keys = [name + word for word in self.words + self.bigrams] + [
            f"{name}^{word}" for word in self.words[:1]
        ]
        for word, prior, negated in zip(self.words, self.priors, self.negated, strict=True):
            if negated:
                keys.append(f"{name}-{word}")
            if prior:
                keys.append(f"{name}{round(prior)}{negated}")
        return dict.fromkeys(keys, self.weight)


def sentence_items(asked: Wording, sentences: list[Wording]) -> list[Item]:
    context, in_question = asked.item("q"), set(asked.words)
    weight = 0.5 / math.sqrt(sum(len(said.words) for said in sentences) or 1)
    context |= {"a" + word: weight for said in sentences for word in said.words + said.bigrams}
    overall, items = sum(said.balance for said in sentences), []
    for place, said in enumerate(sentences):
        item = context | said.item("s")
        item |= {gram: said.weight / 2 for word in said.words for gram in _letters(word)}
        for gap in (2, 3):
            item |= {f"k{a} {b}": said.weight / 2 for a, b in zip(said.words, said.words[gap:], strict=False)}
        masked = ["=" if word in in_question else word for word in said.words]
        item |= {f"e{a} {b}": said.weight for a, b in zip(masked, masked[1:], strict=False) if "=" in (a, b)}  # noqa: RUF007
        item["praise"] = math.sqrt(sum(value for value in said.valences if value > 0))
        item["blame"] = math.sqrt(-sum(value for value in said.valences if value < 0))
        item |= {"balance": said.balance, "others": (overall - said.balance) / len(sentences), "bias": 1}
        item |= {"length": math.log1p(len(said.words)), f"place{min(place, 2)}{min(len(sentences), 6)}": 1}
        if place == 0 and asked.words:
            item |= asked.item("o") | dict.fromkeys(
                ["f" + word for word in asked.words + asked.bigrams], asked.weight
            )
            item |= {f"r{bigram} {word}": 0.2 for bigram in said.bigrams[:5] for word in asked.words[:24]}
            for cue in said.words[:5] + said.bigrams[:5] if asked.balance else ():
                item["stance" + cue], item["stake" + cue] = asked.balance, abs(asked.balance)
        items.append(item)
    return items


def word_items(said: Wording) -> list[list[str]]:
    words, marks = (
        ["", "", *said.words, "", ""],
        [False, *(abs(prior) > 0.75 for prior in said.priors), False],
    )
    opinions = [at for at, mark in enumerate(marks[1:]) if mark]
    shared = ["s" + word for word in said.words]
    shared += [f"n{min(len(opinions), 3)}", f"l{len(said.words).bit_length()}{round(3 * abs(said.balance))}"]
    items = []
    for at, word in enumerate(said.words):
        second_before, before, _, after, second_after = words[at : at + 5]
        since = min([6, *(at - other for other in opinions if other <= at)])
        until = min([6, *(other - at for other in opinions if other >= at)])
        own = [
            "w" + word,
            "b" + before,
            "a" + after,
            f"B{before} {word}",
            f"A{word} {after}",
            "2" + second_before,
        ]
        own += [
            "3" + second_after,
            f"o{word}{bool(opinions)}",
            f"m{marks[at : at + 3]}",
            f"<{since}",
            f">{until}",
        ]
        items.append(own + shared + _letters(word))
    return items


def train(labels: Iterable[Record], lexicon: dict[str, float], folder: Path) -> None:
    """Write the lexicon and both chains. Only their speed is measured, so a few steps will do."""
    (folder / "lexicon.json").write_text(json.dumps(lexicon))
    params = {"max_iterations": 30, "feature.minfreq": 0}
    sentiment, topics = (pycrfsuite.Trainer(params=params, verbose=False) for _ in range(2))
    for label in labels:
        spans, keywords = label["sentences"], label["keywords"]
        sentences = [Wording(label["answer"], span["start"], span["end"], lexicon) for span in spans]
        asked = Wording(label["question"], 0, len(label["question"]), lexicon)
        sentiment.append(
            sentence_items(asked, sentences), [span.get("sentiment", "neutral") for span in spans]
        )
        tags = {at: "I" for span in keywords for at in range(span["start"], span["end"])}
        tags |= {span["start"]: "B" for span in keywords}
        for said in sentences:
            topics.append(word_items(said), [tags.get(match.start(), "O") for match in said.matches])
    sentiment.train(str(folder / "sentiment"))
    topics.train(str(folder / "topics"))


def labeller(folder: Path, with_topics: bool = True) -> Callable[[Record], Record]:
    lexicon = json.loads((folder / "lexicon.json").read_text())
    sentiment, topics = pycrfsuite.Tagger(), pycrfsuite.Tagger()
    sentiment.open(str(folder / "sentiment"))
    topics.open(str(folder / "topics"))

    def label(pair: Record) -> Record:
        question, answer = pair["question"], pair["answer"]
        spans = [match.span() for match in _SENTENCE.finditer(answer)]
        sentences = [Wording(answer, start, end, lexicon) for start, end in spans]
        tags = sentiment.tag(sentence_items(Wording(question, 0, len(question), lexicon), sentences))
        verdicts = [
            {"start": start, "end": end, "sentiment": tag, "confidence": sentiment.marginal(tag, place)}
            for place, ((start, end), tag) in enumerate(zip(spans, tags, strict=True))
        ]
        keywords = [
            {"start": match.start(), "end": match.end(), "text": match[0], "kind": tag}
            for said in (sentences if with_topics else ())
            for match, prior, tag in zip(said.matches, said.priors, topics.tag(word_items(said)), strict=True)
            if tag != "O" or abs(prior) > 0.75
        ]
        sides = set(tags) - {"neutral"}
        overall = "mixed" if len(sides) > 1 else min(sides, default="neutral")
        return {"id": pair["id"], "sentiment": overall, "sentences": verdicts, "keywords": keywords}

    return label
