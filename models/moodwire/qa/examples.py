"""Q&A labels in the form that training and evaluation take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from moodwire.ingest.reading import Entry, plain_pair
from moodwire.ingest.versions import latest
from moodwire.messages.qa import QA_SENTIMENTS, QALabel
from moodwire.numerics.kernels import Longs
from moodwire.qa.chain import ANY
from moodwire.qa.clauses import Spans
from moodwire.text.sentences import sentence_spans

_NUMBERS = {None: ANY} | {leaning: number for number, leaning in enumerate(QA_SENTIMENTS)}


class QAExample(NamedTuple):
    """A label in plain text and numbers. Sentences cover the whole answer; ANY is a label not given."""

    question: str
    answer: str
    spans: Spans
    sentences: Sequence[int]
    overall: int
    topics: Spans | None
    weight: float

    @classmethod
    def of(cls, label: QALabel, weight: float = 1.0) -> "QAExample":
        question, answer = plain_pair(label)
        given = {(span.start, span.end): span.sentiment for span in label.sentences or ()}
        spans = list(_covering(answer, sorted(given))) or [(0, 0)]
        sentences = [_NUMBERS[given.get(span)] for span in spans]
        topics = None if label.keywords is None else label.topics()
        return cls(question, answer, spans, sentences, _NUMBERS[label.sentiment], topics, weight)


@dataclass(frozen=True)
class QAExamples:
    """The current label of each pair, and the pair's author."""

    rows: Sequence[QAExample]
    users: Sequence[str | None]

    @classmethod
    def from_entries(cls, entries: Iterable[Entry[QALabel]]) -> "QAExamples":
        current = latest(entries)
        labels = [QAExample.of(entry.record) for entry in current if entry.record]
        return cls(labels, [entry.user for entry in current])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def texts(self) -> list[str]:
        return [f"{label.question}\n{label.answer}" for label in self.rows]

    def take(self, rows: Longs) -> "QAExamples":
        places = rows.tolist()
        return QAExamples([self.rows[row] for row in places], [self.users[row] for row in places])

    def labelled(self) -> dict[str, Longs]:
        return {
            "sentiment": np.flatnonzero([max(label.overall, *label.sentences) != ANY for label in self.rows]),
            "keywords": np.flatnonzero([label.topics is not None for label in self.rows]),
        }

    def with_texts(self, texts: Sequence[str]) -> "QAExamples":
        labels = [
            label._replace(question=text[: len(label.question)], answer=text[len(label.question) + 1 :])
            for label, text in zip(self.rows, texts, strict=True)
        ]
        return QAExamples(labels, self.users)


def _covering(answer: str, given: Spans) -> Iterator[tuple[int, int]]:
    """The given spans, and the sentences of whatever lies between them."""
    done = 0
    for start, end in [*given, (len(answer), len(answer))]:
        yield from ((done + first, done + after) for first, after in sentence_spans(answer[done:start]))
        if start < end:
            yield start, end
        done = end
