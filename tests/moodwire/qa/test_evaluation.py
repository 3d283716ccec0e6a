import numpy as np
import pytest

from moodwire.qa.chain import ANY
from moodwire.qa.evaluation import levels
from moodwire.qa.two_level import MIXED, NEGATIVE, NEUTRAL, POSITIVE, Verdicts

VERDICTS = Verdicts(
    np.array([NEUTRAL, NEUTRAL, MIXED, POSITIVE, POSITIVE]),
    np.array([[0.8, 0.1, 0.1, 0], [0.6, 0.1, 0.3, 0], [0, 0.3, 0.1, 0.6], [0, 0, 1, 0], [0, 0, 1, 0]]),
)
READABLE = np.array([True, True, True, False, True])


def test_each_level_counts_its_own_mistakes():
    found = levels([NEUTRAL, POSITIVE, NEGATIVE, POSITIVE, ANY], VERDICTS, READABLE)
    assert found.sentiment.accuracy == 2 / 4
    assert found.subjectivity.classes["subjective"].recall == pytest.approx(1 / 3)
    assert (found.polarity.micro.precision, found.polarity.micro.recall) == pytest.approx((1, 2 / 3))


def test_mixed_is_a_class_of_its_own_once_the_labels_use_it():
    found = levels([NEUTRAL, MIXED, NEGATIVE, ANY, ANY], VERDICTS, READABLE)
    assert found.sentiment.confusion["negative"]["mixed"] == 1


def test_a_level_without_labels_has_no_figures(fast):
    label = {
        "answer": "The battery life is great.",
        "keywords": [{"start": 4, "end": 16}, {"start": 0, "end": 3}],
    }
    evaluation = fast.evaluate([label])
    assert (evaluation.answers, evaluation.sentences) == (None, None)
    assert (evaluation.keywords.precision, evaluation.keywords.recall) == (1, 0.5)
