"""The training objective against finite differences, and against the model that it yields."""

import msgspec
import numpy as np
import pytest

from moodwire.messages.qa import QALabel
from moodwire.qa.crf import Crf, scores_of
from moodwire.qa.examples import QAExample
from moodwire.qa.objective import Objective
from moodwire.qa.training import keyword_examples, sentiment_examples


@pytest.fixture(params=["sentiment", "keywords"])
def problem(request, invented, built_in):
    labels = invented(4, "sentiment", "keywords") + invented(4, "sentences", seed=1)
    labels.append(
        {
            "answer": "Not bad, but slow. Sold.",
            "sentiment": "mixed",
            "sentences": [{"start": 19, "end": 24, "sentiment": "neutral"}],
        }
    )
    labelled = [
        QAExample.of(msgspec.convert(label, QALabel), 1 + row / 4) for row, label in enumerate(labels)
    ]
    make, field = (
        (sentiment_examples, built_in.sentiment)
        if request.param == "sentiment"
        else (keyword_examples, built_in.keywords)
    )
    return make(labelled, built_in.reader), field


@pytest.mark.parametrize("adapting", [False, True])
def test_the_gradient_matches_finite_differences(problem, adapting):
    examples, field = problem
    objective = Objective(examples, field if adapting else Crf.blank(field.shape), variance=2.0)
    random = np.random.default_rng(0)
    point = objective.centre + random.normal(0, 0.1, len(objective.centre))
    _, gradient = objective(point)
    size = 1e-5 if examples.dense is None else 2e-3  # Dense products have single precision.
    one_of_each_template = np.unique(objective.templates, return_index=True)[1]
    for place in [*range(len(field.transitions)), *one_of_each_template, *(one_of_each_template + 1)]:
        step = np.zeros(len(point))
        step[place] = size
        slope = (objective.cost(point + step) - objective.cost(point - step)) / (2 * size)
        assert gradient[place] == pytest.approx(slope, rel=10 * size, abs=size)


def test_at_the_priors_centre_the_cost_is_that_of_the_base_as_it_scores(problem):
    examples, field = problem
    objective, chains = Objective(examples, field, variance=2.0, min_count=3), chains_of(field, examples)
    free, labelled = (chains.posterior(runs, examples.weights) for runs in (None, examples.runs))
    expected = free.log_partition - labelled.log_partition
    assert objective.cost(objective.centre) == pytest.approx(expected, rel=1e-5)
    assert chains_of(objective.crf(objective.centre), examples).emissions == pytest.approx(chains.emissions)


def chains_of(field, examples):
    scores = scores_of(examples.observed, *field.lookup)
    if examples.dense is not None:
        scores += field.dense_scores(examples.dense)
    return field.shape.chains(scores, field.moves, examples.observed.links)
