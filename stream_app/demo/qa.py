"""The scene of Q&A results: shoppers' questions, and their answers coloured sentence by sentence."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

import orjson
from rich.console import Group, RenderableType
from rich.text import Text

from stream_app.demo.scene import COLOURS, Scene, framed, plain
from stream_app.kafka.reading import Fetched

_SECONDS_BETWEEN_PAIRS = 1.5
_FIRST_PAIRS = 4
_SAMPLES = {
    "Is it noisy?": ("No.", "Yes, sadly. The fan rattles.", "Not really. I sleep next to it."),
    "Is it worth the money?": ("Absolutely.", "No. The hinge cracked.", "Great screen but awful speakers."),
    "How is the battery?": ("The battery life is superb.", "Terrible. It takes 4 hours to charge."),
    "Does it come with a case?": ("Yes.", "No, that is sold separately.", "Yes. The case feels flimsy."),
    "How is the setup?": ("I love the design. The software is buggy.", "Quick and easy. It took 5 min."),
}


class AnswersScene(Scene):
    """Sends sample pairs no faster than a person can read their results. Topics are underlined."""

    watches = "qa"

    def __init__(self) -> None:
        self._pairs = [(question, answer) for question, answers in _SAMPLES.items() for answer in answers]
        Random(0).shuffle(self._pairs)
        self._sent = 0
        self._shown: deque[dict[str, Any]] = deque(maxlen=30)
        self._counts: Counter[str] = Counter()

    def traffic(self, start: float, end: float) -> Iterable[tuple[str, Mapping[str, Any]]]:
        while self._sent < _FIRST_PAIRS + end / _SECONDS_BETWEEN_PAIRS:
            question, answer = self._pair(self._sent)
            yield "qa", {"id": self._sent, "question": question, "answer": answer}
            self._sent += 1

    def see(self, results: Fetched) -> None:
        for result in map(orjson.loads, filter(None, results.values)):
            if result["id"].isdecimal() and int(result["id"]) < self._sent:
                self._shown.appendleft(result)
            self._counts[result["sentiment"] or result["status"]] += 1

    def render(self) -> RenderableType:
        return framed("Q&A", Group(*map(self._line, self._shown)))

    def summary(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self._counts.most_common())
        return counts and f"answers: {counts}"

    def _pair(self, number: int) -> tuple[str, str]:
        return self._pairs[number % len(self._pairs)]

    def _line(self, result: dict[str, Any]) -> Text:
        question, answer = self._pair(int(result["id"]))
        marked = plain(answer)
        for sentence in result["sentences"]:
            marked.stylize(COLOURS[sentence["sentiment"]], sentence["start"], sentence["end"])
        for word in result["keywords"]:
            marked.stylize("underline" if word["kind"] == "topic" else "bold", word["start"], word["end"])
        verdict = result["sentiment"] or result["status"]
        return plain("").append(f"{verdict:<9}", COLOURS.get(verdict)).append(f"{question} ").append(marked)
