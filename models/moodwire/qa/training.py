"""From labels to the weights of both fields."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from moodwire.messages.qa import LEANINGS, QALabel
from moodwire.numerics.kernels import Doubles
from moodwire.progress import Progress
from moodwire.qa.chain import ANY, LABELS, Runs
from moodwire.qa.clauses import Clauses, Spans
from moodwire.qa.crf import Crf
from moodwire.qa.features import clause_features
from moodwire.qa.keywords import word_labels
from moodwire.qa.objective import Examples, Firmness, Objective
from moodwire.qa.opinions import Opinions
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.trainers import by_lbfgs, by_swarm
from moodwire.qa.two_level import MIXED, NEUTRAL
from moodwire.qa.word_features import word_features
from moodwire.text.sentences import sentence_spans
from moodwire.text.vocabulary import Vocabulary

_KEYWORD_VARIANCE = 1.3
_FIXED = 1e5


class Labelled(NamedTuple):
    """A label in plain text and numbers. Sentences cover the whole answer; ANY is a label not given."""

    question: str
    answer: str
    spans: Spans
    sentences: Sequence[int]
    overall: int
    topics: Spans | None
    weight: float

    @classmethod
    def of(cls, label: QALabel, weight: float = 1.0) -> "Labelled":
        question, answer = label.plain()
        given = {(span.start, span.end): span.sentiment for span in label.sentences or ()}
        spans = list(_covering(answer, sorted(given))) or [(0, 0)]
        sentences = [_NUMBERS[given.get(span)] for span in spans]
        topics = None if label.keywords is None else label.topics()
        return cls(question, answer, spans, sentences, _NUMBERS[label.sentiment], topics, weight)

    @property
    def text(self) -> str:
        return f"{self.question}\n{self.answer}"


_NUMBERS = {None: ANY} | {leaning: number for number, leaning in enumerate(LEANINGS)}


def _covering(answer: str, given: Spans) -> Iterator[tuple[int, int]]:
    """The given spans, and the sentences of whatever lies between them."""
    done = 0
    for start, end in [*given, (len(answer), len(answer))]:
        yield from ((done + first, done + after) for first, after in sentence_spans(answer[done:start]))
        if start < end:
            yield start, end
        done = end


def read_labels(labels: Sequence[Labelled], vocabulary: Vocabulary, opinions: Opinions) -> Clauses:
    questions, answers, spans, *_ = zip(*labels, strict=True)
    return Clauses.read(questions, answers, spans, vocabulary, opinions)


def sentiment_examples(
    labels: Sequence[Labelled], vocabulary: Vocabulary, opinions: Opinions
) -> Examples | None:
    """A label gives a chain for its sentences' labels and, if those leave any open, one for its own."""
    by_sentence = [label for label in labels if max(label.sentences) != ANY]
    whole = [label for label in labels if label.overall != ANY and ANY in label.sentences]
    if not by_sentence and not whole:
        return None
    clauses = read_labels(by_sentence + whole, vocabulary, opinions)
    closes = np.where(
        clauses.answer_of_clause < len(by_sentence), clauses.closes_sentence, clauses.closes_answer
    )
    run_of_clause = np.cumsum(closes) - closes
    wanted = np.array(
        [*(n for label in by_sentence for n in label.sentences), *(label.overall for label in whole)]
    )
    # One clause cannot lean both ways.
    wanted[(wanted == MIXED) & (np.bincount(run_of_clause) == 1)] = ANY
    weights = np.array([label.weight for label in by_sentence + whole])[clauses.answer_of_clause]
    return Examples(clause_features(clauses), Runs(closes, wanted[run_of_clause].astype(np.int8)), weights)


def keyword_examples(
    labels: Sequence[Labelled], vocabulary: Vocabulary, opinions: Opinions
) -> Examples | None:
    labels = [label for label in labels if label.topics is not None]
    if not any(label.topics for label in labels):
        return None
    clauses = read_labels(labels, vocabulary, opinions)
    runs = word_labels(clauses, [label.topics or () for label in labels])
    return Examples(word_features(clauses), runs, np.ones(len(runs.closes))) if runs.wanted.any() else None


def label_shares(examples: Examples) -> Doubles:
    closes, wanted = examples.runs
    given = closes & (wanted != ANY)
    counts = np.bincount(wanted[given], examples.weights[given], LABELS)
    return np.asarray(counts / max(counts.sum(), 1e-9))


def fit_sentiment(examples: Examples, base: Crf, options: QATrainingOptions, progress: Progress) -> Crf:
    adapting = len(base.keys) > 0
    # Labels that never say neutral would unteach it, so they may move polarity alone.
    subjectivity = 1.0 if NEUTRAL in examples.runs.wanted else _FIXED
    firmness = Firmness((options.firmness * subjectivity, options.firmness), (subjectivity, 1.0))
    variance = options.prior_variance(adapting)
    objective = Objective(examples, base, variance, options.min_count, firmness if adapting else None)
    point = objective.centre
    if "lbfgs" in options.trainer:
        point = by_lbfgs(objective, partial(progress, "sentiment"))
    if "swarm" in options.trainer:
        point = by_swarm(objective, point, options, partial(progress, "swarm"))
    return objective.crf(point)


def fit_keywords(examples: Examples, base: Crf, options: QATrainingOptions, progress: Progress) -> Crf:
    objective = Objective(examples, base, _KEYWORD_VARIANCE, options.min_count)
    return objective.crf(by_lbfgs(objective, partial(progress, "keywords")))
