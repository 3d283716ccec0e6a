"""From labels to the weights of both CRFs."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from moodwire.numerics.kernels import Doubles
from moodwire.progress import Progress
from moodwire.qa.chain import ANY, LABELS, Runs
from moodwire.qa.clauses import Clauses
from moodwire.qa.crf import Crf
from moodwire.qa.examples import QAExample
from moodwire.qa.features import clause_features
from moodwire.qa.keywords import word_labels
from moodwire.qa.objective import Firmness, Objective, TrainingChains
from moodwire.qa.opinions import Opinions
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.trainers import by_lbfgs, by_swarm
from moodwire.qa.two_level import MIXED, NEUTRAL
from moodwire.qa.word_features import word_features
from moodwire.text.vocabulary import Vocabulary

_KEYWORD_VARIANCE = 1.3
_FIXED = 1e5


def read_labels(labels: Sequence[QAExample], vocabulary: Vocabulary, opinions: Opinions) -> Clauses:
    questions, answers, spans, *_ = zip(*labels, strict=True)
    return Clauses.read(questions, answers, spans, vocabulary, opinions)


def sentiment_examples(
    labels: Sequence[QAExample], vocabulary: Vocabulary, opinions: Opinions
) -> TrainingChains | None:
    """A label gives one chain for its sentences and, if any is unlabelled, one for the whole answer."""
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
    # A single clause cannot be both positive and negative.
    wanted[(wanted == MIXED) & (np.bincount(run_of_clause) == 1)] = ANY
    weights = np.array([label.weight for label in by_sentence + whole])[clauses.answer_of_clause]
    return TrainingChains(
        clause_features(clauses), Runs(closes, wanted[run_of_clause].astype(np.int8)), weights
    )


def keyword_examples(
    labels: Sequence[QAExample], vocabulary: Vocabulary, opinions: Opinions
) -> TrainingChains | None:
    labels = [label for label in labels if label.topics is not None]
    if not any(label.topics for label in labels):
        return None
    clauses = read_labels(labels, vocabulary, opinions)
    runs = word_labels(clauses, [label.topics or () for label in labels])
    return (
        TrainingChains(word_features(clauses), runs, np.ones(len(runs.closes))) if runs.wanted.any() else None
    )


def label_shares(examples: TrainingChains) -> Doubles:
    closes, wanted = examples.runs
    given = closes & (wanted != ANY)
    counts = np.bincount(wanted[given], examples.weights[given], LABELS)
    return np.asarray(counts / max(counts.sum(), 1e-9))


def fit_sentiment(examples: TrainingChains, base: Crf, options: QATrainingOptions, progress: Progress) -> Crf:
    adapting = len(base.keys) > 0
    # If no label is neutral, the model would forget that class, so only its polarity may change.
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


def fit_keywords(examples: TrainingChains, base: Crf, options: QATrainingOptions, progress: Progress) -> Crf:
    objective = Objective(examples, base, _KEYWORD_VARIANCE, options.min_count)
    return objective.crf(by_lbfgs(objective, partial(progress, "keywords")))
