"""From labels to the weights of both CRFs."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from moodwire.numerics.kernels import Doubles
from moodwire.progress import Progress
from moodwire.qa.chain import ANY, LABELS, Runs
from moodwire.qa.crf import Crf
from moodwire.qa.examples import QAExample
from moodwire.qa.features import clause_features
from moodwire.qa.keywords import word_labels
from moodwire.qa.objective import Firmness, Objective, TrainingChains
from moodwire.qa.options import QATrainingOptions
from moodwire.qa.reader import PairReader, PairTexts
from moodwire.qa.trainers import by_lbfgs, by_swarm
from moodwire.qa.two_level import MIXED, NEGATIVE, NEUTRAL, POSITIVE
from moodwire.qa.word_features import word_features

_KEYWORD_VARIANCE = 1.3
_FIXED = 1e5


def texts_of(labels: Sequence[QAExample]) -> PairTexts:
    questions, answers, spans, *_ = zip(*labels, strict=True)
    return PairTexts(questions, answers, spans)


def sentiment_examples(labels: Sequence[QAExample], reader: PairReader) -> TrainingChains | None:
    """A label gives one chain for its sentences and, if any is unlabelled, one for the whole answer."""
    by_sentence = [label for label in labels if max(label.sentences) != ANY]
    whole = [label for label in labels if label.overall != ANY and ANY in label.sentences]
    if not by_sentence and not whole:
        return None
    clauses, _, features, relevant, _ = reader.read(texts_of(by_sentence + whole))
    is_whole = clauses.answer_of_clause >= len(by_sentence)
    closes = np.where(is_whole, clauses.closes_answer, clauses.closes_sentence)
    run_of_clause = np.cumsum(closes) - closes
    wanted = np.array(
        [*(n for label in by_sentence for n in label.sentences), *(label.overall for label in whole)]
    )
    # A single clause cannot be both positive and negative.
    wanted[(wanted == MIXED) & (np.bincount(run_of_clause) == 1)] = ANY
    weights = np.array([label.weight for label in by_sentence + whole])[clauses.answer_of_clause]
    runs = Runs(closes, wanted[run_of_clause].astype(np.int8))
    if relevant is not None:
        # An answer that is labelled positive may still blame something that nobody asked about.
        has_relevant = np.bincount(run_of_clause, relevant)[run_of_clause] > 0
        one_sided = is_whole & has_relevant & np.isin(runs.wanted, (NEGATIVE, POSITIVE))
        runs = runs._replace(counted=relevant | ~one_sided)
    return TrainingChains(clause_features(clauses), runs, weights, features)


def keyword_examples(labels: Sequence[QAExample], reader: PairReader) -> TrainingChains | None:
    labels = [label for label in labels if label.topics is not None]
    if not any(label.topics for label in labels):
        return None
    clauses, features = reader.words(texts_of(labels))
    runs = word_labels(clauses, [label.topics or () for label in labels])
    if not runs.wanted.any():
        return None
    return TrainingChains(word_features(clauses), runs, np.ones(len(runs.closes)), features)


def label_shares(examples: TrainingChains) -> Doubles:
    closes, wanted, _ = examples.runs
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
